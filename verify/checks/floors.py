"""Each floor lies below the error of every mechanism that it covers."""

from collections.abc import Iterator
from functools import cache, partial

from dpcount.bounds import METRICS, lower_bound, methods
from dpcount.mechanisms.base import EXACT_METRICS
from dpcount.mechanisms.factorization import Factorization
from verify.context import Check, Subject
from verify.distributions import Blocks, errors_under
from verify.rows import Place, Row, at_most, under_error


def _floors(subject: Subject) -> Iterator[Row]:
    mechanism, privacy = subject.mechanism, subject.mechanism.privacy
    exact = isinstance(mechanism, Factorization)
    measured = cache(partial(errors_under, subject))
    for metric in METRICS:
        for method in methods(privacy, metric):
            if method == "factorization" and getattr(mechanism, "noise", None) != "gaussian":
                continue
            bound = lower_bound(n=mechanism.n, privacy=privacy, metric=metric, method=method)
            k = int(bound.parameters.get("k", 0)) or None
            place = Place(k=k, detail=f"{method}, {metric}")
            if exact and metric in EXACT_METRICS:
                error = getattr(mechanism, metric)
                yield at_most(bound.value, error, vacuous=bound.value <= 0, **place)
            elif metric != "max_step_se":  # Else its floors are mean_se's, on the blocks' steps.
                run = subject.sweep[0].errors if exact else measured(Blocks.behind(bound, privacy))
                yield under_error(bound.value, getattr(run, metric), run.trials, **place)


FLOORS = Check("floors", each=_floors)
