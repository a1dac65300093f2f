"""ISHNE, .npy, DICOM and the carts' XML."""

import struct
from datetime import datetime

import numpy as np
import pydicom
import pytest
from formats import writers
from formats.helpers import assert_close, get_read_error, has_assumption, patch_file, truncate_file
from formats.writers import (
    FS,
    build_dicom_group,
    load_counts,
    load_millivolts,
    write_dicom,
    write_ishne,
)

from ectopy.formats import read, vendor_formats


def test_truncated_ishne_yields_stored_samples(tmp_path):
    path = write_ishne(tmp_path, load_counts(), codes=(2, 3))
    patch_file(path, 14, struct.pack("<i", 2**31 - 1))
    truncate_file(path, -3)
    recording = read(path)
    assert (recording.leads, recording.start) == (("X", "Y"), datetime(2024, 1, 31, 13, 14, 15))
    assert_close(recording.read(), load_millivolts()[:-1])
    assert has_assumption(recording, "truncated")


def test_ishne_lead_faults_are_missing_samples(tmp_path):
    samples = load_counts().copy()
    samples[5:9, 1] = -32768
    recording = read(write_ishne(tmp_path, samples, codes=(0, 1)))
    assert recording.leads == ("ECG1", "ECG2")
    assert_close(recording.read(), np.where(samples == -32768, np.nan, load_millivolts()))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("orient", [np.asarray, np.transpose])
@pytest.mark.parametrize("dtype", [">i2", "<f4"])
def test_npy_is_read_in_any_layout(tmp_path, order, orient, dtype):
    path = tmp_path / "a.npy"
    np.save(path, orient(load_counts()).astype(dtype, order=order))
    assert "--fs" in get_read_error(path)
    recording = read(path, fs=FS)
    assert not recording.calibrated
    assert_close(recording.read(7), load_counts()[7:])
    truncate_file(path, -8)
    shortened = read(path, fs=FS)
    assert has_assumption(shortened, "truncated")
    assert_close(shortened.read(0, 3590), load_counts()[:3590])


def test_npy_time_column_is_excluded(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([np.arange(3600) / FS, load_millivolts()]))
    assert_close(read(tmp_path / "a.npy", fs=FS).read(), load_millivolts())


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((400, 187)), "ectopy predict"),
        (np.zeros((5, 1000, 12)), "shape (5, 1000, 12)"),
        (np.array([{"pickled": 1}] * 99), "object"),
        (np.zeros(0), "no samples"),
    ],
)
def test_npy_without_recording_is_rejected(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in get_read_error(tmp_path / "a.npy", fs=FS)


def test_dicom_median_beat_is_ignored(tmp_path):
    groups = [build_dicom_group(load_counts(20), "MEDIAN BEAT"), build_dicom_group(load_counts())]
    assert_close(read(write_dicom(tmp_path, None, groups)).read(), load_millivolts())
    assert "no rhythm waveform" in get_read_error(write_dicom(tmp_path, None, groups[:1]))


def test_dicom_scaling_matches_pydicom(tmp_path):
    group = build_dicom_group(load_counts())
    group.ChannelDefinitionSequence[1].ChannelBaseline = 120
    group.ChannelDefinitionSequence[1].ChannelSensitivityCorrectionFactor = 1.25
    path = write_dicom(tmp_path, None, [group])
    assert_close(read(path).read(), pydicom.dcmread(path).waveform_array(0) / 1000)


def test_dicom_padding_is_missing(tmp_path):
    samples = load_counts().copy()
    samples[:9] = -9999
    group = build_dicom_group(samples, WaveformPaddingValue=struct.pack("<h", -9999))
    assert_close(
        read(write_dicom(tmp_path, None, [group])).read(),
        np.where(samples == -9999, np.nan, load_millivolts()),
    )


def test_truncated_dicom_yields_stored_samples(tmp_path):
    path = write_dicom(tmp_path, load_counts())
    truncate_file(path, -4 * FS - 1)
    recording = read(path)
    assert_close(recording.read(), load_millivolts(9)[:-1])
    assert has_assumption(recording, "truncated")


def test_deflated_dicom_is_rejected(tmp_path):
    path = write_dicom(tmp_path, load_counts(), syntax=pydicom.uid.DeflatedExplicitVRLittleEndian)
    assert "deflated" in get_read_error(path)


def test_aecg_keeps_fractional_rate(tmp_path):
    assert read(writers.write_aecg(tmp_path, load_counts(), fs=512.508)).fs == 512.508


@pytest.mark.parametrize("root", ["RestingECG", "AnnotatedECG", "restingecgdata"])
@pytest.mark.parametrize("entity", ['"expanded"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_not_expanded(tmp_path, root, entity):
    (tmp_path / "secret.txt").write_text("hidden")
    (tmp_path / "a.xml").write_text(f"<!DOCTYPE {root} [<!ENTITY e {entity}>]><{root}>&e;</{root}>")
    assert "XML entities" in get_read_error(tmp_path / "a.xml")


def test_truncated_or_oversized_xml_is_rejected(tmp_path):
    path = writers.write_muse(tmp_path, load_counts())
    truncate_file(path, 5000)
    assert "truncated" in get_read_error(path)
    with path.open("r+b") as file:
        file.truncate(vendor_formats.MAX_BYTES + 1)
    assert "limit of 64 MB" in get_read_error(path)
