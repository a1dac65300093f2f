"""Fixtures for the real data. Without it these tests skip, except in CI, where nothing may."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ectopy.datasets.databases import get_data_directory

os.environ["ECTOPY_MIRROR"] = "off"  # no test reaches for the network
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run side by side
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


def require_directory(directory, what):
    if not directory.exists():
        pytest.skip(f"needs {what} in {directory}")
    return directory


@pytest.fixture(scope="session")
def samples():
    """The directory of real device files."""
    return require_directory(Path(__file__).parents[2] / "shared" / "samples", "the device files")


@pytest.fixture(scope="session")
def cases():
    """The directory of regression inputs."""
    return require_directory(
        Path(__file__).parents[2] / "shared" / "cases", "the regression inputs"
    )


@pytest.fixture(scope="session")
def database():
    """A function from a database's name to its directory."""
    return lambda name: require_directory(get_data_directory() / name, f"the {name} database")


@pytest.fixture
def command(tmp_path):
    """Runs `ectopy` with these arguments, as a process of its own, in the test's directory."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "ectopy", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr
        return done

    return run
