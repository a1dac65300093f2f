"""False ectopy in synthetic sinus rhythms: exercise ramps and respiratory arrhythmia.

The generator shares no code with the training data's, so the figures are not of a familiar input.
"""

from collections.abc import Callable
from itertools import islice

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.recording import Recording
from ectopy.datasets import ptbxl
from ectopy.evaluation.figures import Cell, Table, compute_gross_fraction
from ectopy.pipeline.analysis import Analysis

FS = 100
PATIENT_COUNT, DURATION_S = 16, 480
P_ONSET_S, QRS_OFFSET_S, T_OFFSET_S = -0.28, 0.06, 0.5  # from the QRS mark
MIN_SOURCE_RR_S = 0.8
NOISE_MV = 0.01


def draw_ramp_beats(rng: np.random.Generator) -> Floats:
    """Return beat times whose rate rises from rest to between 130 and 200 bpm, and falls again."""
    rest_bpm, peak_bpm = rng.uniform(55, 85), rng.uniform(130, 200)
    rise_s, peak_s, fall_s = rng.uniform([30, 20, 60], [180, 120, 120])
    knots_s = np.cumsum([40, rise_s, peak_s, fall_s])
    clock_s = np.arange(DURATION_S * FS) / FS
    rate_bpm = np.interp(clock_s, knots_s, [rest_bpm, peak_bpm, peak_bpm, rest_bpm])
    return _integrate_rate(rate_bpm + 1.5 * np.sin(2 * np.pi * clock_s / 4))


def draw_respiratory_beats(rng: np.random.Generator) -> Floats:
    """Return beat times whose rate varies by 10 to 25% with a breath of 4 to 10 s."""
    phase = 2 * np.pi * np.arange(DURATION_S * FS) / FS / rng.uniform(4, 10)
    return _integrate_rate(rng.uniform(52, 75) * (1 + rng.uniform(0.1, 0.25) * np.sin(phase)))


def _integrate_rate(rate_bpm: Floats) -> Floats:
    beat_count = np.cumsum(rate_bpm) / (60 * FS)
    return np.interp(np.arange(1, int(beat_count[-1])), beat_count, np.arange(len(rate_bpm)) / FS)


def retime_beats(source: Analysis, beat_s: Floats, rng: np.random.Generator) -> Recording:
    """Repeat the median beat of lead II at `beat_s`, with the QT interval following the rate."""
    assert source.recording
    lead = source.recording.read()[:, source.recording.leads.index("II")]
    offsets_s = np.arange(P_ONSET_S, T_OFFSET_S, 0.002)
    windows_s = source.beats.time_s[1:-1, None] + offsets_s
    template = np.median(np.interp(windows_s, np.arange(len(lead)) / FS, lead), axis=0)
    template -= np.linspace(template[0], template[-1], len(template))
    clock_s = np.arange(DURATION_S * FS) / FS
    signal = rng.normal(0, NOISE_MV, len(clock_s))
    source_rr_s = np.median(np.diff(source.beats.time_s))
    for time_s, rr_s in zip(beat_s, np.gradient(beat_s), strict=True):
        scale = min(np.sqrt(rr_s / source_rr_s), 1)
        knots_s = time_s + offsets_s + (offsets_s - QRS_OFFSET_S).clip(0) * (scale - 1)
        span = slice(*np.searchsorted(clock_s, knots_s[[0, -1]]))
        signal[span] += np.interp(clock_s[span], knots_s, template)
    return Recording(signal, FS, unit="mV")


def build_sinus_table(analyze: Callable[[Recording], Analysis], fold: int) -> Table:
    """Return the false S beats and runs in rhythms made from normal records of PTB-XL's `fold`."""
    entries = (
        entry
        for entry in ptbxl.load_entries()
        if entry.fold == fold and entry.statements <= {"NORM", "SR"}
    )
    analyses = (analyze(entry.read(FS)) for entry in entries)
    slow = (each for each in analyses if np.nanmedian(each.beats.rr_ms) > 1000 * MIN_SOURCE_RR_S)
    sources, rng = list(islice(slow, PATIENT_COUNT)), np.random.default_rng(0)
    rows: list[list[Cell]] = []
    rhythms = {"rate ramp": draw_ramp_beats, "respiratory arrhythmia": draw_respiratory_beats}
    for name, draw_beats in rhythms.items():
        results = [analyze(retime_beats(source, draw_beats(rng), rng)) for source in sources]
        s_counts = [result.beats.counts()["S"] for result in results]
        beat_counts = [len(result.beats) for result in results]
        kinds = [{event.kind for event in result.events} for result in results]
        rows.append(
            [
                name,
                len(results),
                *(sum(kind in found for found in kinds) for kind in ("s_run", "af", "v_run")),
                compute_gross_fraction(s_counts, beat_counts, range(len(results))),
            ]
        )
    columns = ["rhythm", "recordings", "with an S run", "with AF", "with a V run", "beats called S"]
    note = (
        f"Synthetic: the median lead II beat of normal records of PTB-XL's fold {fold}, repeated "
        f"for {DURATION_S // 60} minutes. A ramp rises to between 130 and 200 bpm and falls again. "
        "The arrhythmia varies the rate by 10 to 25% in each direction. Every beat is N."
    )
    return Table("Sinus rhythm", columns, rows, note)
