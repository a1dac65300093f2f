"""Helpers for tests of result directories."""

import csv
import shutil
from pathlib import Path

import numpy as np

from ectopy.cohort import Options, analyze_files
from ectopy.review.edits import Edit

STORED_DIRECTORY = Path(__file__).parent / "stored"


def run_analysis(paths, output_directory, **options):
    """Analyse `paths` as the command does, and return the finished jobs."""
    return list(analyze_files(paths, output_directory, Options(**options)))


def read_cohort_rows(output_directory):
    with (output_directory / "cohort.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_files(directory):
    """Return the content of each file in `directory`, by name."""
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def build_edit(action, samples=(), value=""):
    return Edit(action, np.atleast_1d(samples).astype(int), value)


def copy_version_1_study(directory):
    """Copy a synthetic recording, and what version 0.5.0 stored for it, to study/ and out/."""
    shutil.copytree(STORED_DIRECTORY / "study-1", directory / "study")
    shutil.copytree(STORED_DIRECTORY / "output-1", directory / "out")
    return directory / "study" / "holter.hea", directory / "out"
