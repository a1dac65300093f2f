"""The ways in which people and devices save a table of samples."""

import json
import os
from datetime import datetime

import numpy as np
import pytest
from formats.helpers import assert_close, format_rows, get_read_error, has_assumption, write_table
from formats.writers import FS, LEADS, load_counts, load_millivolts
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy.formats import read, sample_buffer
from ectopy.formats.text import rows

MV = load_millivolts(4)
INDEX = np.arange(len(MV))
TIME = (INDEX / FS).round(4)
MICROVOLTS = (MV[:, 0] * 1000 + np.random.default_rng(0).random(len(MV))).round(3)


@settings(max_examples=60)
@given(
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", " ,"]),
    encoding=st.sampled_from(
        ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "mac_roman", "utf-32"]
    ),
    end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    cell=st.sampled_from(["{}", '"{}"', " {}"]),
    title=st.sampled_from([[], ["Holter export, ward 3", ""], ["# Low pass: 150 Hz", "2024"]]),
    units=st.sampled_from(["brackets", "row", "suffix"]),
    case=st.sampled_from([str, str.lower]),
    footer=st.sampled_from([[], ["", ""], ["End of data"]]),
    index=st.booleans(),
    trailing=st.booleans(),
)
def test_table_is_invariant_to_dialect(
    tmp_path_factory, dialect, encoding, end, cell, title, units, case, footer, index, trailing
):
    separator, decimal = dialect
    names, symbols = [case(name) for name in ("Time", *LEADS)], ["s", "µV", "mV"]
    header = {
        "brackets": [[f"{name} ({unit})" for name, unit in zip(names, symbols, strict=True)]],
        "suffix": [[f"{name}_{unit}" for name, unit in zip(names, symbols, strict=True)]],
        "row": [names, symbols],
    }[units]
    values = np.column_stack([TIME, (MV[:, 0] * 1000).round(), MV[:, 1]]).tolist()
    table = header + [[str(value).replace(".", decimal) for value in row] for row in values]
    if index:
        labels = ["n", "-"][: len(header)] + INDEX.tolist()
        table = [[label, *row] for label, row in zip(labels, table, strict=True)]
    text = [separator.join(map(cell.format, row)) + separator * trailing for row in table]
    text.insert(700, "")
    path = write_table(
        tmp_path_factory.mktemp("t"), *title, *text, *footer, encoding=encoding, end=end
    )
    recording = read(path)
    assert (recording.fs, recording.leads, recording.calibrated) == (FS, LEADS, True)
    assert_close(recording.read(), MV)


NON_WAVEFORM_COLUMNS = {
    "index": INDEX + 1,
    "time": TIME,
    "wrapping counter": INDEX % 16,
    "marker": (INDEX % 200 == 0) * 1,
    "numbered marks": (INDEX % 100 == 0) * INDEX,
    "stepped heart rate": 70 + (INDEX // 220 * 7) % 11,
    "smooth heart rate": (70 + 5 * np.sin(TIME * 2)).round(3),
    "sparse intervals": np.where(INDEX % 230 == 0, (800 + INDEX % 57).astype(str), ""),
    "constant": INDEX * 0 + 3,
    "labels": np.where(INDEX % 50, "N", "V"),
}


@pytest.mark.parametrize("kind", NON_WAVEFORM_COLUMNS)
@pytest.mark.parametrize("header", [[], ["a,b,c"]])
@pytest.mark.parametrize("column_index", [0, 2])
def test_unnamed_non_waveform_column_is_excluded(tmp_path, kind, header, column_index):
    columns = list(MV.T)
    columns.insert(column_index, NON_WAVEFORM_COLUMNS[kind])
    assert_close(read(write_table(tmp_path, *header, *format_rows(*columns)), fs=FS).read(), MV)


@pytest.mark.parametrize("name", ["ECG_Rate", "HR (bpm)", "ecg quality", "x", "Resp", "RR [ms]"])
def test_column_named_as_other_signal_is_excluded(tmp_path, name):
    recording = read(write_table(tmp_path, f"{name},ECG_Raw", *format_rows(*MV.T)), fs=FS)
    assert_close(recording.read(), MV[:, 1:])


@pytest.mark.parametrize(
    ("header", "before", "separator"),
    [
        (",0,1", [INDEX], ","),  # pandas
        ("0,1", [], ","),
        ("# II V5", [], " "),  # numpy
        ('"II" "V5"', [INDEX + 1], " "),  # R
        ("V1,V2,V3", [TIME], ","),
        ("i,II,V5", [INDEX], ","),
        ("#,II,V5", [INDEX], ","),
        ("Lead II,Lead V5", [], ","),
        ("sep=;\nII;V5", [], ";"),
        ("II,V5\n-,-", [], ","),
    ],
)
def test_common_header_styles_are_parsed(tmp_path, header, before, separator):
    path = write_table(tmp_path, header, *format_rows(*before, *MV.T, separator=separator))
    assert_close(read(path, fs=FS).read(), MV)


def test_leads_option_names_or_selects_unnamed_columns(tmp_path):
    path = write_table(tmp_path, *format_rows(TIME, *MV.T))
    assert read(path).leads == ("ECG1", "ECG2")
    assert read(path, leads=["avr", "v1"]).leads == ("aVR", "V1")
    assert_close(read(path, leads=["ecg2"]).read(), MV[:, 1:])
    assert "1 names for 2" in get_read_error(path, leads=["II"])


@pytest.mark.parametrize("values", [MICROVOLTS, MV[:, 0], (MV[:, 0] + 1.65).round(3)])
@pytest.mark.parametrize("header", [[], ["ECG"]])
def test_single_column_with_decimal_commas_is_not_split(tmp_path, values, header):
    path = write_table(tmp_path, *header, *(line.replace(".", ",") for line in format_rows(values)))
    assert_close(read(path, fs=FS, unit="mV").read(), values[:, None], atol=1e-3)


def test_two_integer_columns_are_not_joined(tmp_path):
    recording = read(write_table(tmp_path, *format_rows(*(load_counts(4) + 1024).T)), fs=FS)
    assert_close(recording.read(), load_counts(4) + 1024)
    assert not recording.calibrated


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            ["time,ecg", *(s.replace(".", ",") for s in format_rows(TIME, MV[:, 0]))],
            "decimal marks",
        ),
        (
            [f"0,{count + 500}" for count in load_counts(4)[:, 0].tolist()],
            "two columns or one number",
        ),
        (
            ["n;ecg", *(f"{n};{c + 1000:,}" for n, c in enumerate(load_counts(4)[:, 0].tolist()))],
            "thousands",
        ),
        (
            ["ecg", *format_rows(MV[:900, 0]), "(0.25)", *format_rows(MV[:, 0])],
            "line 902 has a value of the form",
        ),
        (["II,V5", *format_rows(*load_millivolts(30).T), "1,2,3", "1,2"], "line 10,802 has more"),
        (format_rows(*np.random.default_rng(0).random((188, 40))), "ectopy predict"),
        (format_rows(*MV), "one row per sample"),
        (["hr,rr", *format_rows(*load_counts(4).T)], "no ECG channel among hr, rr"),
        (["time,ecg"], "no table of samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_table_error_names_cause(tmp_path, text, cause):
    assert cause in get_read_error(write_table(tmp_path, *text), fs=FS)


@pytest.mark.parametrize("missing_value", ["", "NaN", "n/a", "#DIV/0!", "inf", "-"])
def test_missing_value_becomes_nan(tmp_path, missing_value):
    text, expected = format_rows(*MV.T), MV.copy()
    for row in (0, 500):
        text[row], expected[row, 0] = f"{missing_value},{MV[row, 1]}", np.nan
    assert_close(read(write_table(tmp_path, "II,V5", *text), fs=FS).read(), expected)


def test_totals_and_repeated_headers_are_skipped(tmp_path):
    text = format_rows(TIME, *MV.T)
    text.insert(600, "time,II,V5")
    assert_close(read(write_table(tmp_path, "time,II,V5", *text, "Total,99,99")).read(), MV)
    assert_close(read(write_table(tmp_path, "time,II,V5", *text, ",99,99")).read(), MV)


@pytest.mark.parametrize("empty_row", ["", '""', "!"])
def test_empty_row_run_is_gap_across_batches(tmp_path, monkeypatch, empty_row):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 2111)
    monkeypatch.setattr(sample_buffer, "MAX_MEMORY_BYTES", 1000)
    values = load_millivolts(30)[:, :1]
    text = format_rows(values[:, 0])
    text[900:1300], values[900:1300] = [empty_row] * 400, np.nan
    assert_close(read(write_table(tmp_path, "ecg", *text, "", "", "", ""), fs=FS).read(), values)


def test_oversized_table_is_rejected_after_first_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 2111)
    path = write_table(tmp_path, "ecg", *format_rows(load_millivolts(60)[:, 0]))
    os.truncate(path, 100 << 30)
    assert "over the limit of 45" in get_read_error(path, fs=FS)


@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (MV, "mV"),
        (MV * 1000.1, "µV"),
        (MV / 1000, "V"),
        (MV * 1000, None),  # whole numbers may be counts
        (MV * 50.1, None),
        (MV + 3, None),
        (MV / MV.std(axis=0), None),
        (MV / np.abs(MV).max(), None),
    ],
)
def test_unit_is_inferred_only_when_unambiguous(tmp_path, values, unit):
    recording = read(write_table(tmp_path, "II,V5", *format_rows(*values.round(9).T)), fs=FS)
    assert recording.calibrated == bool(unit)
    assert has_assumption(recording, f"fits only {unit}" if unit else "uncalibrated")
    assert_close(recording.read(), MV if unit else values, atol=1e-3)


@pytest.mark.parametrize(
    ("keys", "rate", "unit", "decimal"),
    [
        ("Name|Recorded Date|Device|Sample Rate|Lead|Unit", "512.508 hertz", "µV", "."),
        ("Nom|Date|Appareil|Fréquence d'échantillonnage|Dérivation|Unité", "512,508 Hz", "µV", ","),
        ("Imię|Data|Urządzenie|Częstotliwość|Kanał|Jednostka", '"512,508 herca"', "µV", ","),
        ("姓名|记录日期|设备|采样率|导联|单位", "512.508赫兹", "µV", "."),
    ],
)
def test_apple_watch_is_read_in_any_language(tmp_path, keys, rate, unit, decimal):
    values = ["Some Body", "2021-03-04 05:06:07 +0100", '"Watch6,2"', rate, "I", unit]
    header = [f"{key},{value}" for key, value in zip(keys.split("|"), values, strict=True)]
    header.insert(1, "Born,1970-01-01")
    text = (line.replace(".", decimal) for line in format_rows(MICROVOLTS))
    recording = read(write_table(tmp_path, *header, "", *text))
    assert (recording.fs, recording.leads) == (512.508, ("I",))
    assert recording.start == datetime(2021, 3, 4, 5, 6, 7)
    assert_close(recording.read()[:, 0], MICROVOLTS / 1000)


def test_samsung_health_monitor_is_read(tmp_path):
    header = ["Name,Some Body", "Created time,2021-03-04 05:06:07", "Average heart rate,71"]
    header += ["Sampling rate,500.000 Hz", "", "Lead,Lead I", "Unit,mV", ""]
    recording = read(
        write_table(tmp_path, *header, *format_rows(MV[:, 0]), ",", encoding="utf-8-sig")
    )
    assert (recording.fs, recording.leads, recording.assumptions) == (500, ("I",), ())
    assert_close(recording.read(), MV[:, :1])


def test_polar_sensor_logger_uses_sensor_clock(tmp_path):
    header = "Phone timestamp;sensor timestamp [ns];timestamp [ms];ecg [uV]"
    phone = [f"2021-03-04T05:06:{n // 73 * 0.56 + 7:06.3f}" for n in INDEX]
    sensor = 599_616_000_000_000_000 + INDEX * 7_682_560
    text = format_rows(phone, sensor, INDEX * 7.68256, load_counts(4)[:, 0] * 5, separator=";")
    recording = read(write_table(tmp_path, header, *text))
    assert recording.fs == pytest.approx(130.165, abs=1e-3)
    assert recording.start == datetime(2021, 3, 4, 5, 6, 7)
    assert_close(recording.read(), MV[:, :1])


def test_opensignals_sensors_name_columns(tmp_path):
    device = {"column": ["nSeq", "DI", "A1", "A2"], "label": ["A1", "A2"], "sensor": ["EMG", "ECG"]}
    header = [
        "# OpenSignals Text File Format",
        "# " + json.dumps({"id": device | {"sampling rate": 100}}),
    ]
    text = format_rows(
        INDEX % 16, INDEX * 0, *(load_counts(4) + 512).T, [""] * len(MV), separator="\t"
    )
    recording = read(write_table(tmp_path, *header, "# EndOfHeader", *text))
    assert (recording.fs, recording.leads, recording.calibrated) == (100, ("ECG",), False)
    assert_close(recording.read(), load_counts(4)[:, 1:] + 512)


@pytest.mark.parametrize(
    "line",
    ["# Sampling Rate (Hz):= 250.00", "fs=250", "Sample rate: 0.25 kHz", "Sampling interval: 4 ms"],
)
def test_preamble_rate_is_parsed(tmp_path, line):
    assert (
        read(write_table(tmp_path, "Notch filter: 50 Hz", line, *format_rows(MV[:, 0]))).fs == 250
    )


def test_filter_frequency_is_not_sampling_rate(tmp_path):
    assert "--fs" in get_read_error(
        write_table(tmp_path, "Low pass,150 Hz", "Mains frequency: 60", *format_rows(MV[:, 0]))
    )


@pytest.mark.parametrize("title", ["Jane Roe", "ECG of Jane Roe", "Name,Roe", "Patient: Roe"])
@pytest.mark.parametrize("width", [1, 2])
def test_title_reaches_no_output(tmp_path, title, width):
    recording = read(write_table(tmp_path, title, *format_rows(*MV.T[:width])), fs=FS)
    assert_close(recording.read(), MV[:, :width])
    assert "Roe" not in str([recording.leads, recording.assumptions])


def test_lead_name_is_printable_and_short(tmp_path):
    path = write_table(tmp_path, f"\x1b[31mECG\x07,ECG {'long ' * 40}", *format_rows(*MV.T))
    assert all(lead.isprintable() and len(lead) < 50 for lead in read(path, fs=FS).leads)


@pytest.mark.parametrize("leads", [("I", "II"), ("ch1", "ch2"), (1, 2)])
def test_long_format_is_rejected(tmp_path, leads):
    rows = [f"{n / 360:.4f},{lead},{np.sin(n):.3f}" for n in range(900) for lead in leads]
    (tmp_path / "long.csv").write_text("\n".join(["time,lead,value", *rows]))
    assert "a column of its own" in get_read_error(tmp_path / "long.csv")
