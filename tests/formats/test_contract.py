"""The contract that every reader fulfils."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from ecgs import synthesize_ecg
from formats import writers
from formats.helpers import assert_close, get_read_error, has_assumption
from formats.writers import FS, LEADS, WRITERS, load_counts, load_millivolts
from hypothesis import given, settings
from hypothesis import strategies as st

import ectopy
from ectopy.core.errors import EctopyError
from ectopy.formats import examples, read
from ectopy.formats.sample_buffer import SampleBuffer

SECONDS = 20
# These formats are identified by their suffix.
SUFFIX_WRITERS = (writers.write_acqknowledge, writers.write_eeglab, writers.write_brainvision)


@pytest.fixture(scope="module", params=WRITERS, ids=lambda write: write.__name__)
def written_file(request, tmp_path_factory):
    """Return a file, and the options that it needs."""
    write = request.param
    return write(tmp_path_factory.mktemp(write.__name__), load_counts(SECONDS)), WRITERS[write]


@pytest.fixture(scope="module")
def recording(written_file):
    path, options = written_file
    return read(path, **options)


@cache
def compute_expected_beats():
    return ectopy.analyze(ectopy.Recording(load_millivolts(SECONDS), FS, LEADS)).beats


def test_signal_round_trips(recording):
    assert (recording.fs, recording.leads) == (FS, LEADS)
    assert (recording.name, recording.calibrated) == ("rec", True)
    samples = recording.read()
    assert samples.dtype == np.float32
    assert samples.flags.f_contiguous
    assert_close(samples, load_millivolts(SECONDS))


def test_beats_are_identical(recording):
    beats = ectopy.analyze(recording).beats
    assert len(beats.sample) > 30
    np.testing.assert_array_equal(beats.sample, compute_expected_beats().sample)
    np.testing.assert_array_equal(beats.label, compute_expected_beats().label)


@settings(max_examples=10)
@given(start=st.integers(0, SECONDS * FS), length=st.integers(0, 2000))
def test_slice_matches_whole(recording, start, length):
    assert_close(
        recording.read(start, start + length), load_millivolts(SECONDS)[start : start + length]
    )


def test_concurrent_reads_are_consistent(recording):
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(
            lambda offset: recording.read(offset, offset + 97), range(0, SECONDS * FS, 97)
        )
    assert_close(np.concatenate(list(parts)), load_millivolts(SECONDS))


@pytest.mark.parametrize("write", [write for write in WRITERS if write not in SUFFIX_WRITERS])
def test_suffix_is_ignored(write, tmp_path):
    path, options = write(tmp_path, load_counts(2)), WRITERS[write]
    misnamed = tmp_path / "rec.dat"
    if not misnamed.exists():
        path.rename(misnamed)
    assert_close(read(misnamed, **options).read(), load_millivolts(2))


def test_leads_are_selected_case_insensitively(written_file):
    path, options = written_file
    if "leads" not in options:
        picked = read(path, leads=["v5", "lead ii"])
        assert picked.leads == ("V5", "II")
        assert_close(picked.read(), load_millivolts(SECONDS)[:, ::-1])
    assert ("ECG1 to ECG2" if options else "II, V5") in get_read_error(
        path, **options | {"leads": ["V9"]}
    )


def test_given_rate_and_unit_override_file(tmp_path):
    recording = read(writers.write_wfdb(tmp_path, load_counts()), fs=250, unit="uV")
    assert recording.fs == 250
    assert_close(recording.read() * 1000, load_millivolts())
    assert has_assumption(recording, "360 Hz, disagrees with the 250 Hz")
    assert has_assumption(recording, "mV, disagrees with the uV")


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"unit": "furlongs"}, "V, mV, uV"), ({"fs": 0}, "0 Hz"), ({"fs": float("nan")}, "nan Hz")],
)
@pytest.mark.parametrize("write", [writers.write_wfdb, writers.write_csv])
def test_invalid_option_is_rejected(tmp_path, write, options, cause):
    assert cause in get_read_error(write(tmp_path, load_counts()), **options)


def replace_file(path):
    path.with_name("new").write_bytes(path.read_bytes()[::-1])
    path.with_name("new").replace(path)


def overwrite_file(path):
    modified_ns = path.stat().st_mtime_ns
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(modified_ns + 10**9,) * 2)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    "change", [replace_file, overwrite_file, os.remove, lambda path: os.truncate(path, 100)]
)
def test_changed_file_gives_original_samples_or_error(tmp_path, write, change):
    path = write(tmp_path, load_counts(1))
    recording = read(path, **WRITERS[write])
    for file in list(tmp_path.iterdir()):
        change(file)
    try:
        assert_close(recording.read(), load_millivolts(1))
    except EctopyError as error:
        assert re.match(f"{re.escape(str(path))}: .* after it was opened", str(error))  # noqa: PT017


def test_file_changed_during_parsing_is_rejected(tmp_path, monkeypatch):
    path, append_rows = writers.write_csv(tmp_path, load_counts()), SampleBuffer.append_rows

    def append_and_change(buffer, samples):
        overwrite_file(path)
        append_rows(buffer, samples)

    monkeypatch.setattr(SampleBuffer, "append_rows", append_and_change)
    assert "modified or replaced after it was opened" in get_read_error(path)


@pytest.mark.parametrize(
    ("write", "module", "requirement"),
    [
        (writers.write_muse, "ecgdatakit", "'ecgdatakit>=2.0.3,<2.1'"),
        (writers.write_xlsx, "fastexcel", "fastexcel"),
        (writers.write_matlab, "scipy.io", "scipy"),
        (writers.write_hdf5, "h5py", "h5py"),
        (writers.write_acqknowledge, "bioread", "bioread"),
        (writers.write_fif, "mne.io", "mne"),
    ],
)
def test_missing_extra_gives_install_command(tmp_path, monkeypatch, write, module, requirement):
    path = write(tmp_path, load_counts(1))
    monkeypatch.setitem(sys.modules, module, None)
    assert get_read_error(path).endswith(f"extra `formats`. Run: pip install {requirement}")


def test_missing_demo_extra_gives_install_command(monkeypatch):
    monkeypatch.setattr(examples, "HOLTER_FILE", ("not-installed", "ecg.npz"))
    assert not examples.has_holter_excerpt()
    with pytest.raises(EctopyError, match=r"extra `demo`. Run: pip install sleepecg"):
        examples.load_holter_excerpt()


@pytest.mark.parametrize(("rate_factor", "is_reported"), [(1, False), (3, False), (8, True)])
def test_nonhuman_heart_rate_is_reported(tmp_path, rate_factor, is_reported):
    np.save(tmp_path / "a.npy", synthesize_ecg(np.arange(1, 60, 0.8)))
    recording = read(tmp_path / "a.npy", fs=250 * rate_factor)
    assert has_assumption(recording, "600 bpm, far faster than a human heart") == is_reported
    assert has_assumption(recording, "human heart") == is_reported


@pytest.mark.parametrize("frequency_hz", [4, 7, 50, 60])
def test_flutter_and_mains_are_not_reported_as_nonhuman(tmp_path, frequency_hz):
    np.save(tmp_path / "a.npy", np.sin(2 * np.pi * frequency_hz * np.arange(5000) / 500))
    assert not has_assumption(read(tmp_path / "a.npy", fs=500), "human heart")


def test_relative_path_survives_chdir(tmp_path, monkeypatch):
    writers.write_wfdb(tmp_path, load_counts())
    monkeypatch.chdir(tmp_path)
    recording = read("rec")
    monkeypatch.chdir(tmp_path.parent)
    assert_close(recording.read(), load_millivolts())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear colleague,\nthe recording follows by post.\n", "no table of samples"),
        (np.random.default_rng(0).bytes(5000), "not in a known ECG format"),
        (b"PK\x03\x04workbook", "cannot be unpacked"),
        (b"%PDF-1.7", "PDF"),
        (b"\x1f\x8b\x08", "cannot be unpacked"),
        (b"MATLAB 5.0 MAT-file", "MATLAB file is damaged"),
        (b'<?xml version="1.0"?><HealthData/>', "aECG"),
    ],
    ids=range(8),
)
def test_non_recording_error_names_cause(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in get_read_error(tmp_path / "file")


def test_missing_file_and_url_are_not_found(tmp_path):
    assert "not found" in get_read_error(tmp_path / "absent.edf")
    with pytest.raises(EctopyError, match="not found"):
        read(f"file://{writers.write_wfdb(tmp_path, load_counts())}")
