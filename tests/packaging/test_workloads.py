import hashlib

import pytest

from workloads import Totals, generate


@pytest.mark.parametrize(
    ("workload", "checksum", "durations"),
    [
        ("rides", "6a022e51b46a4746", 8192988),
        ("rides-csv", "4509e8c640913a23", 8192988),
        ("events", "d8ac948bce5acf17", 0),
        ("drift", "4b1bdc2ad478d1d5", 8252657.5),
    ],
)
def test_a_seed_always_gives_the_same_input(tmp_path, workload, checksum, durations):
    assert generate(workload, 3001, 4, 7, tmp_path) == Totals(3001, 4501500, durations)
    content = b"".join(file.read_bytes() for file in sorted(tmp_path.iterdir()))
    assert hashlib.sha256(content).hexdigest()[:16] == checksum
