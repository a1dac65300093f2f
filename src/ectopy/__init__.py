"""Read an ECG offline: beats, waves, intervals, rhythms, diagnoses and a report.

>>> import ectopy
>>> analysis = ectopy.analyze(ectopy.read("holter.edf"))
>>> ectopy.save(analysis, "out/holter")
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ectopy import findings, report
    from ectopy.core.beats import Beats
    from ectopy.core.errors import EctopyError
    from ectopy.core.events import Event
    from ectopy.core.limits import Limits
    from ectopy.core.recording import Recording
    from ectopy.formats import read
    from ectopy.pipeline.analysis import Analysis
    from ectopy.pipeline.batch import analyze
    from ectopy.pipeline.stream import Stream
    from ectopy.review.loading import load
    from ectopy.storage import save

# onnxruntime reads this when it is imported. Otherwise it writes a device id and an upload queue
# to the user's cache. Worker processes import this module too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.5.0"
__all__ = [
    "Analysis",
    "Beats",
    "EctopyError",
    "Event",
    "Limits",
    "Recording",
    "Stream",
    "analyze",
    "findings",
    "load",
    "read",
    "report",
    "save",
]

# Public names are imported on first use, so that `ectopy --help` does not import numpy.
_SUBPACKAGES = ("findings", "lab", "report")
_MODULE_BY_NAME = {
    "Analysis": "pipeline.analysis",
    "Beats": "core.beats",
    "EctopyError": "core.errors",
    "Event": "core.events",
    "Limits": "core.limits",
    "Recording": "core.recording",
    "Stream": "pipeline.stream",
    "analyze": "pipeline.batch",
    "load": "review.loading",
    "read": "formats",
    "save": "storage",
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"ectopy.{name}")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'ectopy' has no attribute {name!r}")
    return getattr(import_module(f"ectopy.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
