from datetime import datetime, time

import numpy as np
import pytest
import wfdb
from formats.helpers import assert_close, get_read_error, has_assumption, patch_file, truncate_file
from formats.writers import FS, GAIN, LEADS, load_counts, load_millivolts, write_wfdb
from hypothesis import given
from hypothesis import strategies as st

from ectopy.formats import read


def write_with_wfdb(directory, values, code, **options):
    options = {"channel_names": LEADS, "units": ["mV"] * 2, "fs": FS} | options
    width = len(options["units"])
    wfdb.write_signals(
        directory / "rec",
        values,
        kind="physical",
        formats=str(code),
        adc_gain=[GAIN] * width,
        baseline=[3] * width,
        **options,
    )
    return directory / "rec.hea"


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("code", [16, 24, 32, 80, 212, 508, 516, 524])
@pytest.mark.parametrize("encoding", ["classic", "json"])
def test_files_written_by_wfdb_round_trip(tmp_path, code, encoding):
    values = load_millivolts(2).clip(-0.6, 0.6)[:-1]
    values[[0, 77], [1, 0]] = np.nan
    recording = read(write_with_wfdb(tmp_path, values, code, header_encoding=encoding))
    assert_close(recording.read(), values)
    assert_close(recording.read(301, 408), values[301:408])


@pytest.mark.parametrize("code", [8, 16, 24, 32, 61, 80, 160, 212, 310, 311])
@pytest.mark.parametrize("lead_count", [1, 2])
def test_decoding_matches_wfdb(tmp_path, code, lead_count):
    data = np.random.default_rng(code).integers(0, 256, 600_000, np.uint8)
    if code == 311:
        data[3::4] &= 0x3F  # unused bits
    data.tofile(tmp_path / "rec.dat")
    signals = "".join(f"rec.dat {code} 1 0 0 5 0 0 {lead}\n" for lead in LEADS[:lead_count])
    (tmp_path / "rec.hea").write_text(f"rec {lead_count} 360 70001\n{signals}")
    expected = np.column_stack(wfdb.read_record(tmp_path / "rec", layout="expanded").signals.values)
    recording = read(tmp_path / "rec")
    assert_close(recording.read(), expected)
    assert_close(recording.read(66_001, 66_005), expected[66_001:66_005])


@given(st.lists(st.integers(-2047, 2047), min_size=1, max_size=9))
def test_format_212_allows_odd_sample_count(tmp_path_factory, samples):
    values = np.array(samples)[:, None].clip(-2040, 2040) / GAIN
    path = write_with_wfdb(
        tmp_path_factory.mktemp("212"), values, 212, channel_names=["II"], units=["mV"]
    )
    assert_close(read(path).read(), values)


@pytest.mark.parametrize("code", [16, 516])
def test_multi_frequency_ecg_keeps_its_rate(tmp_path, code):
    ecg, slow = load_millivolts(), load_millivolts()[::4, 0]
    path = write_with_wfdb(
        tmp_path,
        [slow, *ecg.T, slow],
        code,
        fs=62.4725,
        channel_names=["ABP", *LEADS, "RESP"],
        units=["mmHg", "mV", "mV", "mV"],
        samples_per_frame=[1, 4, 4, 1],
    )
    recording = read(path)
    assert (recording.fs, recording.leads) == (249.89, LEADS)
    assert_close(recording.read(3, 3001), ecg[3:3001])
    assert has_assumption(recording, "ABP, RESP")
    assert "differ in rate" in get_read_error(path, leads=["II", "ABP"])


def test_skew_shifts_signal(tmp_path):
    path = write_wfdb(tmp_path, load_counts())
    replace_text(path, "II\nrec.dat 16 ", "II\nrec.dat 16:5 ")
    assert_close(read(path).read()[:, 1], np.r_[load_millivolts()[5:, 1], [np.nan] * 5])


def test_mat_signal_file_resolves_to_header(tmp_path):
    path = write_wfdb(tmp_path, load_counts())
    (tmp_path / "other.mat").write_bytes(bytes(24) + load_counts().tobytes())
    replace_text(path, "rec.dat 16", "other.mat 16+24")
    recording = read(tmp_path / "other.mat")
    assert recording.name == "rec"
    assert_close(recording.read(), load_millivolts())


def test_zero_gain_is_uncalibrated(tmp_path):
    recording = read(write_wfdb(tmp_path, load_counts(), leads=("noise1", "noise2"), gain=0))
    assert (recording.leads, recording.calibrated) == (("noise1", "noise2"), False)
    assert_close(recording.read(), load_millivolts())


def test_duplicate_lead_names_are_numbered(tmp_path):
    recording = read(write_wfdb(tmp_path, load_counts(), leads=("ECG", "ECG"), gain="0.2/uV"))
    assert recording.leads == ("ECG", "ECG (2)")
    assert_close(recording.read(), load_millivolts())


@pytest.mark.parametrize(
    ("stated", "start"),
    [
        ("8:26:04 26/10/1994", datetime(1994, 10, 26, 8, 26, 4)),
        ("19:46:25.757", time(19, 46, 25, 757_000)),
        ("1:2:3 0/0/0", time(1, 2, 3)),
        ("25:61:00", None),
        ("0:0:0 0/0/0", None),
        ("0:0:0 1/2/2003", datetime(2003, 2, 1)),
    ],
)
def test_start_is_parsed(tmp_path, stated, start):
    path = write_wfdb(tmp_path, load_counts())
    replace_text(path, "360 3600", f"360 3600 {stated}")
    assert read(path).start == start


def test_default_rate_is_not_assumed(tmp_path):
    path = write_wfdb(tmp_path, load_counts())
    replace_text(path, " 360 3600", "")
    assert "--fs" in get_read_error(path)
    assert read(path, fs=FS).duration_s == 10


@pytest.mark.parametrize("code", [212, 516])
def test_truncated_record_yields_stored_samples(tmp_path, code):
    path = write_with_wfdb(tmp_path, load_millivolts(60), code)
    truncate_file(tmp_path / "rec.dat", (tmp_path / "rec.dat").stat().st_size // 2 + 1)
    recording = read(path)
    assert 15 < recording.duration_s < 35
    assert_close(recording.read(), load_millivolts(60)[: recording.n_samples])
    assert has_assumption(recording, "truncated")


@pytest.mark.parametrize(
    "name", ["../rec.dat", "{directory}/rec.dat", "file://{directory}/rec.dat", "..\\rec.dat"]
)
def test_header_cannot_name_file_outside_directory(tmp_path, name):
    header = write_wfdb(tmp_path, load_counts()).read_text()
    inner = tmp_path / "inner" / "rec.hea"
    inner.parent.mkdir()
    inner.write_text(header.replace("rec.dat", name.format(directory=tmp_path)))
    assert "outside its own directory" in get_read_error(inner)
    inner.write_text("rec/1 2 360 3600\n../rec 3600\n")
    assert "outside its own directory" in get_read_error(inner)


def test_errors_name_the_cause(tmp_path):
    path = write_wfdb(tmp_path, load_counts(), leads=("PLETH", "RESP"))
    assert "no ECG channel among PLETH, RESP" in get_read_error(path)
    (tmp_path / "rec.dat").unlink()
    assert "rec.dat is missing" in get_read_error(path, leads=["resp"])
    path.write_text("no header at all")
    assert "not a valid WFDB header" in get_read_error(path)


def test_fixed_layout_segments_are_joined(tmp_path):
    write_wfdb(tmp_path, load_counts()[:1000], "a")
    write_wfdb(tmp_path, load_counts()[1000:] * 2, "b", gain=2 * GAIN)
    (tmp_path / "rec.hea").write_text("rec/2 2 360 3600\na 1000\nb 2600\n")
    assert_close(read(tmp_path / "rec").read(), load_millivolts())


def test_variable_layout_keeps_time_and_matches_names(tmp_path):
    (tmp_path / "layout.hea").write_text(
        "layout 2 360 0\n~ 0 1 16 0 0 0 0 II\n~ 0 1 16 0 0 0 0 V5\n"
    )
    write_wfdb(tmp_path, load_counts()[100:1000, ::-1], "swapped", LEADS[::-1])
    write_wfdb(tmp_path, load_counts()[1500:, 1:], "single", LEADS[1:], gain="0.2/uV")
    (tmp_path / "rec.hea").write_text(
        "rec/5 2 360 3600\nlayout 0\n~ 100\nswapped 900\nlost 500\nsingle 2100\n"
    )
    expected = load_millivolts()
    expected[:100] = expected[1000:1500] = expected[1500:, 0] = np.nan
    recording = read(tmp_path / "rec")
    assert_close(recording.read(), expected)
    assert has_assumption(recording, "2 gaps")
    assert has_assumption(recording, "headers are missing")


@pytest.mark.parametrize("code", [16, 24, 80, 212])
def test_checksum_failure_is_reported(tmp_path, code):
    path = write_with_wfdb(tmp_path, load_millivolts().clip(-0.6, 0.6), code)
    assert not read(path).assumptions
    patch_file(path.with_suffix(".dat"), 0, b"\x11")
    assert has_assumption(read(path), "checksum does not match II:")
