"""A limit on privacy loss that refuses to be overspent."""

from threading import Lock

from dpcount.privacy.costs import Cost, cost_of, guarantee_of, priced
from dpcount.privacy.guarantees import GaussianDP, Guarantee, checked
from dpcount.privacy.rounding import greatest, typed


class BudgetExceededError(ValueError):
    """A spend would pass the limit. Nothing was spent."""


class Budget:
    """Adds up spends against a `limit`, exactly, and refuses any that would pass it.

    Each spend may be chosen in view of earlier results.
    """

    def __init__(self, limit: Guarantee) -> None:
        self.limit, self._kind = checked(limit), type(limit)
        self._whole = self._left = cost_of(limit, self._kind)
        self._lock = Lock()

    def __repr__(self) -> str:
        return f"<Budget of {self.limit}: {self.remaining or 'nothing'} left>"

    def fits(self, privacy: Guarantee) -> bool:
        return min(_minus(self._left, cost_of(privacy, self._kind))) >= 0

    def spend(self, privacy: Guarantee) -> Guarantee:
        """Take `privacy` from the budget and return it, to be handed to a mechanism."""
        with self._lock:
            if not self.fits(privacy):
                raise BudgetExceededError(
                    f"cannot spend {privacy}: {self.remaining or 'nothing'} is left of {self.limit}"
                )
            self._left = _minus(self._left, cost_of(privacy, self._kind))
        return privacy

    @property
    def spent(self) -> Guarantee | None:
        """The sum of the spends so far, or None if nothing has been spent."""
        cost = _minus(self._whole, self._left)
        return priced(self._kind, *cost) if any(cost) else None

    @property
    def remaining(self) -> Guarantee | None:
        """The most that one more spend may take, or None if nothing is left."""
        loss, leak = self._left
        exponent = 2 if self._kind is GaussianDP else 1
        value = greatest(lambda value: typed(value) ** exponent <= loss)
        delta = greatest(lambda delta: typed(delta) <= leak)
        return guarantee_of(self._kind, value, delta) if value or delta else None


def _minus(whole: Cost, part: Cost) -> Cost:
    return whole[0] - part[0], whole[1] - part[1]
