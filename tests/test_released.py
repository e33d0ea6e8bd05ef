"""What has been released must go on working.

A line leaves tests/released only together with an upgrade step in CHANGELOG.md.
"""

import subprocess
import sys

from surface import RECORD, surface


def test_all_of_the_released_surface_is_still_there(project):
    missing = set(RECORD.read_text().splitlines()) - surface(project)
    assert sorted(missing) == []


def test_a_script_for_an_earlier_release_still_runs(tmp_path):
    subprocess.run([sys.executable, RECORD.with_name("usage.py")], cwd=tmp_path, check=True)
