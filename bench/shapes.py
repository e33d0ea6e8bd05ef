"""Seeded inputs, each of which is hard on a loader in a way that those of workloads.py are not.

small-gzip  a web server's log, as gzipped JSON Lines files of 200 rows
wide-csv    1,000 columns of whole and fractional numbers
prose-csv   reviews of about 1 kB, with line breaks, commas and doubled quotes
floats      embeddings of 384 floats, printed in full
sparse      records that each have a few of 300 optional keys
deep        a shop's API documents, with lists in lists, nulls, URLs and escapes

The order of the calls to `rng` is part of the data: keep it, or old figures stop being comparable.
"""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate, islice
from pathlib import Path
from random import Random

from workloads import Record

_START = datetime(2026, 3, 1)
_API = "https://api.example.com/v2"
_ROWS_IN_A_SMALL_FILE = 200
_WIDE_COLUMNS = 1000
_DIMENSIONS = 384
_OPTIONAL_KEYS = 300


def _timestamp(seconds: float) -> str:
    return (_START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds") + "Z"


def _skewed(count: int, *, offset: int) -> list[float]:
    """Cumulative weights by Zipf's law. A larger `offset` makes the first ones less dominant."""
    return list(accumulate(1 / (rank + offset) for rank in range(count)))


def _words(rng: Random) -> list[str]:
    """Words to choose from. As in a language, the short ones are there many times."""
    letters = "eeeeeetttttaaaaooooiiiinnnnsssrrrhhhllddccuummwwffggyyppbbvk" * 4 + "éü"
    lengths = sorted(rng.randint(2, 6) + rng.randint(0, 6) for _ in range(20_000))
    vocabulary = ["".join(rng.choices(letters, k=length + 1)) for length in lengths]
    return rng.choices(vocabulary, cum_weights=_skewed(len(vocabulary), offset=2), k=100_000)


def _punctuated(rng: Random, words: list[str]) -> list[str]:
    forms = rng.choices(("{}", "{},", "{}.", "{}.\n", '"{}"'), (85, 7, 4, 2, 2), k=len(words))
    return [form.format(word) for form, word in zip(forms, words, strict=True)]


def _text(rng: Random, words: list[str], fewest: int, most: int) -> str:
    return " ".join(rng.choices(words, k=rng.randint(fewest, most)))


def _requests(rng: Random, rows: int) -> Iterator[Record]:
    words = _words(rng)
    paths = ["/" + "/".join(rng.choices(words, k=3)) for _ in range(5000)]
    agents = [f"Mozilla/5.0 (X11; Linux x86_64) {word}/{len(word)}.0" for word in words[:60]]
    addresses = [".".join(map(str, rng.randbytes(4))) for _ in range(50_000)]
    for index in range(rows):
        yield {
            "id": index,
            "at": _timestamp(index * 0.05 + rng.random()),
            "request_id": f"{rng.getrandbits(64):016x}",
            "method": rng.choice(("GET", "GET", "GET", "POST", "PUT")),
            "path": rng.choice(paths),
            "status": rng.choice((200, 200, 200, 200, 204, 304, 404, 500)),
            "bytes": rng.getrandbits(17),
            "latency_ms": rng.getrandbits(16) / 100,
            "cached": rng.random() < 0.3,
            "client": {"address": rng.choice(addresses), "agent": rng.choice(agents)},
        }


def _readings(rng: Random, rows: int) -> Iterator[str]:
    kinds = {
        "count": [str(n) for n in range(100)],
        "price": [f"{n / 100:.2f}" for n in range(100_000)],
        "total": [str(n) for n in range(100_000)],
        "delta": [f"{n / 1000:.3f}" for n in range(-99_999, 100_000)],
    }
    each = _WIDE_COLUMNS // len(kinds)
    cells = [f"{kind}_{n}" for n in range(each) for kind in kinds]
    yield ",".join(["id", *cells[1:]])
    for index in range(rows):
        for first, values in enumerate(kinds.values()):
            cells[first :: len(kinds)] = rng.choices(values, k=each)
        cells[0] = str(index)
        yield ",".join(cells)


def _reviews(rng: Random, rows: int) -> Iterator[str]:
    words = _words(rng)
    prose = [word.replace('"', '""') for word in _punctuated(rng, words)]
    yield "id,written_at,author,stars,title,body"
    for index in range(rows):
        author = f"{rng.choice(words)}{rng.getrandbits(10)}"
        title, body = _text(rng, words, 2, 8), _text(rng, prose, 10, 330)
        yield f'{index},{_timestamp(index * 7.3)},{author},{rng.randint(1, 5)},{title},"{body}"'


def _embeddings(rng: Random, rows: int) -> Iterator[Record]:
    words, random = _words(rng), rng.random
    for index in range(rows):
        yield {
            "id": index,
            "title": _text(rng, words, 3, 12),
            "embedding": [(random() - random()) * 0.3 for _ in range(_DIMENSIONS)],
        }


def _sparse(rng: Random, rows: int) -> Iterator[Record]:
    words = _words(rng)
    kinds: dict[str, Callable[[], object]] = {
        "count": lambda: rng.getrandbits(16),
        "label": lambda: rng.choice(words),
        "score": lambda: rng.getrandbits(16) / 100,
        "flag": lambda: rng.random() < 0.5,
    }
    each = _OPTIONAL_KEYS // len(kinds)
    keys = [(f"{kind}_{n}", value) for n in range(each) for kind, value in kinds.items()]
    weights = _skewed(len(keys), offset=30)
    for index in range(rows):
        chosen = rng.choices(keys, cum_weights=weights, k=rng.randint(3, 9))
        yield {"id": index, "at": _timestamp(index * 0.05)} | {key: of() for key, of in chosen}


def _customer(rng: Random, words: list[str], number: int) -> Record:
    place = {"lat": round(rng.uniform(35, 65), 5), "lon": round(rng.uniform(-10, 30), 5)}
    return {
        "id": number,
        "name": _text(rng, words, 2, 3).title(),
        "url": f"{_API}/customers/{number}",
        "company": rng.choice(words) if rng.random() < 0.2 else None,
        "address": {
            "lines": [_text(rng, words, 2, 4) for _ in range(rng.randint(1, 2))],
            "town": {"name": rng.choice(words), "place": place if rng.random() < 0.8 else None},
        },
    }


def _product(rng: Random, words: list[str], number: int) -> Record:
    def image() -> Record:
        url = f"https://cdn.example.com/{rng.getrandbits(64):016x}.jpg?fit=crop&q=80"
        return {"url": url, "size": {"width": rng.getrandbits(11), "height": rng.getrandbits(11)}}

    return {
        "id": number,
        "title": _text(rng, words, 2, 5),
        "html": f'<p class="lead">{_text(rng, words, 4, 12)}</p>\n',
        "images": [image() for _ in range(rng.randint(0, 2))],
    }


def _money(rng: Random) -> Record:
    return {"cents": rng.getrandbits(15), "currency": "EUR"}


def _orders(rng: Random, rows: int) -> Iterator[Record]:
    words = _words(rng)
    prose = [*_punctuated(rng, words), *["\N{PACKAGE}", "C:\\orders", "\t"] * 500]
    customers = [_customer(rng, words, number) for number in range(rows // 5 + 1)]
    products = [_product(rng, words, number) for number in range(rows // 10 + 1)]

    def item() -> Record:
        return {
            "quantity": rng.randint(1, 5),
            "price": _money(rng),
            "discount": _money(rng) if rng.random() < 0.2 else None,
            "product": rng.choice(products),
            "taxes": [{"rate": 0.21, "amount": _money(rng)} for _ in range(rng.getrandbits(1))],
        }

    def shipment(since: float) -> Record:
        states = ("packed", "in transit", "delivered")[: rng.randint(1, 3)]
        steps = [{"at": _timestamp(since + rng.random() * 1e5), "state": each} for each in states]
        url = f"https://track.example.com/?parcel={rng.getrandbits(48):012x}"
        return {"tracking": {"url": url, "steps": steps}}

    for index in range(rows):
        order = {
            "placed_at": _timestamp(index * 3.1),
            "note": _text(rng, prose, 3, 30) if rng.random() < 0.5 else None,
            "customer": rng.choice(customers),
            "items": [item() for _ in range(rng.randint(1, 5))],
            "shipment": shipment(index * 3.1) if rng.random() < 0.7 else None,
        }
        yield {
            "id": index,
            "links": {"self": f"{_API}/orders/{index}?expand=customer,items.product"},
            "data": {"type": "order", "attributes": order},
        }


_CSV = {"wide-csv": _readings, "prose-csv": _reviews}
_JSON = {"small-gzip": _requests, "floats": _embeddings, "sparse": _sparse, "deep": _orders}
SHAPES = (*_CSV, *_JSON)


def generate(shape: str, rows: int, folder: Path) -> None:
    rng = Random(1)
    if shape in _CSV:
        _write(_CSV[shape](rng, rows), folder / "part-00000.csv")
        return
    # Like many an API, `deep` escapes all that is not ASCII.
    encoder = json.JSONEncoder(ensure_ascii=shape == "deep", separators=(",", ":"))
    lines = map(encoder.encode, _JSON[shape](rng, rows))
    if shape == "small-gzip":
        _write_small_files(lines, folder)
    else:
        _write(lines, folder / "part-00000.jsonl")


def _write(lines: Iterable[str], file: Path) -> None:
    with file.open("wb") as out:
        out.writelines(f"{line}\n".encode() for line in lines)


def _write_small_files(lines: Iterator[str], folder: Path) -> None:
    texts = iter(lambda: "\n".join(islice(lines, _ROWS_IN_A_SMALL_FILE)), "")
    for part, text in enumerate(texts):
        packed = gzip.compress(f"{text}\n".encode(), 6, mtime=0)
        (folder / f"part-{part:05}.jsonl.gz").write_bytes(packed)
