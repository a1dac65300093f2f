"""The noise records of nstdb, and noise levels in dB as PhysioNet's `nst` defines them."""

from functools import cache
from typing import Literal, TypeAlias

import numpy as np
import soxr

from ectopy.core.arrays import Floats, Ints
from ectopy.core.recording import Recording
from ectopy.datasets.databases import locate_data
from ectopy.formats import read

NoisePart: TypeAlias = Literal["training", "test"]

NOISE_FS = 360.0
MEASURED_BEAT_COUNT, MEASURED_NOISE_S = 300, 300
QRS_HALF_WIDTH_S = 0.05
TRIMMED_FRACTION = 0.05


@cache
def load_noise_record(name: str, part: NoisePart) -> Floats:
    """Return the first two thirds or the last third of `bw`, `em` or `ma`: (time, 2), 360 Hz."""
    recording = read(locate_data(f"nstdb/{name}.hea"))
    cut = recording.n_samples * 2 // 3
    noise = recording.read(*{"training": (0, cut), "test": (cut, recording.n_samples)}[part])
    noise.flags.writeable = False
    return noise


def compute_qrs_power(signal: Floats, fs: float, normal_beats: Ints) -> Floats:
    """Return, by lead, the power of a sine with the amplitude of the first normal beats."""
    half_width = round(QRS_HALF_WIDTH_S * fs)
    indices = normal_beats[:MEASURED_BEAT_COUNT, None] + np.arange(-half_width, half_width + 1)
    return _compute_trimmed_mean(np.ptp(signal[indices.clip(0, len(signal) - 1)], axis=1)) ** 2 / 8


def compute_noise_power(noise: Floats, fs: float) -> Floats:
    """Return, by column, the power about each second's mean in the first 300 seconds."""
    second = round(fs)
    count = min(MEASURED_NOISE_S, len(noise) // second)
    return (
        _compute_trimmed_mean(noise[: count * second].reshape(count, second, -1).std(axis=1)) ** 2
    )


def add_noise(recording: Recording, normal_beats: Ints, noise: Floats, snr_db: float) -> Recording:
    """Return the recording with 360 Hz noise added throughout, at `snr_db` in every lead.

    Leads take the noise's columns in turn. Noise that is too short plays backwards and forwards,
    which leaves no step where `nst`, which rewinds it, would.
    """
    signal, fs = recording.read(), recording.fs
    if fs != NOISE_FS:
        noise = soxr.resample(noise, NOISE_FS, fs)
    noise = noise[:, np.arange(signal.shape[1]) % noise.shape[1]]
    ratio = compute_qrs_power(signal, fs, normal_beats) / compute_noise_power(noise, fs)
    noise = np.pad(noise, [(0, max(len(signal) - len(noise), 0)), (0, 0)], "reflect")
    noisy = signal + np.sqrt(ratio / 10 ** (snr_db / 10)) * noise[: len(signal)]
    return Recording(
        noisy, fs, recording.leads, calibrated=recording.calibrated, name=recording.name
    )


def _compute_trimmed_mean(values: Floats) -> Floats:
    """Return each column's mean without its largest and its smallest 5%."""
    cut = int(len(values) * TRIMMED_FRACTION)
    return np.asarray(np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0))
