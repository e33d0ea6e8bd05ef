"""Sums up the saved results of `load`, as figures and ratios."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from parts import LOADS
from turns import Series, fastest_peer

Race = Sequence[Series]


def _speed(race: Race) -> str | None:
    if not (peer := fastest_peer(race)):
        return None
    ratio = peer.seconds / race[0].seconds
    return f"{ratio:.2f} times as fast: {race[0].seconds:.2f} s, {peer.name} {peer.seconds:.2f} s"


def _time(race: Race) -> str | None:
    """Against the last entrant."""
    ours, other = race[0], race[-1]
    if other.fault:
        return None
    ratio = ours.seconds / other.seconds
    return f"{ratio:.2f} times as long: {ours.seconds:.2f} s against {other.seconds:.2f} s"


def _output_size(*loads: Race) -> str:
    return ", ".join(
        f"`{name}` {race[0].runs[-1].parquet_bytes / peer.runs[-1].parquet_bytes:.2f}"
        for name, race in zip(LOADS, loads, strict=True)
        for peer in race
        if peer.name.startswith("DuckDB") and peer.runs
    )


def _peak_memory(*loads: Race) -> str:
    peaks = [race[0].peak_bytes for race in loads]
    return f"{min(peaks) / 1e6:.0f} to {max(peaks) / 1e6:.0f} MB"


def _tenfold_memory(race: Race) -> str:
    tenfold, once = (series.peak_bytes for series in race)
    return f"{tenfold / 1e6:.0f} MB against {once / 1e6:.0f} MB"


def _threads(race: Race) -> str:
    two, one_core, one_worker = (series.seconds for series in race)
    ratio, with_one_worker = one_core / two, one_worker / two
    return f"{ratio:.2f} times as fast ({with_one_worker:.2f} with `threads: 1` on two cores)"


def _partition_cost(race: Race) -> str:
    peak, files = race[0].peak_bytes, max(run.parquet_files for run in race[0].runs)
    return f"{peak / 1e6:.0f} MB, {files:,} files"


#: The work, the parts that measure it, and what sums up their races.
_FIGURES: list[tuple[str, Sequence[str], Callable[..., str | None]]] = [
    ("`rides`", ["rides"], _speed),
    ("`events`", ["events"], _speed),
    ("`drift`", ["drift"], _speed),
    ("`rides-csv`", ["rides-csv"], _speed),
    ("`rides`, gzipped", ["rides-gzip"], _speed),
    ("Output size, over DuckDB's", list(LOADS), _output_size),
    ("Peak memory", list(LOADS), _peak_memory),
    ("Ten times the rows, by ten links", ["tenfold"], _time),
    ("Its peak memory", ["tenfold"], _tenfold_memory),
    ("Two threads against one core", ["threads"], _threads),
    ("365 day partitions against none", ["partitions"], _time),
    ("Their memory and files", ["partitions"], _partition_cost),
    ("An aggregate over lake and WAL, against DuckDB", ["query"], _time),
    ("A sync with nothing new, against DuckDB's `select 1`", ["startup"], _time),
]


def figures(races: Mapping[str, Race]) -> Iterator[list[str]]:
    """Yields the work and the figure of each."""
    for work, parts, sum_up in _FIGURES:
        figure = sum_up(*(races[part] for part in parts)) if set(parts) <= set(races) else None
        yield [work, figure or "Not measured"]
