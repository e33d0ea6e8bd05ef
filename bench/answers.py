"""Sums that a right load of an input must reproduce, worked out from its text by plain Python."""

import csv
import gzip
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from inputs import Input, version_of
from measure import Failure
from workloads import Record

#: SQL for a number in a row, and the same in Python. Each is whole or half, so sums are exact.
Term = tuple[str, Callable[[Record], float]]
#: The sum of each term, by its SQL.
Answers = Mapping[str, float]

_ONE = "1"


def _term(sql: str, path: str, of: Callable[[Any], float]) -> Term:
    """`path` takes the place of the {} in `sql`. A record with nothing there counts as 0."""
    steps = path.split(".")

    def value_in(value: Any) -> float:
        for step in steps:
            if (value := value.get(step)) is None:
                return 0
        return of(value)

    return sql.format(".".join(f'"{step}"' for step in steps)), value_in


def _number(path: str) -> Term:
    return _term("{}", path, float)


def _length(path: str) -> Term:
    return _term("len({})", path, len)


def _flag(path: str) -> Term:
    return _term("{}::BOOLEAN::INTEGER", path, lambda flag: flag in (True, "True"))


def _scaled(path: str, factor: int) -> Term:
    return _term(f"round({{}} * {factor})", path, lambda number: round(float(number) * factor))


def _last_bits(path: str, position: int) -> Term:
    """Of one float in a list. It is under 1, and positions start at 1."""
    sql = f"floor(abs({{}}[{position}]) * pow(2, 62))::BIGINT % 99991"
    return _term(sql, path, lambda floats: int(abs(floats[position - 1]) * 2**62) % 99_991)


def _day(path: str) -> Term:
    def of(text: str) -> int:
        return (date.fromisoformat(text) - date(1970, 1, 1)).days

    return _term("{}::DATE - DATE '1970-01-01'", path, of)


def _time(path: str) -> Term:
    def of(text: str) -> int:
        return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1e3) % 99_991

    return _term("epoch_ms({}::TIMESTAMP) % 99991", path, of)


_ID = _number("id")


def _rides(station: str) -> list[Term]:
    return [
        _ID,
        _number("duration_s"),
        _scaled("fare", 100),
        _flag("electric"),
        _time("started_at"),
        _length("promo"),
        _length("note"),
        _number(f"{station}code"),
    ]


def _item(item: Record) -> float:
    widths = sum(image["size"]["width"] for image in item["product"]["images"])
    discount = item["discount"]["cents"] if item["discount"] else 0
    return float(item["price"]["cents"] + discount + len(item["product"]["html"]) + widths)


_ORDERS = [
    _ID,
    _length("links.self"),
    _time("data.attributes.placed_at"),
    _length("data.attributes.note"),
    _scaled("data.attributes.customer.address.town.place.lat", 100_000),
    _length("data.attributes.shipment.tracking.steps"),
    _term(
        "list_sum([i.price.cents + coalesce(i.discount.cents, 0) + len(i.product.html)"
        " + coalesce(list_sum([m.size.width FOR m IN i.product.images]), 0) FOR i IN {}])",
        "data.attributes.items",
        lambda items: sum(map(_item, items)),
    ),
]
_EVENTS = [
    _ID,
    _time("created_at"),
    _number("actor.id"),
    _length("repo.name"),
    _number("payload.issue.user.id"),
    _length("payload.issue.labels"),
    _number("payload.comment.reactions.up"),
    _term(
        "list_sum([c.author.id + len(c.message) FOR c IN {}])",
        "payload.commits",
        lambda commits: sum(c["author"]["id"] + len(c["message"]) for c in commits),
    ),
]
_TERMS = {
    "rides": _rides("station."),
    "rides-csv": _rides("station_"),
    "events": _EVENTS,
    "drift": [*_rides("station."), *(_number(f"extra_{n}") for n in range(19))],
    "small-gzip": [
        _ID,
        _time("at"),
        _scaled("latency_ms", 100),
        _flag("cached"),
        _length("path"),
        _length("client.address"),
    ],
    "floats": [
        _ID,
        _length("title"),
        _length("embedding"),
        *(_last_bits("embedding", position) for position in (1, 200, 384)),
    ],
    "sparse": [
        _ID,
        _time("at"),
        _number("count_0"),
        _number("count_74"),
        _length("label_74"),
        _scaled("score_74", 100),
        _flag("flag_74"),
    ],
    "deep": _ORDERS,
    "lineitem-csv": [
        _number("l_orderkey"),
        _scaled("l_extendedprice", 100),
        _scaled("l_discount", 100),
        _day("l_shipdate"),
        _length("l_shipmode"),
        _length("l_comment"),
    ],
    "wide-csv": [
        _ID,
        _scaled("price_0", 100),
        _number("count_125"),
        _number("total_249"),
        _scaled("delta_249", 1000),
    ],
    "prose-csv": [_ID, _time("written_at"), _number("stars"), _length("title"), _length("body")],
}


def answers_for(data: Input) -> Answers:
    """`data` is CSV or JSON Lines. They are kept beside it."""
    version = version_of(sys.modules[__name__])
    kept = data.folder.with_name(f"{data.folder.name}-answers-{version}.json")
    if not kept.exists():
        print(f"Working out {kept}", file=sys.stderr)
        draft = kept.with_suffix(".tmp")
        draft.write_text(json.dumps(_add_up(data)))
        draft.rename(kept)
    return dict(json.loads(kept.read_text()))


def _records(data: Input) -> Iterator[Record]:
    for file in data.files:
        opener = gzip.open if file.suffix == ".gz" else open
        with opener(file, "rt", encoding="utf-8", newline="") as lines:
            yield from csv.DictReader(lines) if ".csv" in file.suffixes else map(json.loads, lines)


def _add_up(data: Input) -> Answers:
    terms: list[Term] = [(_ONE, lambda _: 1), *_TERMS[data.workload]]
    sums = {sql: 0.0 for sql, _ in terms}
    for record in _records(data):
        for sql, of in terms:
            sums[sql] += of(record)
    return sums


def row_count(answers: Answers) -> int:
    return int(answers[_ONE])


def multiplied(answers: Answers, times: int) -> Answers:
    return {sql: total * times for sql, total in answers.items()}


def select_list(answers: Answers) -> str:
    return ", ".join(f"sum({sql})::DOUBLE AS sum_{n}" for n, sql in enumerate(answers))


def check(found: Sequence[float], answers: Answers) -> None:
    for value, (sql, right) in zip(found, answers.items(), strict=True):
        if value != right:
            raise Failure(f"wrong answer: sum({sql}) is {value}, not {right}")
