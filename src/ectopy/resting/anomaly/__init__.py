"""The normal-only detector: whether a resting 12-lead differs from normal ECGs, and where."""

from ectopy.resting.anomaly.assessment import Anomaly

__all__ = ["Anomaly"]
