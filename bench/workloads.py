"""Seeded benchmark inputs, with the totals that a correct load must reproduce.

rides      flat bike-hire records with one nested object (JSON Lines, about 400 bytes a row)
rides-csv  the same rides as CSV
events     deeply nested records whose payload depends on their type (about 700 bytes a row)
drift      rides that gain fields as they go, and whose `duration_s` turns fractional near the end

The order of the calls to `rng` is part of the data: keep it, or old figures stop being comparable.
"""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, TextIO

Record = dict[str, Any]

_START = datetime(2026, 3, 1, tzinfo=timezone.utc)
_SYLLABLES = (
    ("ba", "cö", "de", "fi", "go", "lu", "ma", "ri"),
    ("n", "l", "st", "rk", "th", "w"),
    ("a", "en", "ing", "on", "y", "er"),
)
_WORDS = ["".join(syllables) for syllables in product(*_SYLLABLES)]


@dataclass
class Totals:
    rows: int = 0
    sum_id: int = 0
    sum_duration_s: float = 0  # Whole or half seconds, so the sum is exact in any order.


def _timestamp(seconds: float) -> str:
    return (_START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"


def _text(rng: Random, fewest: int, most: int) -> str:
    return " ".join(rng.choices(_WORDS, k=rng.randint(fewest, most)))


def _ride(rng: Random, index: int) -> Record:
    began, duration, station = index * 0.2 + rng.random(), rng.randint(60, 5400), rng.randrange(800)
    return {
        "id": index,
        "trip_ref": f"{rng.getrandbits(128):032x}",
        "bike_id": rng.randrange(20_000),
        "rider_type": rng.choice(("member", "casual", "corporate")),
        "started_at": _timestamp(began),
        "ended_at": _timestamp(began + duration),
        "duration_s": duration,
        "distance_km": round(rng.uniform(0.2, 25), 3),
        "fare": round(rng.uniform(1, 40), 2),
        "electric": rng.random() < 0.4,
        "promo": rng.choice(_WORDS) if rng.random() < 0.1 else None,
        "station": {
            "code": station,
            "name": f"{_WORDS[station % len(_WORDS)].title()} Street {station}",
            "lat": round(51.4 + station * 0.00031, 5),
            "lon": round(-0.3 + station * 0.00047, 5),
        },
        "note": _text(rng, 0, 8),
    }


def _person(rng: Random) -> Record:
    number = rng.randrange(200_000)
    login = f"{_WORDS[number % len(_WORDS)]}{number}"
    return {"id": number, "login": login, "url": f"https://example.com/users/{login}"}


def _commit(rng: Random) -> Record:
    return {
        "sha": f"{rng.getrandbits(160):040x}",
        "message": _text(rng, 3, 14) + '\n"ok"',
        "author": _person(rng),
        "distinct": rng.random() < 0.9,
    }


def _payload(rng: Random, kind: str) -> Record:
    if kind == "push":
        return {
            "ref": f"refs/heads/{rng.choice(_WORDS)}",
            "commits": [_commit(rng) for _ in range(rng.randint(1, 3))],
        }
    if kind == "issue":
        return {
            "action": rng.choice(("opened", "closed")),
            "issue": {
                "number": rng.randrange(9000),
                "title": _text(rng, 3, 9),
                "body": _text(rng, 10, 70),
                "user": _person(rng),
                "labels": rng.sample(_WORDS, rng.randint(0, 3)),
            },
        }
    if kind == "comment":
        return {
            "action": "created",
            "comment": {
                "id": rng.getrandbits(40),
                "body": _text(rng, 5, 50),
                "user": _person(rng),
                "reactions": {"up": rng.randrange(9), "down": rng.randrange(3)},
            },
        }
    return {"action": "started"}


def _rides(rng: Random, rows: int) -> Iterator[Record]:
    return (_ride(rng, index) for index in range(rows))


def _flat_rides(rng: Random, rows: int) -> Iterator[Record]:
    for ride in _rides(rng, rows):
        station = ride.pop("station")
        yield ride | {f"station_{name}": value for name, value in station.items()}


def _drifting_rides(rng: Random, rows: int) -> Iterator[Record]:
    for index, ride in enumerate(_rides(rng, rows)):
        for extra in range(20 * index // rows):
            if rng.random() < 0.2:
                ride[f"extra_{extra}"] = rng.randrange(1000)
        if index > rows * 0.9 and index % 100 == 0:
            ride["duration_s"] += 0.5
        yield ride


def _events(rng: Random, rows: int) -> Iterator[Record]:
    for index in range(rows):
        kind = rng.choices(("push", "issue", "comment", "star"), (5, 2, 2, 1))[0]
        payload = _payload(rng, kind)
        yield {
            "id": index,
            "type": kind,
            "created_at": _timestamp(index * 0.05),
            "public": True,
            "actor": _person(rng),
            "repo": {"id": rng.randrange(10**6), "name": _text(rng, 2, 2)},
            "payload": payload,
        }


WORKLOADS: dict[str, Callable[[Random, int], Iterator[Record]]] = {
    "rides": _rides,
    "rides-csv": _flat_rides,
    "events": _events,
    "drift": _drifting_rides,
}


def suffix(workload: str) -> str:
    return "csv" if workload.endswith("-csv") else "jsonl"


def generate(workload: str, rows: int, files: int, seed: int, folder: Path) -> Totals:
    """Writes `rows` records into `folder`. They are the same records for any number of files."""
    records = WORKLOADS[workload](Random(seed), rows)
    write = _write_csv if suffix(workload) == "csv" else _write_json
    totals = Totals()
    folder.mkdir(parents=True, exist_ok=True)
    for part in range(files):
        path = folder / f"part-{part:05}.{suffix(workload)}"
        with path.open("w", encoding="utf-8", newline="") as out:
            for position in range(rows * (part + 1) // files - totals.rows):
                record = next(records)
                write(out, record, position)
                totals.rows += 1
                totals.sum_id += record["id"]
                totals.sum_duration_s += record.get("duration_s", 0)
    return totals


def _write_csv(out: TextIO, record: Record, position: int) -> None:
    table = csv.writer(out, lineterminator="\n")
    if position == 0:
        table.writerow(record.keys())
    table.writerow(record.values())


def _write_json(out: TextIO, record: Record, position: int) -> None:
    out.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
