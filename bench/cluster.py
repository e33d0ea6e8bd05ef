"""Times a backfill on Ray beside a local sync, and measures what a task costs the driver."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import engine
import servers
from answers import answers_for, multiplied
from arguments import new_parser, positive
from inputs import DAYS, Input, cached_input, repeated, spread_over_a_year
from loaders import Skippr, entrant
from measure import Failure, Usage, measure
from printing import print_race
from turns import take_turns

_FEW_TASKS = 20
_BY_DAY = {"transform": {"batch_time_fields": ["started_at"]}}


@dataclass(frozen=True)
class OnRay(Skippr):
    cluster: Any = None

    def prepare(self, data: Input, folder: Path) -> list[str]:
        super().prepare(data, folder)
        return list(self.cluster.driver("bench"))


def run_tasks(cluster: Any, ride: str, tasks: int, scratch: Path, settings: engine.Block) -> Usage:
    """Each task has one record, so that nearly all of the driver's time is its cost by the task."""
    with tempfile.TemporaryDirectory(prefix="tasks-", dir=scratch) as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for number in range(tasks):
            (folder / f"in/{number:06}.jsonl").write_text(ride)
        settings = {"workspace": folder.name, **settings}
        engine.configure(folder, engine.files(folder / "in"), None, settings=settings)
        usage = measure(cluster.driver("bench", task_bytes=len(ride)), folder)
        [[_, _, _, commits, _, _, rows, *_]] = engine.query("SHOW PIPELINE bench", folder)
        if (commits, rows) != (tasks, tasks):
            raise Failure(f"wrong answer: {rows} rows in {commits} commits, not {tasks}")
    return usage


def main() -> None:
    parser = new_parser(__doc__, runs=3)
    parser.add_argument("--rows", type=positive, default=1_500_000, help="rides, linked ten times")
    parser.add_argument("--tasks", type=positive, default=1000, help="for the driver's cost")
    args = parser.parse_args()

    rides = cached_input("rides", args.rows, 1, 1, args.scratch)
    with rides.file.open(encoding="utf-8") as lines:
        ride = next(lines)
    with servers.bucket(args.scratch) as bucket, servers.ray() as cluster:
        print("For Ray, CPU and memory are the driver's.")
        for how, data, pipeline in (
            ("", rides, None),
            (f", in {DAYS} day partitions", spread_over_a_year(rides), _BY_DAY),
        ):
            answers = multiplied(answers_for(data), 10)
            loaders = (
                OnRay("Ray, two nodes", pipeline, cluster=cluster),
                Skippr("A local sync", pipeline),
            )
            entrants = [entrant(loader, repeated(data, 10), answers) for loader in loaders]
            race = take_turns(entrants, args.runs, args.scratch)
            print_race(f"Ten times {args.rows:,} rides{how}", race)

        in_s3 = {"skipprd_el_storage_mode": "s3", "skippr_s3_bucket": bucket}
        for place, settings in (("a disk", {}), ("S3", in_s3)):
            costs = []
            for _ in range(args.runs):
                few, many = (
                    run_tasks(cluster, ride, tasks, args.scratch, settings)
                    for tasks in (_FEW_TASKS, _FEW_TASKS + args.tasks)
                )
                costs.append((many.cpu_seconds - few.cpu_seconds, many.seconds - few.seconds))
            cpu, wall = (median(each) * 1000 / args.tasks for each in zip(*costs, strict=True))
            print(
                f"State on {place}: {cpu:.1f} ms of the driver's CPU a task, {wall:.1f} ms in all"
            )


if __name__ == "__main__":
    main()
