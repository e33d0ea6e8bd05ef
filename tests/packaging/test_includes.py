import pytest

from skippr_dev.includes import violations, with_includes


def write(src, name, *includes):
    (src / name).parent.mkdir(parents=True, exist_ok=True)
    (src / name).write_text("".join(f'#include "{header}"\n' for header in includes))
    return src / name


def check(src, file, header):
    write(src, header)
    return list(violations([write(src, file, header)], src))


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("io/a.cc", "base/b.h"),
        ("io/a.cc", "io/b.h"),
        ("iceberg/catalogs/a.cc", "io/b.h"),
        ("sinks/lake/a.cc", "iceberg/b.h"),
        ("sinks/lake/a.cc", "sinks/lake/b.h"),
        ("sinks/lake/a.cc", "sinks/common/b.h"),
        ("engine/a.cc", "sources/file/b.h"),
        ("iceberg/a_test.cc", "testing/b.h"),
        ("testing/a.h", "wal/b.h"),
    ],
)
def test_allowed(tmp_path, file, header):
    assert check(tmp_path, file, header) == []


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("base/a.h", "io/b.h", "src/io is not below src/base"),
        ("base/a_test.cc", "io/b.h", "src/io is not below src/base"),
        ("python/a.cc", "cli/b.h", "src/cli is not below src/python"),
        ("iceberg/a.cc", "schema/b.h", "a library of its own"),
        ("sinks/lake/a.cc", "sources/file/b.h", "src/connector"),
        ("sources/s3/a.cc", "sources/file/b.h", "src/connector"),
        ("sinks/lake/a.cc", "sources/common/b.h", "src/connector"),
        ("wal/a.cc", "testing/b.h", "for tests only"),
        ("utils/a.cc", "base/b.h", "src/utils has no layer"),
    ],
)
def test_refused(tmp_path, file, header, reason):
    (message,) = check(tmp_path, file, header)
    assert message.startswith(f"src/{file}:1: must not include {header}: ")
    assert reason in message


def test_a_relative_path_hides_nothing(tmp_path):
    write(tmp_path, "io/b.h")
    (message,) = violations([write(tmp_path, "base/a.cc", "../io/b.h")], tmp_path)
    assert "must not include io/b.h" in message


def test_headers_are_followed_through_cycles_but_not_into_libraries(tmp_path):
    files = {
        write(tmp_path, "io/a.cc", "io/a.h", "arrow/api.h"),
        write(tmp_path, "io/a.h", "base/b.h"),
        write(tmp_path, "base/b.h", "io/a.h"),
    }
    assert with_includes(tmp_path / "io/a.cc", tmp_path) == files
