"""Resting ECGs whose leads are stored in groups, and the device's own measurements."""

import re

import numpy as np
import pytest
from formats import writers
from formats.helpers import assert_close, has_assumption
from formats.writers import FS, build_dicom_group, load_counts, load_millivolts, write_dicom

import ectopy
from ectopy.core.standard_leads import read_standard_leads
from ectopy.formats import read


def build_single_lead_group(lead, samples, **fields):
    group = build_dicom_group(samples[:, lead], NumberOfWaveformChannels=1, **fields)
    group.ChannelDefinitionSequence = [group.ChannelDefinitionSequence[lead]]
    return group


def build_sequential_samples():
    """Return the first lead for 5 s, and then the second."""
    expected = load_millivolts()
    expected[5 * FS :, 0] = expected[: 5 * FS, 1] = np.nan
    return expected


def test_dicom_groups_are_positioned_by_time_offset(tmp_path):
    groups = [
        build_single_lead_group(0, load_counts(5), MultiplexGroupTimeOffset=0),
        build_single_lead_group(1, load_counts()[5 * FS :], MultiplexGroupTimeOffset=5000),
    ]
    recording = read(write_dicom(tmp_path, None, groups))
    assert_close(recording.read(), build_sequential_samples())
    assert has_assumption(recording, "II at 0 s; V5 at 5 s")


def test_dicom_groups_without_offsets_are_not_stacked(tmp_path):
    groups = [build_single_lead_group(lead, load_counts(2)) for lead in (0, 1)]
    recording = read(write_dicom(tmp_path, None, groups))
    assert recording.find_present_spans().tolist() == [[0, 2 * FS], [3 * FS, 5 * FS]]
    assert has_assumption(recording, "state no start times")


def test_dicom_derived_copy_is_ignored(tmp_path):
    derived = build_dicom_group(load_counts(20) // 2, WaveformOriginality="DERIVED")
    path = write_dicom(tmp_path, None, [derived, build_dicom_group(load_counts())])
    assert_close(read(path).read(), load_millivolts())


@pytest.mark.parametrize(
    "fields", [{"ChannelOffset": 0.1}, {"ChannelTimeSkew": 0.1}, {"ChannelSampleSkew": 36}]
)
def test_dicom_channel_is_shifted(tmp_path, fields):
    group = build_dicom_group(load_counts())
    group.ChannelDefinitionSequence[1].update(fields)
    samples = read(write_dicom(tmp_path, None, [group])).read()
    assert_close(samples[:, 1], np.r_[[np.nan] * 36, load_millivolts()[:, 1]])


@pytest.mark.parametrize(
    ("status", "is_calibrated", "is_missing"),
    [("OK", True, False), ("UNCALIBRATED", False, False), (["UNZEROED", "INVALID"], True, True)],
)
def test_dicom_channel_status_is_applied(tmp_path, status, is_calibrated, is_missing):
    group = build_dicom_group(load_counts())
    group.ChannelDefinitionSequence[1].ChannelStatus = status
    recording = read(write_dicom(tmp_path, None, [group]))
    assert recording.calibrated == is_calibrated
    assert np.isnan(recording.read()).all(axis=0).tolist() == [False, is_missing]
    assert has_assumption(recording, "device marks") == (status != "OK")


def test_aecg_sequence_sets_are_positioned_by_start(tmp_path):
    def build_set(lead, samples, start_s):
        text = writers.write_aecg(tmp_path, samples).read_text()
        time, *leads = re.findall(r"<component><sequence>.*?</sequence></component>", text)
        time = time.replace('head value="0"', f'head value="{start_s}"')
        return f"<component><sequenceSet>{time}{leads[lead]}</sequenceSet></component>"

    sets = build_set(0, load_counts(5), 0) + build_set(1, load_counts()[5 * FS :], 5)
    path = tmp_path / "rec.xml"
    path.write_text(f"<AnnotatedECG><component><series>{sets}</series></component></AnnotatedECG>")
    assert_close(read(path).read(), build_sequential_samples())


def test_muse_offsets_measurements_and_dropped_waveforms(tmp_path):
    samples = np.column_stack([load_counts(5)[:, 0], load_counts()[5 * FS :, 1]])
    path = writers.write_muse(tmp_path, samples)
    text = path.read_text().replace("<LeadID>V5", "<LeadTimeOffset>5000</LeadTimeOffset><LeadID>V5")
    extra = (
        "<Waveform><WaveformType>Rhythm</WaveformType></Waveform><RestingECGMeasurements>"
        "<PRInterval>150</PRInterval><QTCorrected>410</QTCorrected></RestingECGMeasurements>"
    )
    path.write_text(text.replace("</RestingECG>", f"{extra}</RestingECG>"))
    recording = read(path)
    assert_close(recording.read(), build_sequential_samples())
    assert recording.device_measurements == {"pr_ms": 150, "qtc_ms": 410}
    assert has_assumption(recording, "waveforms that were not read")


@pytest.mark.parametrize(
    ("name", "original", "present_fraction"),
    [
        ("4x3_rhythm.dcm", "dicom/mortara_12lead.dcm", 0.3125),
        ("two_simultaneous_groups.dcm", "dicom/mortara_12lead.dcm", 1),
        ("channel_offset.dcm", "dicom/mortara_12lead.dcm", 0.99),
        ("aecg_two_sequence_sets.xml", "hl7_aecg/hl7_example.xml", 1),
    ],
)
def test_case_matches_its_original(cases, samples, name, original, present_fraction):
    expected = read_standard_leads(read(samples / original))
    actual = read_standard_leads(read(cases / "files" / name))[: len(expected)]
    is_present = np.isfinite(actual)
    assert is_present.mean() == pytest.approx(present_fraction)
    assert_close(actual[is_present], expected[is_present])


def test_sequential_scp_keeps_its_heart_rate(cases):
    recording = read(cases / "files" / "sequential_2x6.scp")
    assert (len(recording.leads), recording.duration_s) == (12, 10)
    rr_s = np.diff(ectopy.analyze(recording).beats.time_s)
    assert 60 / np.median(rr_s) == pytest.approx(61, abs=2)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dicom/mortara_12lead.dcm", (161, 75, 368, 370, 52)),
        ("dicom/ge_simulator.dcm", (156, 86, 398, 459, 44)),
        ("ge_muse/muse_mac55.xml", (158, 78, 364, 364, 54)),
        ("hl7_aecg/hl7_example.xml", (148, 120, 420, 443, -61)),
        ("scp_ecg/gpl3_toolkit_example_huffman.scp", (148, 120, 420, 443, -61)),
        ("philips_sierra/demo_1_04_utf16.xml", (144, 84, 352, 417, 78)),
    ],
)
def test_device_measurements_are_read(samples, name, expected):
    measurements = read(samples / name).device_measurements
    keys = ("pr_ms", "qrs_ms", "qt_ms", "qtc_ms", "qrs_axis_deg")
    assert tuple(measurements[key] for key in keys) == expected
