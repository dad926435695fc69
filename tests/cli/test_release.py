import csv
import json

import pytest

WEEK = {"--time": "time", "--every": "1d", "--start": "2024-01-01", "--end": "2024-01-08"}


@pytest.fixture
def release(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["2024-01-02,=1+1,ann"] * 7919 + ['2024-01-05,"a,b",bob', "2020-01-01,x,cy"]
    (tmp_path / "events.csv").write_text("\n".join(["time,kind,who", *rows]))

    def run(*flags, file="events.csv", **changes):
        options = {**WEEK, "--epsilon": 1, "--state": "state", "--out": "out.csv"}
        options |= {f"--{name.replace('_', '-')}": value for name, value in changes.items()}
        pairs = [part for pair in options.items() if pair[1] is not None for part in pair]
        return cli("release", file, *pairs, *flags)

    return run


def test_table_and_summary(release, tmp_path):
    result = release()
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert result.code == 0
    assert list(rows[0]) == ["time", "count", "low", "high", "std"]
    assert [row["time"] for row in rows] == [f"2024-01-0{d}T00:00:00+00:00" for d in range(1, 8)]
    assert abs(int(rows[-1]["count"]) - 7920) < 100
    assert "epsilon = 1" in result.out
    assert "any one row" in result.out
    assert "outside the range, and not counted: 1" in result.err
    assert release(out=None).out == (tmp_path / "out.csv").read_text()


def test_stdout_does_not_depend_on_the_data(release, tmp_path):
    (tmp_path / "none.csv").write_text("time,kind,who\n")
    full = release(person="who", cap=2)
    empty = release(file="none.csv", person="who", cap=2, state="other", out="other.csv")
    assert full.out == empty.out
    assert "any one person" in full.out
    assert "past their person's cap, and not counted: 7917" in full.err


def test_a_dry_run_shows_a_misspelt_group_and_fixes_nothing(release, tmp_path):
    result = release("--dry-run", by="who", groups="anne,bob", plot="plot.png")
    assert (result.code, result.out) == (0, "")
    assert "7 buckets would be published, with these rows: 0 in 'anne', 1 in 'bob'" in result.err
    assert {path.name for path in tmp_path.iterdir()} <= {"events.csv", "state.lock"}
    assert release(by="who", groups="ann,bob").code == 0


def test_a_dry_run_leaves_a_started_release_as_it_was(release, tmp_path):
    people = {"person": "who", "cap": 2}
    release(until="2024-01-02", **people)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "6 buckets would be published, with these rows: 3" in release("--dry-run", **people).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_json(release):
    summary = json.loads(release("--json", delta=1e-6, until="2024-01-04T12:00").out)
    assert (summary["epsilon"], summary["delta"], summary["published"]) == (1, 1e-6, 3)


@pytest.mark.parametrize("plot", ["plot.svg", "plot.png", "plot.PDF"])
def test_group_names_stay_text(release, tmp_path, plot):
    groups = r'=1+1, "a,b",$\bad$,_x;=2'
    for until in ("2024-01-01", "2024-01-08"):
        assert release("--monotone", by="kind", groups=groups, plot=plot, until=until).code == 0
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[0] == "time,group,count,low,high,std"
    assert [row[1] for row in csv.reader(lines[1:5])] == ["'=1+1", "a,b", r"$\bad$", "_x;=2"]
    assert len(lines) == 1 + 7 * 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"state": None}, "--state"),
        ({"epsilon": None}, "give a guarantee"),
        ({"epsilon": 0}, "epsilon above 0"),
        ({"epsilon": 1e-30}, "more noise"),
        ({"seed": 1}, "--seed"),
        ({"end": "2999-01-01", "every": "1y"}, "give --until"),
        ({"end": "2999-01-01", "every": "1y", "until": "2998-01-01"}, "--until is in the future"),
        ({"end": "2023-01-01"}, "after --start"),
        ({"start": "01/02/2024"}, "--start must be"),
        ({"every": "0d"}, "--every must be"),
        ({"every": "1M"}, "--every must be"),
        ({"every": "1s", "end": "2025-01-01"}, "more than 1048576 buckets"),
        ({"every": "1mo", "start": "2023-01-31"}, "1 to 28"),
        ({"timezone": "Mars/Olympus"}, "unknown time zone"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"time": "when"}, "no column 'when'; it has 'time', 'kind', 'who'"),
        ({"by": "kind"}, "go together"),
        ({"by": "kind", "groups": "a,a"}, "twice"),
        ({"by": "kind", "groups": "a,,b"}, "none of them empty"),
        ({"by": "kind", "groups": "caf\udcc3"}, "not valid text"),
        ({"person": "who"}, "go together"),
        ({"person": "who", "cap": 0}, "cap must be at least 1"),
        ({"file": "missing.csv"}, "does not exist"),
        ({"out": "events.csv"}, "different files"),
        ({"out": "state"}, "different files"),
        ({"out": "nowhere/out.csv"}, "does not exist"),
        ({"out": "out.parquet"}, "plain CSV"),
        ({"plot": "plot.txt"}, "--plot must end in"),
    ],
)
def test_bad_input_gets_one_line_and_spends_nothing(release, tmp_path, changes, cause):
    result = release(**changes)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err.splitlines()[-1]
    assert {path.name for path in tmp_path.iterdir()} <= {"events.csv", "state.lock"}
