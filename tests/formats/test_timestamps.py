"""The rate and the true time of a table, from its timestamps."""

from datetime import datetime, time, timedelta

import numpy as np
import pytest
from formats.helpers import assert_close, format_rows, get_read_error, has_assumption, write_table
from formats.writers import load_millivolts
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy.formats import read
from ectopy.formats.text import rows

ECG = load_millivolts(20)[:, :1]
INDEX = np.arange(len(ECG))
BEFORE_MIDNIGHT = datetime(2024, 1, 2, 23, 59, 50)


def write_timed_table(directory, timestamps, name="time", ecg=ECG, above=()):
    return write_table(
        directory, *above, f"{name};ecg (mV)", *format_rows(timestamps, ecg[:, 0], separator=";")
    )


def format_clock_times(form, fs=250):
    return [(BEFORE_MIDNIGHT + timedelta(seconds=n / fs)).strftime(form) for n in INDEX]


def mask_dropped_rows(kept):
    expected = np.full_like(ECG, np.nan)
    expected[kept] = ECG[kept]
    return expected


@given(
    fs=st.sampled_from([100, 128, 130.165, 250, 360, 512.508, 1024, 2000]),
    unit=st.sampled_from([("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)]),
    named=st.booleans(),
    origin_s=st.sampled_from([0, 0.75, 1.7e9]),
    decimals=st.sampled_from([3, 6]),
)
@settings(max_examples=20)
def test_rate_is_invariant_to_unit_origin_and_rounding(
    tmp_path_factory, fs, unit, named, origin_s, decimals
):
    timestamps = (origin_s + (INDEX / fs).round(decimals)) * unit[1]
    name = f"Time [{unit[0]}]" if named else "t"
    recording = read(write_timed_table(tmp_path_factory.mktemp("t"), timestamps, name))
    assert recording.fs == (fs if fs % 1 == 0 else pytest.approx(fs, rel=1e-4))
    assert_close(recording.read(), ECG)


@pytest.mark.parametrize(
    ("form", "start"),
    [
        ("%Y-%m-%d %H:%M:%S.%f", BEFORE_MIDNIGHT),
        ("%Y-%m-%dT%H:%M:%S.%f+02:00", BEFORE_MIDNIGHT),
        ("%Y-%m-%dT%H:%M:%S.%fZ", BEFORE_MIDNIGHT),
        ("%Y-%m-%d %H:%M:%S", BEFORE_MIDNIGHT),
        ("%d.%m.%Y %H:%M:%S,%f", time(23, 59, 50)),
        ("%m/%d/%Y %I:%M:%S.%f %p", time(23, 59, 50)),
        ("%d %b %Y %H:%M:%S.%f", time(23, 59, 50)),
        ("'[%H:%M:%S.%f %d/%m/%Y]'", time(23, 59, 50)),
        ("%H:%M:%S.%f", time(23, 59, 50)),
        ("%H:%M:%S:%f", time(23, 59, 50)),
        ("%M:%S.%f", None),
    ],
)
def test_clock_times_wrap_at_midnight(tmp_path, form, start):
    recording = read(write_timed_table(tmp_path, format_clock_times(form)))
    assert (recording.fs, recording.start) == (250, start)
    assert_close(recording.read(), ECG)


JITTER = np.random.default_rng(0).normal(0, 1, len(ECG))
PACKET = INDEX // 72
IRREGULAR_TIMESTAMPS = {
    "jitter within a step": INDEX / 250 + JITTER * 0.0005,
    "jitter over a step": INDEX / 250 + JITTER * 0.004,
    "one per packet": PACKET * 72 / 250,
    "bursts": PACKET * 72 / 250 + JITTER[PACKET] * 0.01 + INDEX % 72 * 1e-5,
    "tenths of a second": (INDEX / 250).round(1),
    "one outlier": np.where(INDEX == 3000, 0, INDEX / 250),
    "a late packet": np.maximum(PACKET * 72 / 250, (PACKET >= 20) * 25 * 72 / 250),
    "sparse": np.where(INDEX % 50, "", (INDEX / 250).astype(str)),
}


@pytest.mark.parametrize("kind", IRREGULAR_TIMESTAMPS)
def test_irregular_timestamps_neither_create_nor_hide_gaps(tmp_path, kind):
    recording = read(write_timed_table(tmp_path, IRREGULAR_TIMESTAMPS[kind]))
    assert recording.fs == pytest.approx(250, rel=2e-3)
    assert_close(recording.read(), ECG)
    kept = (PACKET < 50) | (PACKET >= 60)
    gapped = read(write_timed_table(tmp_path, IRREGULAR_TIMESTAMPS[kind][kept], ecg=ECG[kept]))
    assert gapped.duration_s == pytest.approx(len(ECG) / 250, abs=0.05)
    assert np.isnan(gapped.read()).sum() == pytest.approx(720, abs=12)


def test_coarsening_timestamps_create_no_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 30_000)
    recording = read(write_timed_table(tmp_path, [f"{n / 360 + 985:g}" for n in INDEX]))
    assert recording.fs == 360
    assert_close(recording.read(), ECG)


@given(
    st.lists(st.tuples(st.integers(1, 6000), st.integers(1, 300)), max_size=6),
    st.sampled_from([20_000, 1 << 20]),
)
@settings(max_examples=15)
def test_dropped_rows_keep_true_time(tmp_path_factory, drops, batch):
    kept = np.ones(len(ECG), bool)
    for first, count in drops:
        kept[first : first + count] = False
    path = write_timed_table(
        tmp_path_factory.mktemp("t"), (INDEX / 360).round(6)[kept], ecg=ECG[kept]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "BATCH_CHARACTERS", batch)
        recording = read(path)
    assert recording.fs == 360
    assert_close(recording.read(), mask_dropped_rows(kept))


def test_wrapping_index_reveals_dropped_rows(tmp_path):
    kept = (INDEX < 900) | (INDEX >= 950)
    recording = read(
        write_timed_table(tmp_path, (INDEX % 4096)[kept], "sample #", ECG[kept]), fs=360
    )
    assert_close(recording.read(), mask_dropped_rows(kept))


@pytest.mark.parametrize(
    "order",
    [
        np.r_[0:3000, 2927 : len(ECG)],
        np.r_[0:3000, 2999 : len(ECG)],
        np.r_[0:3000, 3073:3146, 3000:3073, 3146 : len(ECG)],
    ],
    ids=["a packet twice", "a row twice", "packets swapped"],
)
def test_repeated_and_reordered_rows_are_repositioned(tmp_path, order):
    recording = read(write_timed_table(tmp_path, order * 4, ecg=ECG[order]))
    assert recording.fs == 250
    assert_close(recording.read(), ECG)


def test_restarted_clock_keeps_rows_after_gap(tmp_path):
    recording = read(write_timed_table(tmp_path, INDEX % 4000 * 4))
    assert_close(recording.read(), np.r_[ECG[:4000], np.full((250, 1), np.nan), ECG[4000:]])
    assert has_assumption(recording, "restart")


@pytest.mark.parametrize(
    ("timestamps", "cause"),
    [
        (INDEX, "steps by 1 and states no unit"),
        (INDEX / 250 / 60, "states no unit"),  # minutes
        (["1.57788E+18"] * len(ECG), "do not advance"),
        ([f"3/4/2024 10:{n // 2300:02}" for n in INDEX], "lost their seconds"),
        (np.cumsum(np.where(INDEX < 4000, 0.004, 0.005)), "deviate from uniform sampling"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_timestamps_require_fs(tmp_path, timestamps, cause):
    path = write_timed_table(tmp_path, timestamps)
    assert cause in get_read_error(path)
    assert_close(read(path, fs=250).read(), ECG)


def test_reversed_rows_are_rejected(tmp_path):
    assert "runs backwards" in get_read_error(
        write_timed_table(tmp_path, INDEX[::-1] / 250), fs=250
    )


def test_header_and_timestamp_rates_are_reconciled(tmp_path):
    nominal = ["Sampling rate: 130 Hz"]
    recording = read(write_timed_table(tmp_path, INDEX / 130.165, above=nominal))
    assert recording.fs == pytest.approx(130.165)
    assert has_assumption(recording, "header's 130 Hz disagrees")
    path = write_timed_table(tmp_path, INDEX / 250, above=nominal)
    assert "130 Hz disagrees with the timestamps' 250 Hz" in get_read_error(path)
    assert read(path, fs=250).fs == 250


@pytest.mark.parametrize(("row", "wrong_s"), [(-1, 3e6), (-1, 0), (0, 0), (0, 3e6)])
def test_wrong_first_or_last_timestamp_is_ignored(tmp_path, row, wrong_s):
    timestamps = 1000 + INDEX / 250
    timestamps[row] = wrong_s
    recording = read(write_timed_table(tmp_path, timestamps))
    assert_close(recording.read(), ECG)
    assert has_assumption(recording, "first or last timestamp")
