"""The score between its two bounds: Jensen from below, privacy from above."""

import math
from collections.abc import Iterator
from itertools import product

from dpcount.privacy import ApproxDP
from verify.context import Check, Subject
from verify.rows import Row, at_most


def _jensen(subject: Subject) -> Iterator[Row]:
    for (run, probe), tau in product(subject.cells(), subject.settings.taus):
        yield at_most(
            run.nu(probe).scaled(-tau).map(math.exp),
            run.score(probe, tau),
            in_sample=True,
            probe=probe.name,
            k=run.instance.k,
            detail=f"tau = {tau:g}",
        )


def _privacy(subject: Subject) -> Iterator[Row]:
    privacy = subject.mechanism.privacy
    powers = {"power function": privacy.power}
    if isinstance(privacy, ApproxDP):
        powers["group privacy"] = privacy.group_power
    for (run, probe), tau in product(subject.cells(), subject.settings.taus):
        k, score = run.instance.k, run.score(probe, tau)
        reference = run.instance.reference_score(tau)
        for form, power in powers.items():
            bound = power(reference, k)
            # The power function never quite reaches 1, but this near it no run could refute it.
            vacuous = bound > 0.99
            detail = f"tau = {tau:g}, {form}"
            yield at_most(score, bound, vacuous=vacuous, probe=probe.name, k=k, detail=detail)


JENSEN = Check("jensen", each=_jensen)
PRIVACY_LEMMA = Check("privacy-lemma", each=_privacy)
