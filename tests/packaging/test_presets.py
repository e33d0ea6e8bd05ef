import re
import subprocess

from skippr_dev import cmake
from skippr_dev.places import ROOT


def test_cmake_reads_the_preset_as_dev_does(tmp_path):
    command = ["cmake", "--preset", "dev", "-B", tmp_path, "-N", "--log-level=VERBOSE"]
    shown = subprocess.check_output(command, cwd=ROOT, env=cmake.build_variables(), text=True)
    settings = dict(re.findall(r'^  (\w+)="(.*)"$', shown, re.MULTILINE))
    assert settings == cmake.preset_settings()
