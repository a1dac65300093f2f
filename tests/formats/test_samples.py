"""The contract of every real device file: the figures are those of the samples' README."""

from typing import NamedTuple

import numpy as np
import pytest
from formats.helpers import assert_close, get_read_error

import ectopy
from ectopy.core.leads import STANDARD_LEADS as TWELVE_LEADS
from ectopy.formats import find_recordings, read

INDEPENDENT_LEADS = ("I", "II", "V1", "V2", "V3", "V4", "V5", "V6")
INDEPENDENT_THEN_DERIVED = (*INDEPENDENT_LEADS, "III", "aVR", "aVL", "aVF")


class Expected(NamedTuple):
    fs: float
    leads: tuple
    duration_s: float
    calibrated: bool = True


EXPECTED = {
    "wfdb/test01_00s.hea": Expected(500, ("ECG 1", "ECG 2", "ECG 3", "ECG 4"), 8),
    "wfdb/3000003_0003.hea": Expected(125, ("II", "V"), 8.2),
    "wfdb/a103l.hea": Expected(250, ("II", "V"), 330),
    "wfdb/v102s.hea": Expected(250, ("II", "V"), 300),
    "wfdb/03700181.hea": Expected(500, ("MCL1",), 600),
    "wfdb/mixedsignals.hea": Expected(249.89, ("II", "III", "V"), 230.5),
    "wfdb/multiseg_041s/041s.hea": Expected(500, ("III", "I", "V"), 16),
    "wfdb/multiseg_s25047/s25047-2704-05-04-10-44.hea": Expected(125, ("II", "V"), 4345.9),
    "wfdb/s0010_re.hea": Expected(1000, (*TWELVE_LEADS, "vx", "vy", "vz"), 38.4),
    "wfdb/A00001.hea": Expected(300, ("ECG",), 30),
    "wfdb/HR06000.hea": Expected(500, TWELVE_LEADS, 10),
    "wfdb/data_92_4.hea": Expected(200, ("I", "II"), 414.5),
    "edf/holter_2ch_edfplus.edf": Expected(256, ("ECG Channel 1", "ECG Channel 2"), 1037.25),
    "edf/gpl3_contec_12lead.edf": Expected(800, TWELVE_LEADS, 47.3),
    "edf/derived_mitdb100.bdf": Expected(360, ("MLII", "V5"), 60),
    "kardia/alivecor_cinc2017_A00001.edf": Expected(300, ("ECG",), 40),
    "apple_watch/gpl3_en_513hz.csv": Expected(513.625, ("I",), 30),
    "apple_watch/gpl3_en_low_hr.csv": Expected(512.508, ("I",), 30),
    "apple_watch/gpl3_en_short.csv": Expected(512.508, ("I",), 26.1),
    "apple_watch/gpl3_derived_de_decimal_comma.csv": Expected(513.625, ("I",), 30),
    "polar_h10/derived_ecglogger_pvcs.csv": Expected(130.165, ("ecg",), 299.6),
    "opensignals/bitalino_ecg.txt": Expected(1000, ("ECG",), 22.35, calibrated=False),
    "opensignals/biosppy_simple_text.txt": Expected(1000, ("ECG",), 15, calibrated=False),
    "csv/holter_time_column.csv": Expected(256, ("1", "2"), 10),
    "mitbih_csv/derived_100_elapsed_mv.csv": Expected(360, ("MLII", "V5"), 60),
    "dicom/mortara_12lead.dcm": Expected(1000, TWELVE_LEADS, 10),
    "dicom/ge_simulator.dcm": Expected(500, TWELVE_LEADS, 10),
    "ishne/derived_mitdb100.ecg": Expected(360, ("II", "V5"), 60),
    "scp_ecg/gpl3_toolkit_example_huffman.scp": Expected(500, INDEPENDENT_THEN_DERIVED, 10),
    "hl7_aecg/hl7_example.xml": Expected(500, INDEPENDENT_THEN_DERIVED, 10),
    "ge_muse/muse_mac55.xml": Expected(500, INDEPENDENT_LEADS, 10),
    "philips_sierra/demo_1_04_utf16.xml": Expected(500, TWELVE_LEADS, 11),
}
REJECTED = {
    "edf/annotations_only.edf": "no signal",
    "mitbih_csv/derived_100_sample_adc.csv": "sampling rate is stated nowhere",
}


def test_every_sample_is_discovered_once(samples):
    found = [path.relative_to(samples).as_posix() for path in find_recordings([samples])]
    assert sorted(found) == sorted([*EXPECTED, *REJECTED])


@pytest.mark.parametrize("name", [*EXPECTED, *REJECTED])
def test_sample_matches_documented_values(samples, name):
    if name in REJECTED:
        assert REJECTED[name] in get_read_error(samples / name)
        return
    expected, recording = EXPECTED[name], read(samples / name)
    assert recording.fs == pytest.approx(expected.fs, abs=1e-3)
    assert (recording.leads, recording.calibrated) == (expected.leads, expected.calibrated)
    assert recording.duration_s == pytest.approx(expected.duration_s, abs=0.05)

    whole = recording.read()
    edges = np.sort(np.random.default_rng(0).integers(0, len(whole), 7))
    slices = map(recording.read, [0, *edges], [*edges, len(whole)])
    np.testing.assert_array_equal(np.concatenate(list(slices)), whole)

    window = round(2 * recording.fs)
    windows = whole[: len(whole) // window * window].reshape(-1, window, whole.shape[1])
    height = np.nanmedian(np.ptp(windows, axis=1), axis=0).max()
    low, high = (0.3, 8) if expected.calibrated else (100, 1024)
    assert low < height < high

    heart_rate = 60 / np.median(np.diff(ectopy.analyze(recording).beats.time_s))
    assert 40 < heart_rate < 150


@pytest.mark.parametrize(
    ("name", "other_name"),
    [
        ("apple_watch/gpl3_derived_de_decimal_comma.csv", "apple_watch/gpl3_en_513hz.csv"),
        ("scp_ecg/gpl3_toolkit_example_huffman.scp", "hl7_aecg/hl7_example.xml"),
        ("ishne/derived_mitdb100.ecg", "mitbih_csv/derived_100_elapsed_mv.csv"),
        ("edf/derived_mitdb100.bdf", "mitbih_csv/derived_100_elapsed_mv.csv"),
    ],
)
def test_same_signal_in_two_formats_is_equal(samples, name, other_name):
    assert_close(read(samples / name).read(), read(samples / other_name).read(), atol=3e-3)


def test_counts_are_read_with_given_rate(samples):
    counts = read(samples / "mitbih_csv/derived_100_sample_adc.csv", fs=360)
    assert (counts.leads, counts.calibrated) == (("MLII", "V5"), False)
    assert_close((counts.read() - 1024) / 200, read(samples / "ishne/derived_mitdb100.ecg").read())


def test_padding_and_calibration_pulse_are_missing(samples):
    padded = read(samples / "kardia/alivecor_cinc2017_A00001.edf").read()
    assert_close(padded[:9000], read(samples / "wfdb/A00001").read())
    assert np.isnan(padded[9000:]).all()
    pulsed = read(samples / "philips_sierra/demo_1_04_utf16.xml").read()
    assert np.flatnonzero(np.isnan(pulsed[:, 0])).tolist() == list(range(5300, 5500))


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("wfdb")])
def test_wfdb_samples_match_reference_library(samples, name):
    import wfdb

    recording = read(samples / name)
    reference = wfdb.read_record(samples / name.removesuffix(".hea"), layout="expanded")
    leads = reference.signals.values[: len(recording.leads)]
    assert_close(recording.read(), np.column_stack(leads))
