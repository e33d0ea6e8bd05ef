"""Runs programs in turns, so that a noisy minute slows all alike."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from measure import Failure, Usage


@dataclass(frozen=True)
class Entrant:
    name: str
    #: Makes one checked run, given an empty folder.
    run: Callable[[Path], Usage]
    #: A peer's failure is recorded. Any other ends the benchmark.
    is_peer: bool = False
    #: 10 if it is given a tenth of the work.
    scale: int = 1


@dataclass
class Series:
    """The runs of one entrant. It has none if it has a fault."""

    name: str
    is_peer: bool = False
    scale: int = 1
    runs: list[Usage] = field(default_factory=list)
    fault: str = ""

    @property
    def seconds(self) -> float:
        """The median, for the whole work."""
        return median(run.seconds for run in self.runs) * self.scale

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)


def fastest_peer(race: Sequence[Series]) -> Series | None:
    right = [series for series in race if series.is_peer and series.runs]
    return min(right, key=lambda series: series.seconds, default=None)


def speed(race: Sequence[Series]) -> float | None:
    """The first entrant's, over the fastest peer's."""
    peer = fastest_peer(race)
    return peer.seconds / race[0].seconds if peer else None


def _is_outpaced(series: Series, race: Sequence[Series]) -> bool:
    """Whether it is a peer so slow that more runs could not make it the fastest."""
    best = fastest_peer(race)
    if not best or not series.is_peer or not series.runs:
        return False
    return series.seconds > best.seconds * (2 if len(series.runs) == 1 else 1.3)


def take_turns(entrants: Sequence[Entrant], runs: int, scratch: Path) -> list[Series]:
    race = [Series(entrant.name, entrant.is_peer, entrant.scale) for entrant in entrants]
    for _ in range(runs):
        for entrant, series in zip(entrants, race, strict=True):
            if series.fault or _is_outpaced(series, race):
                continue
            try:
                with tempfile.TemporaryDirectory(prefix="run-", dir=scratch) as folder:
                    series.runs.append(entrant.run(Path(folder)))
            except Failure as failure:
                if not entrant.is_peer:
                    raise
                print(f"{entrant.name}: {failure}", file=sys.stderr)
                series.runs, series.fault = [], str(failure).splitlines()[-1]
    return race
