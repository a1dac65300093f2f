from datetime import date, datetime, time

import edfio
import numpy as np
import pytest
from formats.helpers import assert_close, get_read_error, has_assumption, patch_file, truncate_file
from formats.writers import FS, load_counts, load_millivolts, write_edf

from ectopy.formats import read

RECORD_COUNT_OFFSET, RESERVED_OFFSET = 236, 192


def build_noise_signal(label, fs=100, unit="uV"):
    noise = np.random.default_rng(0).normal(0, 30, 10 * fs)
    return edfio.EdfSignal(noise, fs, label=label, physical_dimension=unit)


def write_discontinuous_edf(directory, onsets):
    """Ten one-second records, of which some are given new onsets."""
    path = write_edf(
        directory, load_counts(), annotations=[edfio.EdfAnnotation(0, None, "room for onsets")]
    )
    data = path.read_bytes()
    for record, onset in onsets.items():
        new = f"+{onset}\x14\x14".encode()
        patch_file(path, data.index(f"+{record}\x14\x14\0".encode()), new)
    patch_file(path, RESERVED_OFFSET, b"EDF+D")
    return path


def test_ecg_is_selected_from_sleep_study(tmp_path):
    others = [
        build_noise_signal(label)
        for label in ("EEG C3-A2", "LOC", "Chin", "SpO2", "ECG slow", "ECG HR")
    ]
    recording = read(write_edf(tmp_path, load_counts(), ("ECG ECG1", "EKG2"), others))
    assert (recording.leads, recording.fs) == (("ECG ECG1", "EKG2"), FS)
    assert_close(recording.read(), load_millivolts())
    assert has_assumption(recording, "not ECG: EEG C3-A2, LOC, Chin, SpO2, ECG HR")
    assert has_assumption(recording, "lower sampling rate: ECG slow")


def test_eeg_is_rejected_with_channel_names(tmp_path):
    path = write_edf(tmp_path, load_counts(), ("Fp1", "X1"), [build_noise_signal("Cz")])
    assert "no ECG channel among Cz, Fp1, X1" in get_read_error(path)
    assert_close(read(path, leads=["x1"]).read(), load_millivolts()[:, 1:])


def test_annotation_only_file_is_rejected(tmp_path):
    edfio.Edf([], annotations=[edfio.EdfAnnotation(0, 1, "asleep")]).write(tmp_path / "a.edf")
    assert "no signal" in get_read_error(tmp_path / "a.edf")


def test_edf_d_keeps_true_time(tmp_path):
    recording = read(write_discontinuous_edf(tmp_path, {7: 9.5, 8: 10.5, 9: 20}))
    gaps = [np.full((round(seconds * FS), 2), np.nan) for seconds in (2.5, 8.5)]
    first, second, third = np.split(load_millivolts(), [7 * FS, 9 * FS])
    expected = np.concatenate([first, gaps[0], second, gaps[1], third])
    assert_close(recording.read(), expected)
    assert_close(recording.read(3000, 3500), expected[3000:3500])
    assert has_assumption(recording, "2 gaps of 11 s")


def test_edf_d_without_gaps_is_continuous(tmp_path):
    recording = read(write_discontinuous_edf(tmp_path, {}))
    assert_close(recording.read(), load_millivolts())
    assert not recording.assumptions


def test_edf_d_with_overlap_or_excess_duration_is_rejected(tmp_path):
    assert "overlap" in get_read_error(write_discontinuous_edf(tmp_path, {9: 3}))
    assert "limit of 45" in get_read_error(write_discontinuous_edf(tmp_path, {9: 10**9}))


@pytest.mark.parametrize("bdf", [False, True])
def test_truncated_file_yields_complete_records(tmp_path, bdf):
    path = write_edf(tmp_path, load_counts(), bdf=bdf)
    truncate_file(path, -10)
    recording = read(path)
    assert_close(recording.read(), load_millivolts(9))
    assert has_assumption(recording, "3,240 of the 3,600")


@pytest.mark.parametrize("declared", [b"-1      ", b"0       ", b"3       ", b"99999999"])
def test_file_size_overrides_declared_record_count(tmp_path, declared):
    path = write_edf(tmp_path, load_counts())
    patch_file(path, RECORD_COUNT_OFFSET, declared)
    assert_close(read(path).read(), load_millivolts())


def test_truncated_header_is_rejected(tmp_path):
    path = write_edf(tmp_path, load_counts())
    truncate_file(path, 400)
    assert "truncated" in get_read_error(path)


@pytest.mark.parametrize("levels", [[-20_000], [0], [0, 200, 0]])
def test_padding_and_calibration_pulses_are_missing_samples(tmp_path, levels):
    samples = load_counts().copy()
    samples[-FS:] = np.repeat(levels, FS // len(levels))[:, None]
    recording = read(write_edf(tmp_path, samples))
    assert_close(recording.read(), np.r_[load_millivolts(9), np.full((FS, 2), np.nan)])
    assert has_assumption(recording, "last 1 s")


def test_constant_channel_is_not_padding(tmp_path):
    assert_close(
        read(write_edf(tmp_path, load_counts() * 0 + 200, bdf=True)).read(), np.ones((3600, 2))
    )


def test_anonymized_start_has_no_date(tmp_path):
    clock = time(21, 4, 39)
    dated = edfio.Recording(startdate=date(2020, 11, 16))
    assert read(write_edf(tmp_path, load_counts(), starttime=clock)).start == clock
    path = write_edf(tmp_path, load_counts(), starttime=clock, recording=dated)
    assert read(path).start == datetime(2020, 11, 16, 21, 4, 39)


@pytest.mark.parametrize("others", [("Fp1", "Cz"), ("A1", "A32"), ("D7",)])
def test_eeg_electrodes_d1_to_d3_are_not_leads(tmp_path, others):
    signals = list(map(build_noise_signal, others))
    assert "no ECG channel" in get_read_error(
        write_edf(tmp_path, load_counts(), ("D1", "D2"), signals)
    )
    path = write_edf(tmp_path, load_counts(), ("D1", "ECG"), signals)
    assert read(path).leads == ("ECG",)


def test_european_limb_lead_names_are_leads(tmp_path):
    for leads in (("D1", "aVR"), ("D3", "D4")):
        assert read(write_edf(tmp_path, load_counts(), leads)).leads == leads


@pytest.mark.parametrize("unit", ["µV".encode(), "µV".encode("latin-1"), b"uV\0\0"])
def test_nonstandard_header_fields_are_read(tmp_path, unit):
    path = write_edf(tmp_path, load_counts())
    content = path.read_bytes().replace(b"uV      ", unit.ljust(8), 2)
    path.write_bytes(content.replace(b"100000  ", b"100000,0", 2))
    assert_close(read(path).read(), load_millivolts())


def test_edf_d_of_44_days_has_short_present_spans(tmp_path):
    recording = read(write_discontinuous_edf(tmp_path, {9: 44 * 86_400}))
    last = 44 * 86_400 * FS
    assert recording.find_present_spans().tolist() == [[0, 9 * FS], [last, last + FS]]
