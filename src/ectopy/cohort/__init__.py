"""Analyse many files into one output directory. One file's failure does not stop the others."""

from ectopy.cohort.jobs import Job, Options
from ectopy.cohort.runner import analyze_files, prepare_result, remove_result

__all__ = ["Job", "Options", "analyze_files", "prepare_result", "remove_result"]
