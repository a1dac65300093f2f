"""ECGs that every clone has: a real excerpt, and a synthetic one with known beats."""

from functools import cache

import numpy as np

from ectopy.formats.examples import load_holter_excerpt, load_resting_12_lead

EXCERPT_FS = 360.0


@cache
def load_excerpt():
    """Five minutes of MIT-BIH record 208, lead MLII, in mV, as sleepecg ships it. Read-only."""
    signal = load_holter_excerpt().read()[:, 0].astype(float)
    signal.flags.writeable = False
    return signal


# (seconds from the R peak, width in seconds, height in mV)
P_WAVE = (-0.16, 0.022, 0.15)
NARROW_QRS = [(-0.028, 0.008, -0.1), (0, 0.011, 1.2), (0.028, 0.009, -0.25)]
WIDE_QRST = [(0, 0.032, -1.7), (0.07, 0.03, 0.3), (0.27, 0.06, 0.55)]


def synthesize_ecg(times_s, labels=None, *, fs=250.0, duration_s=None, t_wave_mv=0.3, seed=0):
    """One lead with an N, S or V beat at each time."""
    duration_s = duration_s or times_s[-1] + 1
    clock = np.arange(round(duration_s * fs)) / fs
    signal = np.random.default_rng(seed).normal(0, 0.01, len(clock))
    narrow = [*NARROW_QRS, (0.26, 0.045, t_wave_mv)]
    waves = {"N": [P_WAVE, *narrow], "S": [(-0.13, 0.02, -0.1), *narrow], "V": WIDE_QRST}
    for time_s, label in zip(times_s, labels or "N" * len(times_s), strict=True):
        near = slice(*np.searchsorted(clock, [time_s - 0.4, time_s + 0.6]))
        for delay, width, height in waves[label]:
            signal[near] += height * np.exp(-0.5 * ((clock[near] - time_s - delay) / width) ** 2)
    return signal


def draw_beat_times(count, rr_s=0.8, seed=0):
    """A sinus rhythm that breathes a little."""
    wobble = 0.015 * np.sin(np.arange(count)) + np.random.default_rng(seed).normal(0, 0.004, count)
    return 0.6 + np.cumsum(rr_s * (1 + wobble)) - rr_s


@cache
def load_twelve_lead():
    """The normal resting ECG that pydicom ships: (10000, 12) at 1000 Hz, in mV. Read-only."""
    samples = load_resting_12_lead().read()
    samples.flags.writeable = False
    return samples


def write_csv(path, seconds=20, start_s=0, name="II"):
    """A part of the excerpt, with a time column."""
    samples = load_excerpt()[round(start_s * EXCERPT_FS) :][: round(seconds * EXCERPT_FS)]
    table = np.column_stack([np.arange(len(samples)) / EXCERPT_FS, samples])
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, table, "%.6f", ",", header=f"time (s),{name} (mV)", comments="")
    return path
