"""Text above a table reaches no output unless it is known column vocabulary."""

import re

import numpy as np
import pytest
from formats.helpers import assert_close, format_rows, get_read_error, write_table
from formats.writers import FS, load_millivolts
from hypothesis import given
from hypothesis import strategies as st

import ectopy
from ectopy.formats import read

MV = load_millivolts(4)
TIME = (np.arange(len(MV)) / FS).round(4)
KEYS = ["Name", "Nachname", "姓名", "Фамилия", "DOB", "Date of birth", "Patient ID", "MRN", "Room"]
VALUES = ["Jane Roe", "Mark Press", "ROE-0042", "02-MAY-1951", "1951-05-02", "19510502", "S017"]


def collect_output(recording):
    return repr([recording, recording.assumptions, recording.start, recording.device_measurements])


@given(
    key=st.sampled_from(KEYS) | st.text("qjkwzéя", min_size=3, max_size=9),
    value=st.sampled_from(VALUES),
    form=st.sampled_from(["{}{}{}", "# {0}: {2}", '"{}"{}"{}"', "{0}{1}{2}{1}Sex{1}F"]),
    separator=st.sampled_from(",;\t "),
    columns=st.sampled_from([(MV[:, 0],), (*MV.T,), (TIME, MV[:, 0]), (TIME, *MV.T)]),
)
def test_preamble_line_reaches_no_output(tmp_path_factory, key, value, form, separator, columns):
    line = form.format(key, separator, value)
    rows = format_rows(*columns, separator=separator)
    recording = read(write_table(tmp_path_factory.mktemp("t"), line, *rows), fs=FS)
    assert recording.leads == ("ECG1", "ECG2")[: len(columns) - (columns[0] is TIME)]
    assert_close(recording.read(), MV[:, : len(recording.leads)])
    assert value not in collect_output(recording)
    assert key not in collect_output(recording)


@pytest.mark.parametrize(
    ("header", "leads"),
    [
        ("time,ECG of Jane Roe,Roe", ("ECG",)),
        ("time,Roe,Jane", ("column 2", "column 3")),
        ("time,Roe_ECG_LL-RA,Roe_ECG_LA-RA", ("ECG LL-RA", "ECG LA-RA")),
        ("time,II,V5\nName,Jane,Roe", ("II", "V5")),
        ("time,Roe pleth,ECG 02-MAY-1951", ("ECG",)),
    ],
)
def test_header_keeps_only_known_words(tmp_path, header, leads):
    recording = read(write_table(tmp_path, header, *format_rows(TIME, *MV.T)))
    assert recording.leads == leads
    assert not re.search("Jane|Roe|1951", collect_output(recording))


@pytest.mark.parametrize("header", ["front,back", "front (mV),back (mV)"])
def test_unknown_name_is_selectable(tmp_path, header):
    recording = read(write_table(tmp_path, header, *format_rows(*MV.T)), fs=FS, leads=["back"])
    assert recording.leads == ("back",)
    assert_close(recording.read(), MV[:, 1:])


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("ECG technician,Jane Roe", {"leads": ["V9"]}),
        ("Roe pleth,Roe resp", {}),
        ("12-345-6789", {}),
    ],
)
def test_errors_quote_no_preamble(tmp_path, header, options):
    path = write_table(tmp_path, header, *format_rows(*MV.T))
    assert not re.search("Roe|6789", get_read_error(path, fs=FS, **options))


@pytest.mark.parametrize("name", ["birth_date", "comment_id", "last_name", "record_number"])
def test_privacy_case_reaches_no_result_file(cases, tmp_path, name):
    ectopy.save(ectopy.analyze(cases / "privacy" / f"{name}.csv"), tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    assert not any(re.search(rb"PRIVATE-|MAY-1951", path.read_bytes()) for path in files)
