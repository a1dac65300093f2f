import dataclasses

import numpy as np
import pytest
from formats.writers import FS, load_millivolts
from hypothesis import given
from hypothesis import strategies as st

import ectopy
from ectopy import EctopyError, Recording


def test_read_clips_to_the_length_and_copies():
    samples = np.arange(200, dtype=np.int16)
    recording = Recording(samples, 100)
    assert recording.read(-5, 3).tolist() == [[0], [1], [2]]
    assert recording.read(199, 999).dtype == np.float32
    assert recording.read(500, 600).shape == (0, 1)
    recording.read()[:] = 0
    assert samples[1] == 1


@pytest.mark.parametrize("bounds", [(1.0, 5), (1, 5.0), (np.float64(1),)])
def test_read_rejects_floats(bounds):
    with pytest.raises(EctopyError, match=r"integer sample indices.*crop_time"):
        Recording(np.zeros(9), 100).read(*bounds)


def test_recording_is_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Recording(np.zeros(9), 100).fs = 200


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (np.zeros(9), {"fs": 0.004}, "samples per second"),
        (np.zeros(9), {"fs": np.nan}, "samples per second"),
        (np.zeros(0), {"fs": 250}, "no samples"),
        (np.zeros((2, 5000)), {"fs": 250}, "one row per sample"),
        (np.zeros((9, 2)), {"fs": 250, "leads": ["II"]}, "one name per lead"),
        (np.zeros(9), {"fs": 250, "unit": "furlong"}, "V, mV, uV or counts"),
        (["a", "b"], {"fs": 250}, "Give numbers"),
    ],
)
def test_invalid_arguments_are_rejected(samples, options, message):
    with pytest.raises(EctopyError, match=message):
        Recording(samples, **options)


def test_analyze_rejects_an_array_without_a_rate():
    with pytest.raises(EctopyError, match=r"Recording\(samples, fs="):
        ectopy.analyze(np.zeros(5000))


def test_masked_samples_are_missing():
    mask = np.arange(300) % 100 < 10
    samples = Recording(np.ma.array(np.ones(300, np.int16), mask=mask), 100).read()[:, 0]
    np.testing.assert_array_equal(samples, np.where(mask, np.nan, 1))


@pytest.mark.parametrize(("unit", "scale"), [("V", 1e-3), ("mV", 1), ("uV", 1000.1)])
@pytest.mark.parametrize("is_stated", [True, False])
def test_unit_is_converted_to_millivolts(unit, scale, is_stated):
    recording = Recording(load_millivolts() * scale, FS, unit=unit if is_stated else None)
    np.testing.assert_allclose(recording.read(), load_millivolts(), atol=1e-3)
    assert recording.calibrated
    assert bool(recording.assumptions) == (not is_stated and unit != "mV")


@pytest.mark.parametrize(
    ("samples", "unit"),
    [
        (np.rint(load_millivolts() * 200), None),
        (load_millivolts() / 1000 + 1, None),
        (load_millivolts(), "counts"),
    ],
)
def test_counts_and_impossible_amplitudes_are_uncalibrated(samples, unit):
    recording = Recording(samples, FS, unit=unit)
    assert not recording.calibrated
    np.testing.assert_allclose(recording.read(), samples, rtol=1e-6)


def test_mostly_flat_millivolts_are_not_taken_for_volts():
    samples = load_millivolts(30) / 1000
    samples[: 4 * FS] *= 1000
    np.testing.assert_allclose(Recording(samples, FS).read(), samples, rtol=1e-6)


@given(start=st.integers(0, 300), length=st.integers(20, 900), inner_start=st.integers(0, 19))
def test_crops_compose_and_restore_the_timeline(start, length, inner_start):
    samples = np.arange(1000.0)
    outer = Recording(samples, 100, unit="mV").crop_time(start / 100, (start + length) / 100)
    inner = outer.crop_time(start_s=inner_start / 100)
    first, stop = start + inner_start, min(start + length, 1000)
    assert (inner.offset_samples, inner.offset_s) == (first, first / 100)
    np.testing.assert_array_equal(inner.read()[:, 0], samples[first:stop])
    restored = inner.restore_timeline()
    expected = np.where(samples < first, np.nan, samples)[:stop]
    np.testing.assert_array_equal(restored.read()[:, 0], expected)
    np.testing.assert_array_equal(restored.read(5, 15)[:, 0], expected[5:15])
    assert restored.offset_samples == 0
    assert restored.find_present_spans().tolist() == [[first, stop]]


def test_crop_clips_present_spans():
    recording = Recording(np.zeros(1000), 100, present_spans=np.array([[0, 200], [600, 1000]]))
    assert recording.crop_time(1, 7).find_present_spans().tolist() == [[0, 100], [500, 600]]
    assert recording.crop_time(3, 4).find_present_spans().shape == (0, 2)


@pytest.mark.parametrize("bounds", [(-1, 5), (5, 5), (6, 2), (10, None), (np.nan, 5), (1, np.nan)])
def test_empty_crop_is_rejected(bounds):
    with pytest.raises(EctopyError, match="holds no samples"):
        Recording(np.zeros(1000), 100).crop_time(*bounds)
