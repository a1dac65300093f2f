import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy import EctopyError
from ectopy.formats.beat_rows import parse_beat_rows

VALUES = np.random.default_rng(0).random((6, 187)).round(4)
LABEL = [0, 1, 2, 3, 4, 0]


@given(
    separator=st.sampled_from([",", ";", "\t", " "]),
    decimal_comma=st.booleans(),
    header=st.sampled_from([None, "numbers", "names"]),
    title=st.booleans(),
    index=st.booleans(),
    label=st.sampled_from([None, "01234", "NSVFQ", "nsvfq"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_table_is_invariant_to_dialect(
    separator, decimal_comma, header, title, index, label, encoding, line_end
):
    mark = "," if decimal_comma and separator in ";\t" else "."
    rows = [[str(value).replace(".", mark) for value in row] for row in VALUES]
    rows = [
        [str(n)] * index + row + ([label[k]] if label else [])
        for n, (row, k) in enumerate(zip(rows, LABEL, strict=True))
    ]
    if header:
        rows.insert(
            0,
            [""] * index
            + [("x" if header == "names" else "") + str(n) for n in range(187 + bool(label))],
        )
    text = line_end.join(["Beats of 2027"] * title + [separator.join(row) for row in rows])
    table = parse_beat_rows(text.encode(encoding), 187)
    assert table.values == pytest.approx(VALUES)
    assert (table.label is None) if not label else (table.label.tolist() == LABEL)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda cells: cells[1:],
        lambda cells: ["x", *cells[1:]],
        lambda cells: ["nan", *cells[1:]],
        lambda cells: ["", *cells[1:]],
        lambda cells: [*cells[:-1], "7"],
    ],
)
@pytest.mark.parametrize("line", [1, 4])
def test_malformed_row_error_gives_line_number(corrupt, line):
    rows = [[*map(str, row), "0"] for row in VALUES]
    rows[line - 1] = corrupt(rows[line - 1])
    with pytest.raises(EctopyError, match=f"line {line} "):
        parse_beat_rows("\n".join(map(",".join, rows)).encode(), 187)


@given(st.binary(max_size=60) | st.text("01.,;\n -eNx", max_size=60).map(str.encode))
def test_arbitrary_bytes_raise_ectopy_error(content):
    with pytest.raises(EctopyError):
        parse_beat_rows(content, 187)
