"""Edited copies of the normal 12-lead that every clone has."""

import numpy as np
from ecgs import load_twelve_lead

from ectopy import Recording, analyze
from ectopy.beats.detection import find_beats
from ectopy.core.leads import STANDARD_LEADS

FS = 1000
V2, V3 = 7, 8


def analyze_samples(samples, fs=FS, leads=STANDARD_LEADS, *, calibrated=True):
    options = {"unit": "mV"} if calibrated else {"calibrated": False}
    return analyze(Recording(samples, fs, leads, **options))


def shift_st_segment(gains_mv, beats=slice(None)):
    """Return the 12-lead with a plateau of `gains_mv`, by lead name, after each of `beats`."""
    samples = load_twelve_lead().copy()
    gains = np.array([gains_mv.get(lead, 0) for lead in STANDARD_LEADS])
    for index in find_beats(Recording(samples, FS))[beats]:
        segment = samples[index + 30 : index + 260]
        segment += np.minimum(6 * np.hanning(230), 1)[: len(segment), None] * gains
    return samples


def replace_v3(values):
    samples = load_twelve_lead().copy()
    samples[:, V3] = values
    return samples
