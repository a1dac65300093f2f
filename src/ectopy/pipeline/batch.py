"""Analyse a complete recording."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from ectopy.core.limits import Limits
from ectopy.core.recording import Recording
from ectopy.core.threads import count_cores
from ectopy.formats import read
from ectopy.models import Model
from ectopy.pipeline.analysis import Analysis
from ectopy.pipeline.assembly import assemble_analysis
from ectopy.pipeline.model_set import load_model_set
from ectopy.pipeline.processor import ChunkProcessor

MAX_THREADS = 8


def analyze(
    recording: Recording | str | PathLike[str] | Any,
    *,
    model: str | PathLike[str] | Model | None = None,
    limits: Limits | None = None,
    waves: bool = False,
    threads: int | None = None,
    progress: Callable[[float], object] = lambda fraction: None,
) -> Analysis:
    """Find the beats, waves, intervals, rhythms and diagnoses of a recording.

    Parameters
    ----------
    recording
        A `Recording`, or anything that `read` opens without options: a path, an MNE Raw, or a
        pandas or polars data frame.
    model
        A directory from `ectopy train`, whose model replaces the bundled one of its task.
        A single-beat model labels the beats that the bundled models find.
    limits
        The thresholds of pauses, bradycardia, tachycardia and ectopic patterns.
    waves
        Delineate every beat even in a recording of over an hour.
    threads
        By default one a core, up to 8. The result does not depend on it.
    progress
        Called with the fraction of the recording that is done.
    """
    if not isinstance(recording, Recording):
        recording = read(recording)
    models = load_model_set(model)
    processor = ChunkProcessor(models, threads or min(count_cores(), MAX_THREADS), progress)
    return assemble_analysis(recording, processor, models, limits or Limits(), waves=waves)
