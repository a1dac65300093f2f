"""The cost of single stages, within one process."""

import time
from collections.abc import Callable

import numpy as np
from timing import REPEATS

import ectopy
from ectopy.datasets import ptbxl
from ectopy.evaluation.figures import Table
from ectopy.models import load_bundled_model
from ectopy.pipeline.derivation import derive_events
from ectopy.report import render
from ectopy.resting.assessment import assess_resting
from ectopy.waves.delineation import delineate_waves
from ectopy.waves.intervals import measure_intervals

RESTING_COUNT = 100


def measure_cpu_s(step: Callable[[], object]) -> float:
    times_s = []
    for _ in range(REPEATS):
        start_s = time.process_time()
        step()
        times_s.append(time.process_time() - start_s)
    return float(np.median(times_s))


def measure_waves(analysis: ectopy.Analysis) -> None:
    """Repeat the wave stages of `analysis`."""
    recording, beats = analysis.recording, analysis.beats
    is_usable = np.ones((len(beats), len(recording.leads)), bool)
    measure_intervals(recording, beats, 0, load_bundled_model("waves"), is_usable)
    if analysis.waves is not None:
        delineate_waves(recording, beats)


def build_holter_stage_table(recording: ectopy.Recording) -> Table:
    analysis = ectopy.analyze(recording)
    beats, metadata = analysis.beats, analysis.metadata
    steps = {
        "the whole analysis": lambda: ectopy.analyze(recording, threads=1),
        "of which intervals": lambda: measure_waves(analysis),
        "of which events": lambda: derive_events(beats, [], metadata.limits, 0, metadata.end_s),
        "of which totals and HRV": lambda: ectopy.findings.compute_summary(
            beats, analysis.events, metadata
        ),
        "the report": lambda: render(analysis),
        "HRV of 288 windows": lambda: analysis.compute_hrv(window_s=300, library="polars"),
    }
    rows = [[name, f"{measure_cpu_s(step):.2f} s"] for name, step in steps.items()]
    note = f"CPU time. The day's report is {len(render(analysis).encode()) / 1e6:.2f} MB."
    return Table("Stages of a Holter", ["stage", "24 h"], rows, note)


def build_resting_stage_table() -> Table:
    entries = [e for e in ptbxl.load_entries() if e.fold == ptbxl.VALIDATION_FOLD][:RESTING_COUNT]
    analyses = [ectopy.analyze(entry.read()) for entry in entries]
    no_defects = np.zeros((12, 40), np.int8)
    steps = {
        "the whole analysis": lambda each: ectopy.analyze(each.recording),
        "of which waves and intervals": measure_waves,
        "of which diagnoses, lead reversal, anomaly score and map": lambda each: assess_resting(
            each.recording, each.beats.time_s, no_defects
        ),
        "the report": render,
    }
    rows = []
    for name, step in steps.items():
        total_s = measure_cpu_s(lambda step=step: [*map(step, analyses)])
        rows.append([name, f"{1000 * total_s / len(analyses):.1f} ms"])
    return Table("Stages of a 12-lead", ["stage", "a record"], rows, "CPU time, in a batch.")
