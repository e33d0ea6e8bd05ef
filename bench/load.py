"""Measures Skippr beside DuckDB, Polars and chdb on each shape of input.

Each part replaces its own saved result, so the tables and the chart add up over several runs.
"""

import json
from dataclasses import asdict
from pathlib import Path

from arguments import new_parser, positive
from chart import chart
from figures import SHAPE_COLUMNS, figures, shape_rows
from measure import Usage
from parts import PARTS, ROWS, Bench
from printing import print_race, print_table
from turns import Series


def _save(race: list[Series], file: Path) -> None:
    file.write_text(json.dumps([asdict(series) for series in race], indent=1))


def _restore(file: Path) -> list[Series]:
    return [
        Series(**series | {"runs": [Usage(**run) for run in series["runs"]]})
        for series in json.loads(file.read_text())
    ]


def main() -> None:
    parser = new_parser(__doc__, runs=5)
    add = parser.add_argument
    add("--parts", nargs="*", choices=PARTS, default=list(PARTS), help="with none, only report")
    add("--shrink", type=positive, default=1, help="try it on this many times fewer rows")
    add("--chart", type=Path, help="where to draw the SVG, if not beside the results")
    add("--python", required=True, help="the Python that has the peers")
    args = parser.parse_args()

    results = args.scratch / ("results" if args.shrink == 1 else f"results-shrunk-{args.shrink}")
    results.mkdir(exist_ok=True)
    bench = Bench(args.scratch, args.python, args.runs, args.shrink)
    for part in args.parts:
        title, race = PARTS[part](bench)
        _save(race, results / f"{part}.json")
        print_race(f"{part}: {title}", race)

    races = {file.stem: _restore(file) for file in results.glob("*.json")}
    loads = {shape: races[shape] for shape in ROWS if shape in races}
    print()
    print_table(SHAPE_COLUMNS, list(shape_rows(loads)))
    print()
    print_table(["Work", "Figure"], list(figures(races)))
    picture = args.chart or results / "speed.svg"
    picture.write_text(chart(loads))
    print(f"\nThe results are in {results}, and the chart is {picture}")


if __name__ == "__main__":
    main()
