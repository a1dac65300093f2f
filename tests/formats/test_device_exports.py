"""Text exports that are not one plain row per sample, and files of RR intervals."""

import json
from datetime import datetime

import numpy as np
import pytest
from formats.helpers import assert_close, format_rows, get_read_error, has_assumption, write_table
from formats.writers import FS, load_counts, load_millivolts

import ectopy
from ectopy import EctopyError, read
from ectopy.formats.rr_intervals import RrIntervalFileError, read_rr_intervals
from ectopy.formats.text import rows

ECG = load_millivolts(20)[:, :1]
PACKETS = ECG.reshape(-1, 24)
RR_MS = np.rint(
    980 + 40 * np.sin(np.arange(400) * 1.3) + np.random.default_rng(0).normal(0, 9, 400)
)


@pytest.mark.parametrize(
    ("name", "fs", "leads", "duration_s", "beat_count"),
    [
        ("biopac.txt", 200, ("ECG100C",), 20, 23),
        ("biopac_compressed.acq", 1000, ("EKG - ERS100C",), 61.9, 69),
        ("labchart_plain.txt", 200, ("ECG",), 20, 23),
        ("labchart_blocks.txt", 200, ("ECG",), 70, 23),
        ("shimmer_uncal.csv", 256, ("ECG_LL-RA", "ECG_Vx-RL"), 20, 23),
        ("one_line.txt", 100, ("ECG1",), 20, 23),
        ("kardia.atc", 300, ("I",), 20, 23),
        ("withings.csv", 300, ("I",), 20, 23),
        ("polar_recorder.jsonl", 130, ("ECG",), 20, 23),
    ],
)
def test_case_is_read(cases, name, fs, leads, duration_s, beat_count):
    recording = read(cases / "files" / name, fs=fs if name == "one_line.txt" else None)
    assert recording.fs == fs
    assert all(part in lead for part, lead in zip(leads, recording.leads, strict=True))
    assert recording.duration_s == pytest.approx(duration_s, abs=0.05)
    assert recording.calibrated == (name not in ("shimmer_uncal.csv", "one_line.txt"))
    assert not recording.calibrated or 0.3 < np.nanmax(np.abs(recording.read())) < 5
    assert len(ectopy.analyze(recording).beats.sample) == pytest.approx(beat_count, abs=1)


def format_labchart_block(clock, samples, interval="0.00277778"):
    header = [f"Interval=\t{interval} s", f"ExcelDateTime=\t4.38320e+04\t02/01/20 {clock}"]
    header += ["ChannelTitle=\tECG", "Range=\t10.000 V", "UnitName=\tmV"]
    return header + format_rows(np.arange(len(samples)) / FS, samples[:, 0], separator="\t")


@pytest.mark.parametrize("batch_size", [997, 1 << 20])
def test_labchart_blocks_keep_true_time(tmp_path, monkeypatch, batch_size):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", batch_size)
    lines = format_labchart_block("23:59:50.0", ECG[:720])
    lines[9] += "\t#1 baseline"
    lines += format_labchart_block("00:00:05.0", ECG[720:1440])
    recording = read(write_table(tmp_path, *lines))
    assert (recording.fs, recording.start) == (FS, datetime(2020, 1, 1, 23, 59, 50))
    assert recording.find_present_spans().tolist() == [[0, 720], [15 * FS, 17 * FS]]
    assert_close(recording.read(15 * FS), ECG[720:1440])
    path = write_table(tmp_path, *lines, *format_labchart_block("00:01:00.0", ECG[:99], "0.001"))
    assert "block 3 differs" in get_read_error(path)


def test_shimmer_header_rows_are_parsed(tmp_path):
    header = ["Shimmer\tShimmer", "Timestamp\tECG_LL-RA_24BIT", "CAL\tCAL", "mSecs\tmVolts"]
    samples = format_rows(np.arange(len(ECG)) * 4.0, ECG[:, 0], separator="\t")
    recording = read(write_table(tmp_path, *header, *samples))
    assert (recording.fs, recording.leads) == (250, ("ECG_LL-RA_24BIT",))
    assert_close(recording.read(), ECG)


@pytest.mark.parametrize("form", ["{}", "[{}]", "# fs=360\n{}\n"])
@pytest.mark.parametrize("separator", [",", ", ", ";", " ", "\t"])
def test_one_long_row_is_one_lead(tmp_path, form, separator):
    path = write_table(tmp_path, form.format(separator.join(format_rows(ECG[:, 0]))))
    assert_close(read(path, fs=FS).read(), ECG)


PACKET_FORMATS = {
    "columns": lambda time_s, values: f"{time_s},{str(values)[1:-1]}",
    "quoted": lambda time_s, values: f'{time_s},"{str(values)[1:-1]}"',
    "brackets": lambda time_s, values: f"{time_s},{values}",
    "semicolon": lambda time_s, values: f"{time_s};{str(values)[1:-1]}",
    "json": lambda time_s, values: json.dumps({"timestamp": time_s, "ecg": values, "rr": [800]}),
}


@pytest.mark.parametrize("kind", PACKET_FORMATS)
def test_packets_keep_true_time(tmp_path, kind):
    lines = [PACKET_FORMATS[kind](i * 24 / FS, packet.tolist()) for i, packet in enumerate(PACKETS)]
    del lines[100:110]
    expected = ECG.copy()
    expected[2400:2640] = np.nan
    recording = read(write_table(tmp_path, *lines))
    assert recording.fs == FS
    assert_close(recording.read(), expected)


def test_polar_recorder_ignores_other_sensors_and_a_truncated_line(tmp_path):
    samples = [
        {"voltage": int(count) * 5, "timeStamp": 6 * 10**17 + index * 10**9 // FS}
        for index, count in enumerate(load_counts(20)[:, 0])
    ]
    lines = [{"dataType": "ECG", "data": samples[i : i + 72]} for i in range(0, len(samples), 72)]
    lines.insert(3, {"dataType": "ACC", "data": [{"x": 1, "timeStamp": 5}]})
    recording = read(write_table(tmp_path, *map(json.dumps, lines), '{"dataType": "EC'))
    assert (recording.fs, recording.leads) == (FS, ("ECG",))
    assert_close(recording.read(), ECG)
    assert has_assumption(recording, "truncated")


@pytest.mark.parametrize("indent", [None, 1])
def test_json_document_is_read(tmp_path, indent):
    document = json.dumps({"name": "Jane Roe", "fs": FS, "ecg": ECG[:, 0].tolist()}, indent=indent)
    recording = read(write_table(tmp_path, document))
    assert recording.fs == FS
    assert_close(recording.read(), ECG)


@pytest.mark.parametrize(
    "lines",
    [
        format_rows(RR_MS.astype(int)),
        format_rows(RR_MS / 1000),
        [line.replace(".", ",") for line in format_rows(RR_MS / 1000)],
        [" ".join(format_rows(RR_MS))],
        ["RR", *format_rows(RR_MS)],
        format_rows(RR_MS.cumsum() / 1000, RR_MS / 1000, separator="\t"),
        [
            "time;HR (bpm);RR-interval [ms]",
            *format_rows(RR_MS.cumsum(), 6e4 // RR_MS, RR_MS, separator=";"),
        ],
    ],
    ids=["ms", "s", "decimal commas", "one row", "named", "with time", "with heart rate"],
)
def test_rr_file_is_recognized_and_read(tmp_path, lines):
    path = write_table(tmp_path, *lines)
    with pytest.raises(RrIntervalFileError, match="ectopy hrv"):
        read(path)
    np.testing.assert_array_equal(read_rr_intervals(path).rr_ms, RR_MS)


def test_ecg_counts_are_not_taken_for_rr_intervals(tmp_path):
    path = write_table(tmp_path, *format_rows(load_counts(30)[:, 0] + 1024))
    assert "stated nowhere" in get_read_error(path)


@pytest.mark.parametrize(
    ("lines", "unit", "message"),
    [
        (format_rows(RR_MS), "s", "outside 250 to 2500 ms"),
        (format_rows(RR_MS), "mV", "not a unit of time"),
        (format_rows(RR_MS - 980), None, "negative"),
        (["ecg,rr", *format_rows(RR_MS, RR_MS)], None, "not a table of RR intervals alone"),
    ],
)
def test_invalid_rr_file_is_rejected(tmp_path, lines, unit, message):
    with pytest.raises(EctopyError, match=message):
        read_rr_intervals(write_table(tmp_path, *lines), unit)


def test_json_nan_is_a_missing_sample(tmp_path):
    expected = ECG.copy()
    expected[50] = np.nan
    lines = [json.dumps({"fs": FS, "ecg": p.tolist()}) for p in expected.reshape(-1, 24)]
    assert_close(read(write_table(tmp_path, *lines)).read(), expected)


@pytest.mark.parametrize("has_time", [True, False])
@pytest.mark.parametrize("count", ["7200", "7.2E+03"])
def test_biopac_count_row_and_added_column_are_ignored(tmp_path, has_time, count):
    header = [
        "a.acq",
        "2.77778 msec/sample",
        "1 channels",
        "ECG100C",
        "mV",
        "min\t" * has_time + "CH1",
    ]
    columns = [np.arange(len(ECG)) / FS / 60] * has_time + [ECG[:, 0], ECG[::-1, 0]]
    lines = [*header, "\t" * has_time + count, *format_rows(*columns, separator="\t")]
    recording = read(write_table(tmp_path, *lines))
    assert recording.fs == FS
    assert_close(recording.read(), ECG)
