"""write FILE ROWS | read FILE | add-up FILE: made-up orders, as a workbook or as Avro.

`write` and `add-up` print the sums that a right load must reproduce, by their SQL.
"""

import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

Row = Sequence[Any]

#: With their Avro types.
_COLUMNS = {
    "id": "long",
    "placed_at": {"type": "long", "logicalType": "local-timestamp-millis"},
    "due": {"type": "int", "logicalType": "date"},
    "customer": "string",
    "town": "string",
    "quantity": "int",
    "price": "double",
    "weight": "double",
    "is_paid": "boolean",
    "note": ["null", "string"],
}
_START = datetime(2031, 1, 1)


def _seconds(moment: date) -> int:
    """calamine gives a date for a date-time at midnight."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return round((moment - _START).total_seconds())


_TERMS: dict[str, Callable[[Row], float]] = {
    "id": lambda row: row[0],
    "epoch(placed_at) - epoch(DATE '2031-01-01')": lambda row: _seconds(row[1]),
    "due - DATE '2031-01-01'": lambda row: _seconds(row[2]) // 86_400,
    "customer[10:]::INTEGER": lambda row: int(row[3][9:]),
    "len(town)": lambda row: len(row[4]),
    "quantity": lambda row: row[5],
    "round(price * 100)": lambda row: round(row[6] * 100),
    "floor(weight * 1024)": lambda row: int(row[7] * 1024),
    "is_paid::INTEGER": lambda row: row[8],
    "len(note)": lambda row: len(row[9] or ""),
}


def _orders(count: int) -> Iterator[Row]:
    rng = Random(1)
    towns = ["Malmö", "Lyon", "Porto", "Kraków", "Aberdeen", "Ghent", "Tartu", "Split"]
    for number in range(1, count + 1):
        placed = _START + timedelta(seconds=rng.randrange(365 * 86_400))
        yield (
            number,
            placed,
            placed.date() + timedelta(days=30),
            f"Customer {rng.randrange(50_000)}",
            rng.choice(towns),
            rng.randint(1, 40),
            rng.randrange(100, 50_000) / 100,
            rng.random() * 30,
            rng.random() < 0.8,
            f'Leave at door {number}, marked "fragile"' if rng.random() < 0.2 else None,
        )


def _write_workbook(file: str, rows: Iterable[Row]) -> None:
    """With shared strings, as Excel has them."""
    import xlsxwriter

    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet("Orders")
        codes = {1: "yyyy-mm-dd hh:mm:ss", 2: "yyyy-mm-dd"}
        formats = {at: workbook.add_format({"num_format": code}) for at, code in codes.items()}
        sheet.write_row(0, 0, _COLUMNS)
        for number, row in enumerate(rows, start=1):
            for column, value in enumerate(row):
                sheet.write(number, column, value, formats.get(column))


def _write_avro(file: str, rows: Iterable[Row]) -> None:
    import fastavro

    fields = [{"name": name, "type": kind} for name, kind in _COLUMNS.items()]
    schema = {"type": "record", "name": "Order", "fields": fields}
    with Path(file).open("wb") as out:
        records = (dict(zip(_COLUMNS, row, strict=True)) for row in rows)
        fastavro.writer(out, schema, records, codec="deflate")


def _read_workbook(file: str) -> Iterator[Any]:
    import python_calamine

    workbook = python_calamine.load_workbook(file)
    rows: Iterator[Any] = iter(workbook.get_sheet_by_index(0, load_merged_cells=False).to_python())
    next(rows)
    return rows


def _read_avro(file: str) -> Iterator[Any]:
    import fastavro

    with Path(file).open("rb") as stream:
        yield from fastavro.reader(stream)


def _print_sums(rows: Iterable[Row]) -> None:
    sums = dict.fromkeys(_TERMS, 0.0)
    for row in rows:
        for sql, of in _TERMS.items():
            sums[sql] += of(row)
    print(json.dumps(sums))


def main(action: str, file: str, count: str = "0") -> None:
    is_avro = file.endswith(".avro")
    if action == "write":
        (_write_avro if is_avro else _write_workbook)(file, _orders(int(count)))
        _print_sums(_orders(int(count)))
        return
    rows = _read_avro(file) if is_avro else _read_workbook(file)
    if action == "read":
        deque(rows, maxlen=0)
    else:
        _print_sums((list(row.values()) for row in rows) if is_avro else rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
