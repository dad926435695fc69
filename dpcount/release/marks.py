"""The guard against an older copy of a state, which would use a bucket's noise twice."""

from pathlib import Path


class Marks:
    """An empty file beside the state has the number of closed buckets in its name.

    Restoring a backup does not write over a name.
    """

    def __init__(self, state: Path, identity: str) -> None:
        self._state, self._stem = state, f".dpcount-{identity}-"
        self._found = set(state.parent.glob(f"{self._stem}*"))

    def refuse_older_copy(self, published: int) -> None:
        for mark in self._found:
            closed = mark.name.removeprefix(self._stem)
            if closed.isdecimal() and int(closed) > published:
                raise ValueError(
                    f"{self._state} is an older copy, with {published} of the {closed} "
                    "buckets published: use the latest, since closing a bucket twice reveals exact "
                    f"changes. Only if nobody has seen the later counts, delete {mark}"
                )

    def advance(self, closed: int) -> None:
        mark = self._state.with_name(f"{self._stem}{closed}")
        if mark not in self._found:
            mark.touch()
        for old in self._found - {mark}:
            old.unlink(missing_ok=True)
        self._found = {mark}
