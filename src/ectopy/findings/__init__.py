"""Runs, pauses, heart rate, burden and HRV from labelled beats, and the findings in words."""

from ectopy.core.limits import Limits
from ectopy.findings.detection import find_events
from ectopy.findings.rates import invalidate_intervals
from ectopy.findings.sentences import build_statements, statements
from ectopy.findings.statement import Statement
from ectopy.findings.summary import compute_summary

__all__ = [
    "Limits",
    "Statement",
    "build_statements",
    "compute_summary",
    "find_events",
    "invalidate_intervals",
    "statements",
]
