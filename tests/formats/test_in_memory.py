"""Data frames, MNE Raw objects, and files of named arrays."""

from datetime import UTC, datetime

import h5py
import mne
import numpy as np
import pandas as pd
import polars as pl
import pytest
from formats.helpers import assert_close, get_read_error, has_assumption, patch_file
from formats.writers import (
    FS,
    LEADS,
    build_frame,
    build_raw,
    load_counts,
    load_millivolts,
    write_hdf5,
)
from scipy.io import savemat

import ectopy
from ectopy import EctopyError, Recording, read

MV = load_millivolts()
TIME = np.arange(len(MV)) / FS
START = datetime(2024, 3, 31, 1, 59, 55)  # 5 s before daylight saving time in Berlin
INSTANTS = pd.Timestamp(START) + pd.to_timedelta(TIME, "s")
COLUMNS = dict(zip(LEADS, MV.T, strict=True))

SOURCES = {
    "polars": lambda: build_frame(load_counts()),
    "lazy": lambda: build_frame(load_counts()).lazy(),
    "pandas": lambda: pd.DataFrame({"t": TIME * 1000, **COLUMNS, "hr": 70, "note": "rest"}),
    "nullable": lambda: pd.DataFrame({"time": TIME, **COLUMNS}).convert_dtypes(),
    "float index": lambda: pd.DataFrame(COLUMNS, TIME),
    "timedelta index": lambda: pd.DataFrame(COLUMNS, pd.to_timedelta(TIME, "s")),
    "datetime index": lambda: pd.DataFrame(COLUMNS, INSTANTS),
    "time zone": lambda: pd.DataFrame(
        COLUMNS, pd.Timestamp(START, tz="Europe/Berlin") + pd.to_timedelta(TIME, "s")
    ),
    "text times": lambda: pd.DataFrame({"date": INSTANTS.strftime("%F %T.%f"), **COLUMNS}),
    "rate column": lambda: pl.DataFrame(
        {"ii_uV": MV[:, 0] * 1e3, "V5 (V)": MV[:, 1] / 1e3, "fs": FS}
    ),
    "raw": lambda: build_raw(load_counts()),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_source_gives_the_same_signal(kind):
    recording = read(SOURCES[kind]())
    assert (recording.fs, recording.leads, recording.calibrated) == (FS, LEADS, True)
    assert recording.start == (
        START if kind in ("datetime index", "time zone", "text times") else None
    )
    assert_close(recording.read(), MV)


@pytest.mark.parametrize("kind", ["polars", "pandas", "raw"])
def test_source_gives_the_same_beats(kind):
    expected = ectopy.analyze(Recording(MV, FS, LEADS)).beats
    beats = ectopy.analyze(SOURCES[kind]()).beats
    np.testing.assert_array_equal(beats.sample, expected.sample)
    np.testing.assert_array_equal(beats.label, expected.label)


@pytest.mark.parametrize("frame", [pd.DataFrame(MV), pl.DataFrame(MV), pd.Series(MV[:, 0])])
def test_frame_without_time_needs_a_rate(frame):
    with pytest.raises(EctopyError, match=r"stated nowhere.*ectopy.read\(data, fs="):
        read(frame)
    recording = read(frame, fs=FS)
    assert recording.leads == ("ECG1", "ECG2")[: len(recording.leads)]
    assert_close(recording.read(), MV[:, : len(recording.leads)])


def test_filtered_frame_keeps_true_time():
    frame = pd.DataFrame(COLUMNS).drop(range(900, 1300))
    assert read(frame, fs=FS).find_present_spans().tolist() == [[0, 900], [1300, len(MV)]]


def test_recording_does_not_take_a_time_column_for_a_lead():
    recording = Recording(pd.DataFrame({"time": TIME, **COLUMNS}), FS)
    assert recording.leads == LEADS
    assert_close(recording.read(), MV)
    assert Recording(pd.DataFrame(COLUMNS), FS, ["I", "II"]).leads == ("I", "II")


def test_long_format_frame_is_rejected():
    with pytest.raises(EctopyError, match="a column of its own"):
        read(build_frame(load_counts()).unpivot(index="time (s)"))


def test_raw_keeps_start_and_marks_skips_and_joins():
    raw = build_raw(load_counts()).set_meas_date(START.replace(tzinfo=UTC)).crop(1)
    raw.set_annotations(
        mne.Annotations([2, 5, 7], [1, 0, 1], ["BAD_ACQ_SKIP", "boundary", "BAD_eye"])
    )
    recording = read(raw)
    raw.crop(0, 1)
    assert recording.start == START.replace(second=56)
    assert recording.find_present_spans().tolist() == [[0, 720], [1080, 1755], [1845, 9 * FS]]
    assert_close(recording.read(1845), MV[FS + 1845 :])


def test_raw_channel_type_selects_the_ecg():
    raw = build_raw(load_counts()).rename_channels({"II": "EXG1", "V5": "EXG2", "Cz": "X"})
    assert read(raw).leads == ("EXG1", "EXG2")
    with pytest.raises(EctopyError, match="no ECG channel among X"):
        read(raw.pick("eeg"))


def test_raw_built_from_millivolts_is_not_scaled():
    recording = read(build_raw(load_counts() * 1000.0))
    assert_close(recording.read(), MV)
    assert has_assumption(recording, "fits only mV")


@pytest.mark.parametrize(
    "variables",
    [
        {"II": MV[:, 0], "V5": MV[:, 1], "time": TIME, "resp": MV[:, 0], "peaks": np.arange(200)},
        {"ecg": MV.T, "t": TIME, "ch_names": LEADS, "other": np.ones((4000, 3))},
        {
            "data": MV * 1e3,
            "isi": 1000 / FS,
            "isi_units": "ms",
            "labels": LEADS,
            "units": ["uV"] * 2,
        },
    ],
    ids=["vectors", "transposed", "biopac"],
)
@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_named_arrays_give_the_same_signal(tmp_path, variables, suffix):
    path = tmp_path / f"a.{suffix}"
    savemat(path, variables) if suffix == "mat" else np.savez(path, **variables)
    recording = read(path)
    assert (recording.fs, recording.leads) == (FS, LEADS)
    assert_close(recording.read(), MV)


def test_matlab_4_file_needs_a_rate(tmp_path):
    savemat(tmp_path / "a.mat", {"val": load_counts().T}, format="4")
    assert "--fs" in get_read_error(tmp_path / "a.mat")
    assert_close(read(tmp_path / "a.mat", fs=FS).read(), load_counts())


def test_matlab_73_text_is_decoded(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["data"], file["Fs"] = MV.T, [[FS]]
        file["labels"] = np.array([list(map(ord, name)) for name in LEADS], np.uint16).T
        file["labels"].attrs["MATLAB_class"] = np.bytes_("char")
    recording = read(tmp_path / "a.mat")
    assert (recording.fs, recording.leads) == (FS, LEADS)
    assert_close(recording.read(5), MV[5:])


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("orient", [np.asarray, np.transpose, np.atleast_3d])
@pytest.mark.parametrize("dtype", [">i2", "<f8"])
def test_hdf5_is_read_in_any_layout(tmp_path, compression, orient, dtype):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("ecg", dtype=dtype, data=orient(load_counts()), compression=compression)
        file.create_dataset("time", data=TIME, compression=compression)
    recording = read(tmp_path / "a.h5")
    assert recording.fs == FS
    assert_close(recording.read(7), load_counts()[7:])


def test_several_recordings_are_not_merged(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["first/ecg"], file["second/ecg"] = MV.T
        file["first/fs"], file["second/fs"] = 250, FS
    assert "several recordings: first/ecg, second/ecg" in get_read_error(tmp_path / "a.h5")
    recording = read(tmp_path / "a.h5", leads=["second/ecg"])
    assert recording.fs == FS
    assert_close(recording.read(), MV[:, 1:])


def test_hdf5_external_storage_is_rejected(tmp_path):
    (tmp_path / "other").write_bytes(MV.tobytes())
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("ecg", MV.shape, "f8", external=str(tmp_path / "other"))
    assert "other files" in get_read_error(tmp_path / "a.h5", fs=FS)


def test_oversized_hdf5_dataset_is_rejected_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("ecg", (10**10,), "f8", chunks=True)
    assert "over the limit" in get_read_error(tmp_path / "a.h5", fs=FS)


def test_npz_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", ecg=MV, fs=np.array([{"pickled": FS}]))
    assert "--fs" in get_read_error(tmp_path / "a.npz")


def test_compressed_matlab_file_with_other_variables_is_read(tmp_path):
    others = {"z": 1j, "cells": np.array(["a", [1, 2]], object), "none": [], "text": ""}
    savemat(tmp_path / "a.mat", {"ecg": MV, "fs": FS, **others}, do_compression=True)
    assert_close(read(tmp_path / "a.mat").read(), MV)


@pytest.mark.parametrize(("offset", "byte"), [(145, b"\x08"), (176, b"\x0e"), (176, b"\x63")])
def test_damaged_matlab_element_does_not_crash_the_process(tmp_path, offset, byte):
    savemat(tmp_path / "a.mat", {"ecg": MV, "fs": FS})
    patch_file(tmp_path / "a.mat", offset, byte)
    assert "damaged" in get_read_error(tmp_path / "a.mat")


def test_damaged_hdf5_heap_does_not_hang(tmp_path):
    path = write_hdf5(tmp_path, load_counts(1))
    patch_file(path, path.read_bytes().index(b"GCOL") + 16, bytes(16))
    assert "damaged" in get_read_error(path)
