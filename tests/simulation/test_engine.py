"""Where trials run never changes what they give."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import dpcount as dp
from dpcount.simulation.job import Job
from dpcount.simulation.processes import process_pool

PURE = dp.PureDP(epsilon=1)


def outcome(m, **resources):
    run = dp.simulate(m, 1001, per_step=True, rng=7, **resources)
    hard = dp.simulate_hard(m, k=2, trials=1001, rng=7, **resources)
    arrays = run.mean_squares, run.max_squares, run.step_sums, *hard.shares.values()
    return [array.tobytes() for array in arrays]


def tree(n=2048):
    return dp.mechanism("binary-tree", n=n, privacy=PURE)


@pytest.mark.parametrize(
    "name", ["binary-tree", "sqrt", "normalized-sqrt", "optimized", "monotone"]
)
def test_threads_and_executors(name):
    m = dp.mechanism(name, n=2048, privacy=PURE)
    with ThreadPoolExecutor(3) as pool:
        assert outcome(m, threads=1) == outcome(m, threads=2) == outcome(m, executor=pool)


def test_processes():
    with process_pool(2) as pool:
        assert outcome(tree(), executor=pool) == outcome(tree())


def test_dask_cluster_that_loses_a_worker_midway(cli):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        killed = []

        def kill_one(share):
            if not killed:
                pid = next(iter(client.run(os.getpid).values()))
                os.kill(pid, 9)
                killed.append(share)

        m, executor = tree(2**17), client.get_executor(pure=False)
        remote = dp.simulate(m, 4096, rng=0, executor=executor, progress=kill_one)
        assert 0 < killed[0] < 0.5
        assert np.array_equal(remote.mean_squares, dp.simulate(m, 4096, rng=0).mean_squares)

        command = "verify", "--mechanism", "honaker", "--n", 64, "--check", "jensen", "--json"
        assert cli(*command, "--scheduler", cluster.scheduler_address).out == cli(*command).out


def test_an_interrupted_run_resumes_where_it_stopped(tmp_path, monkeypatch):
    whole, real_run, ran = outcome(tree()), Job.run, []

    def run(job, trials, advance):
        if len(ran) == 3:
            raise KeyboardInterrupt
        ran.append(trials)
        return real_run(job, trials, advance)

    monkeypatch.setattr(Job, "run", run)
    with pytest.raises(KeyboardInterrupt):
        outcome(tree(), threads=1, checkpoint=tmp_path)
    ran.append("interrupted")
    assert outcome(tree(), checkpoint=tmp_path) == whole
    assert len(ran) == 1 + len(list(tmp_path.iterdir()))  # No group ran twice.


def test_a_damaged_checkpoint_is_computed_again(tmp_path):
    whole = outcome(tree(), checkpoint=tmp_path)
    for file, size in zip(sorted(tmp_path.iterdir()), (0, 100), strict=False):
        os.truncate(file, size)
    assert outcome(tree(), checkpoint=tmp_path) == whole


def test_a_checkpoint_never_answers_for_another_job(tmp_path):
    file = tmp_path / "mine.py"

    def from_file(offset):
        file.write_text(f"def f(x, rng): return x.cumsum() + {offset}")
        return dp.mechanism(f"{file}:f", n=9, privacy=PURE)

    trees = [dp.mechanism("kary-tree", n=9, privacy=PURE, arity=arity) for arity in (3, 5)]
    for m in (*trees, from_file(1), from_file(2)):
        for seed in (0, 1):
            kept = dp.simulate(m, 4, rng=seed, checkpoint=tmp_path / "kept")
            assert kept.mean_se == dp.simulate(m, 4, rng=seed).mean_se


def test_an_interrupt_stops_the_threads_at_once():
    """Left to finish, this would take hours."""

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dp.simulate(tree(2**32), 10**4, progress=interrupt)


def test_progress_rises_to_one():
    shares = []
    dp.sweep_hard(dp.mechanism("monotone", n=4096, privacy=PURE), [1, 2], progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_runs_with_no_writable_cache_folder():
    script = (
        "import tempfile\n"
        "def refuse(*arguments, **options): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse\n"  # How Numba tries a folder. Modes do not bind root.
        "import dpcount as dp\n"
        "from dpcount.sampling.kernels import mix\n"
        "m = dp.mechanism('output', n=4, privacy=dp.PureDP(epsilon=1))\n"
        "print(mix.stats.cache_path, m.run([0] * 4, rng=0)[0])"
    )
    cache, first = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert cache == "None"
    assert float(first) == dp.mechanism("output", n=4, privacy=PURE).run([0] * 4, rng=0)[0]


def test_an_executor_must_be_one():
    with pytest.raises(ValueError, match="executor must be"):
        dp.simulate(tree(), executor=4)


def test_one_k_or_probe_needs_no_list():
    (run,) = dp.sweep_hard(tree(), 4, 8, probes="mean", rng=0)
    assert run.nu("mean") == dp.simulate_hard(tree(), 4, 8, rng=0).nu("mean")
