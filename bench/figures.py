"""Sums up the saved results of `load`, as figures and ratios."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from parts import ROWS, TENFOLD
from turns import Series, fastest_peer, speed

Race = Sequence[Series]

SHAPE_COLUMNS = (
    "Input",
    "Skippr:",
    "The fastest peer",
    "Speed:",
    "Output size beside DuckDB's:",
    "Peak memory:",
)


def _output_size(race: Race) -> float | None:
    """Over DuckDB's."""
    for peer in race:
        if peer.name.startswith("DuckDB") and peer.runs:
            return race[0].runs[-1].parquet_bytes / peer.runs[-1].parquet_bytes
    return None


def _peak_megabytes(race: Race) -> float:
    return race[0].peak_bytes / 1e6


def shape_rows(loads: Mapping[str, Race]) -> Iterator[list[str]]:
    """Yields the SHAPE_COLUMNS of each."""
    for shape, race in loads.items():
        peer, ratio, size = fastest_peer(race), speed(race), _output_size(race)
        yield [
            f"`{shape}`",
            f"{race[0].seconds:.2f} s",
            f"{peer.name}: {peer.seconds:.2f} s" if peer else "None was right",
            f"**{ratio:.2f}\N{MULTIPLICATION SIGN}**" if ratio else "",
            f"{size:.2f}" if size else "",
            f"{_peak_megabytes(race):.0f} MB",
        ]


def _range(of: Callable[[Race], float | None], form: str) -> Callable[..., str | None]:
    """Sums up races by the least and the greatest figure, which take the places in `form`."""

    def sum_up(*races: Race) -> str | None:
        known = [figure for race in races if (figure := of(race))]
        return form.format(min(known), max(known)) if len(known) == len(races) else None

    return sum_up


def _time(race: Race) -> str | None:
    """Against the last entrant."""
    ours, other = race[0], race[-1]
    if other.fault:
        return None
    ratio = ours.seconds / other.seconds
    return f"{ratio:.2f} times as long: {ours.seconds:.2f} s against {other.seconds:.2f} s"


def _tenfold(race: Race) -> str:
    tenfold, once = (series.peak_bytes for series in race)
    return f"{_time(race)}, in {tenfold / 1e6:.0f} MB against {once / 1e6:.0f} MB"


def _threads(race: Race) -> str:
    two, one_core, one_worker = (series.seconds for series in race)
    ratio, with_one_worker = one_core / two, one_worker / two
    return f"{ratio:.2f} times as fast ({with_one_worker:.2f} with `threads: 1` on two cores)"


def _partition_cost(race: Race) -> str:
    peak, files = race[0].peak_bytes, max(run.parquet_files for run in race[0].runs)
    return f"{peak / 1e6:.0f} MB, {files:,} files"


#: The work, the parts that measure it, and what sums up their races.
_FIGURES: list[tuple[str, Sequence[str], Callable[..., str | None]]] = [
    (
        "Every shape, against its fastest peer",
        [*ROWS],
        _range(speed, "{:.2f} to {:.2f} times as fast"),
    ),
    (
        "Their output, against DuckDB's",
        [*ROWS],
        _range(_output_size, "{:.2f} to {:.2f} times as large"),
    ),
    ("Their peak memory", [*ROWS], _range(_peak_megabytes, "{:.0f} to {:.0f} MB")),
    *((f"`{shape}` ten times, by ten links", [part], _tenfold) for shape, part in TENFOLD.items()),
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
