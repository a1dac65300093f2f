import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.recording import Recording
from ectopy.datasets.nstdb import add_noise, load_noise_record
from ectopy.datasets.reference import load_reference
from ectopy.formats import read


@given(st.floats(-6, 24), st.sampled_from([128, 360, 500]))
def test_each_lead_gets_the_level_in_db_and_slow_drift_does_not_count(snr_db, fs):
    heights, beats = np.array([1, 2, 0.5]), np.arange(1, 30) * fs
    signal = np.zeros((31 * fs, 3))
    signal[beats] = heights
    signal[beats[3]] *= 50  # trimmed away
    clock = np.arange(20 * 360) / 360
    noise = np.outer(np.sin(2 * np.pi * 10 * clock) + 7, [1, 30])
    added = add_noise(Recording(signal, fs), beats, noise, snr_db).read() - signal
    power = added[2 * fs : 18 * fs].var(axis=0)
    assert 10 * np.log10(heights**2 / 8 / power) == pytest.approx([snr_db] * 3, abs=0.2)
    assert added[-5 * fs :].var(axis=0) == pytest.approx(power, rel=0.05)


def test_the_level_is_that_of_the_stress_test_databases_own_record(database):
    database("mitdb")
    theirs = read(database("nstdb") / "118e06.hea")
    clean = load_reference("mitdb/118")
    noise = load_noise_record("em", "training")
    ours = add_noise(clean.recording, clean.sample[clean.label == "N"], noise, 6)
    first_burst = (310 * 360, 410 * 360)
    signal = clean.recording.read(*first_burst)
    levels = [(noisy.read(*first_burst) - signal).std(axis=0) for noisy in (ours, theirs)]
    assert levels[0] == pytest.approx(levels[1], rel=0.02)
    assert noise.shape == (433_333, 2)
