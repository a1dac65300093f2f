import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy import EctopyError
from ectopy.formats.text.decoding import HEAD_BYTES, decode_text, open_text
from ectopy.formats.text.named_table import parse_named_table


@pytest.mark.parametrize("character", ["µ", "心", "🫀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(-3, 1))
def test_character_at_the_end_of_the_head_is_decoded(character, encoding, shift):
    length = HEAD_BYTES // (1 if encoding == "utf-8" else 2) + shift
    text = ("ecg (µV)\n" + "-0.125\n" * HEAD_BYTES)[: length - 1] + character * 3
    content = text.encode(encoding)
    assert open_text(io.BytesIO(content)).read() == text
    assert decode_text(content) == text


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Résultats, ward 3", ""]]),
)
def test_named_table_is_invariant_to_dialect(separator, encoding, line_end, title):
    rows = [["Time (s)", "Kind", "reason"], ["1.5", "af", '"a, b; µ"'], [""], ["2", "pause"]]
    content = line_end.join([*title, *map(separator.join, rows)]).encode(encoding)
    table = parse_named_table(content, {"time_s", "sample"}, {"kind"})
    assert table.get_columns() == {
        "time_s": ["1.5", "2"],
        "kind": ["af", "pause"],
        "reason": ["a, b; µ", ""],
    }
    assert table.line_numbers == [len(title) + 2, len(title) + 4]


def test_missing_header_is_rejected():
    with pytest.raises(EctopyError, match="no header row has the columns kind"):
        parse_named_table(b"1,2\n3,4\n", {"kind"})
