"""Installed outside the checkout, the package has all that it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ecgs import write_csv

PROJECT = Path(__file__).parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run_pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, *OFFLINE], check=True)


def build_wheel(directory):
    run_pip("wheel", PROJECT, "--wheel-dir", directory)
    return next(directory.glob("*.whl"))


def create_git_url(directory):
    shutil.copytree(PROJECT / "src", directory / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, directory)
    author = ["-c", "user.name=ectopy", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "--message", "Test"]):
        subprocess.run(["git", *step], cwd=directory, check=True, capture_output=True)
    return f"git+{directory.as_uri()}"


@pytest.mark.parametrize("source", [build_wheel, create_git_url])
def test_demo_and_analyze_run(source, tmp_path):
    site = tmp_path / "site"
    run_pip("install", source(tmp_path / "source"), "--target", site)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import ectopy; print(ectopy.__file__)"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(site))
    for arguments in (["demo"], ["analyze", write_csv(tmp_path / "a.csv")]):
        subprocess.run([site / "bin" / "ectopy", *arguments], check=True, **options)
    assert len(list(tmp_path.glob("ectopy-*/*/report.html"))) == 3
    assert (site / "ectopy" / "py.typed").exists()
