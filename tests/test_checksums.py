"""Damage to a segment is found wherever it lies, and by whatever reads it."""

import hashlib
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skippr
from project import numbered
from shared_state import PREFIX
from skippr import _native
from workers import sync_on_workers

MIB = 1 << 20


def flipped(content, place):
    damaged = bytearray(content)
    damaged[place] ^= 1
    return bytes(damaged)


def test_pages_have_crcs_that_other_readers_can_check(project):
    project.write("a.json", numbered(300))
    project.sync()
    (segment,) = project.segments()
    assert pq.read_table(segment, page_checksum_verification=True).num_rows == 300
    segment.write_bytes(flipped(segment.read_bytes(), 100))
    with pytest.raises(OSError, match="CRC checksum verification failed"):
        pq.read_table(segment, page_checksum_verification=True)


def write_noise(session, mebibytes):
    """Adds that many rows which do not compress, and returns the greatest of their MD5s."""
    blobs = [random.Random(n).randbytes(MIB) for n in range(mebibytes)]
    session.write(pa.table({"blob": blobs}), "t")
    return max(hashlib.md5(blob).hexdigest() for blob in blobs)


def assert_damage_is_refused(session, digest, good, store):
    sql = "SELECT max(md5(blob)) AS digest FROM p.t"
    assert session.query(sql)["digest"].to_pylist() == [digest]
    for place in (len(good) // 2, -30):  # In a page, and in the footer.
        store(flipped(good, place))
        with pytest.raises(skippr.CorruptStateError, match="fails its checksum"):
            session.query(sql)
        assert not session.verify()["ok"]


def test_a_query_finds_damage_far_into_a_table(project):
    session = project.session()
    digest = write_noise(session, 66)
    write_noise(session, 2)
    segment = project.segments()[-1]
    assert_damage_is_refused(session, digest, segment.read_bytes(), segment.write_bytes)


def test_a_query_finds_damage_in_a_bucket(project, in_s3):
    in_s3.configure(project)
    session = project.session()
    digest = write_noise(session, 9)
    (name,) = in_s3.segments()
    key = f"{PREFIX}segments/{name}"
    bucket = in_s3.bucket
    good = bucket.client.get_object(Bucket=bucket.name, Key=key)["Body"].read()
    assert_damage_is_refused(session, digest, good, lambda content: bucket.put(key, content))


def damaging(project, wanted):
    """Runs tasks as a worker would, but damages the files of the `wanted`th that leaves any."""
    seen = set()
    rounds = 0

    def perform(task):
        nonlocal rounds
        outcome = _native.run_task(task)
        new = set(project.segments()) - seen
        seen.update(new)
        rounds += bool(new)
        for file in new if rounds == wanted else []:
            file.write_bytes(flipped(file.read_bytes(), 100))
        return outcome

    return perform


def test_a_segment_from_a_worker_is_checked_before_it_is_adopted(project):
    project.configure(lake=True)
    project.write("a.json", numbered(3000))
    with pytest.raises(skippr.CorruptStateError, match="fails its checksum"):
        sync_on_workers(project, MIB, slots=1, perform=damaging(project, 1))
    assert list(project.warehouse.rglob("*.parquet")) == []


def test_a_file_that_a_worker_damaged_while_sorting_is_made_again(project):
    project.configure(lake=True, transform={"batch_order_fields": "n"})
    project.write("a.json", numbered(3000))
    with pytest.raises(skippr.RetryableError, match="is not as a worker wrote it"):
        sync_on_workers(project, MIB, slots=1, perform=damaging(project, 2))
    sync_on_workers(project, MIB)
    assert project.iceberg().scan().to_arrow()["n"].to_pylist() == list(range(3000))
