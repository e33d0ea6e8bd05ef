import pytest


@pytest.fixture
def project(tmp_path):
    # Imported late, because the wheel test runs without a dev build.
    from project import Project

    return Project(tmp_path)
