import numpy as np
import pytest
import wfdb
from hypothesis import example, given
from hypothesis import strategies as st

from ectopy.core.errors import EctopyError
from ectopy.formats.annotations import SYMBOLS, Annotations, read_annotations, write_annotations

ANNOTATION = st.tuples(
    st.integers(0, 1100) | st.integers(0, 2**33),
    st.sampled_from([symbol for symbol in SYMBOLS.tolist() if symbol != " "]),
    st.just("") | st.text("(AFIBN é", max_size=255),
    st.just(0) | st.integers(-128, 127),
)
RATE = st.none() | st.sampled_from([360.0, 130.165]) | st.floats(50, 20_000)


def convert_to_lists(annotations):
    return [np.asarray(column).tolist() for column in annotations]


def list_our_fields(annotations):
    return convert_to_lists(
        [annotations.sample, annotations.symbol, annotations.note, annotations.subtype]
    )


def list_wfdb_fields(annotations):
    notes = [note.rstrip("\0") for note in annotations.aux_note]
    return convert_to_lists([annotations.sample, annotations.symbol, notes, annotations.subtype])


@given(st.lists(ANNOTATION, max_size=12), RATE)
@example([], 360.0)
@example([], None)
@example(
    [(1023, "N", "", 0), (1024, "/", "", 0), (2**31 - 1, "V", "", 0), (2**31, "~", "", -1)], 2e3
)
def test_written_annotations_round_trip_and_match_wfdb(tmp_path_factory, rows, fs):
    step, symbol, note, subtype = zip(*rows, strict=True) if rows else [[]] * 4
    written = Annotations(np.cumsum(step), symbol, note, subtype, fs)
    path = tmp_path_factory.mktemp("marks") / "record.ect"
    write_annotations(path, written)
    by_wfdb, by_us = wfdb.read_annotations(path), read_annotations(path)
    assert list_wfdb_fields(by_wfdb) == list_our_fields(by_us) == list_our_fields(written)
    assert by_wfdb.fs == by_us.fs == fs


def test_channel_and_number_fields_are_skipped(tmp_path):
    sample, symbol = np.array([3, 9, 70_000]), ["N", "+", "V"]
    extras = {"chan": np.array([0, 1, 1]), "num": np.array([2, 2, 5]), "fs": 128}
    wfdb.wrann("r", "atr", sample, symbol, aux_note=["", "(VT", ""], write_dir=tmp_path, **extras)
    annotations = read_annotations(tmp_path / "r.atr")
    assert list_our_fields(annotations) == [[3, 9, 70_000], symbol, ["", "(VT", ""], [0, 0, 0]]
    assert annotations.fs == 128


@pytest.mark.parametrize("name", ["mitdb/207", "svdb/800", "cudb/cu02"])
def test_database_files_match_wfdb(database, name):
    directory, record = name.split("/")
    path = database(directory) / f"{record}.atr"
    assert list_our_fields(read_annotations(path)) == list_wfdb_fields(wfdb.read_annotations(path))


def test_annotations_are_sorted_by_sample():
    assert list_our_fields(Annotations([9, 2], ["V", "N"])) == [
        [2, 9],
        ["N", "V"],
        ["", ""],
        [0, 0],
    ]


@pytest.mark.parametrize(
    "content", [b"", b"\x05\x04\x05\x04", b"\x05\x04\x00", b"100 2 360 650000\r\n", b"\0\0\x05\x04"]
)
def test_truncated_or_foreign_file_is_rejected(tmp_path, content):
    (tmp_path / "100.atr").write_bytes(content)
    with pytest.raises(EctopyError, match=r"100\.atr: not a complete WFDB annotation file"):
        read_annotations(tmp_path / "100.atr")


@pytest.mark.parametrize(
    ("annotations", "problem"),
    [
        (Annotations([1], ["Z"]), "no symbol 'Z'"),
        (Annotations([-1], ["N"]), "before the first sample"),
        (Annotations([1], ["N"], ["x" * 256]), "at most 255"),
    ],
)
def test_unrepresentable_annotations_are_not_written(tmp_path, annotations, problem):
    with pytest.raises(ValueError, match=problem):
        write_annotations(tmp_path / "r.ect", annotations)
    assert not list(tmp_path.iterdir())
