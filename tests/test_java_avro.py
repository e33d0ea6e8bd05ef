"""Avro from Apache's Java library. It needs Java 17 and Maven, so select it with `-m java`."""

import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pytest

pytestmark = pytest.mark.java

SOURCES = Path(__file__).parent / "java/avro"
CODECS = ["bzip2", "deflate", "null", "snappy", "xz", "zstandard"]
#: Enough for several blocks.
ROWS = 1000
MICROS = datetime(2031, 3, 4, 5, 6, 7, 123456)
MILLIS = MICROS.replace(microsecond=123000)
VALUES = {
    "price": Decimal("-1234567.89"),
    "total": Decimal("1234567890123456789012345678.0123456789"),
    "big": "-12.345",
    "uuid_text": "123e4567-e89b-12d3-a456-426614174000",
    "uuid_fixed": "123e4567-e89b-12d3-a456-426614174000",
    "day": date(1969, 12, 31),
    "time_ms": time(23, 59, 58, 123000),
    "time_us": time(23, 59, 58, 123456),
    "at_ms": MILLIS.replace(tzinfo=UTC),
    "at_us": MICROS.replace(tzinfo=UTC),
    "at_ns": MICROS.replace(tzinfo=UTC),
    "local_ms": MILLIS,
    "local_us": MICROS,
    "local_ns": MICROS,
    "period": {"months": 1, "days": 2, "milliseconds": 3},
    "tree": "ELM",
    "raw": b"\x00\xff",
    "sizes": [1.5, -2],
    "counts": [("a", -(2**63))],
}


def test_every_logical_type_loads_under_every_codec(project, tmp_path_factory):
    class_path = tmp_path_factory.mktemp("java") / "class-path"
    resolve = ["mvn", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={class_path}"]
    subprocess.run(resolve, cwd=SOURCES, check=True)
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path.read_text()]
    write = [SOURCES / "WriteAvro.java", project.root / "in", str(ROWS), *CODECS]
    subprocess.run([*java, *write], check=True)

    assert project.sync()["total_rows"] == ROWS * len(CODECS)
    rows = project.session().query("select * from p.t order by codec, n").to_pylist()
    keys = [(codec, n) for codec in CODECS for n in range(ROWS)]
    for row, (codec, n) in zip(rows, keys, strict=True):
        assert row == {"codec": codec, "n": n, **VALUES, "note": "木" if n % 2 else None}
