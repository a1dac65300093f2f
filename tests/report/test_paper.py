import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.analyses import parse_html, parse_strokes_mm

from ectopy.report.paper import draw_paper, draw_trace


def test_canvas_unit_is_one_millimetre():
    sheet = parse_html(draw_paper(100, 30, title="<b>"))
    size = [sheet.get(name) for name in ("width", "height", "viewbox", "aria-label")]
    assert size == ["100mm", "30mm", "0 0 100 30", "<b>"]


@given(
    st.floats(50, 20_000), st.floats(0.05, 0.95), st.floats(-3, 3).filter(lambda mv: abs(mv) > 0.1)
)
def test_single_sample_spike_is_at_true_scale(fs, at_s, mv):
    signal = np.zeros(round(fs))
    signal[round(at_s * fs)] = mv
    [points] = parse_strokes_mm(parse_html(draw_trace(signal, fs, 5, 40)))
    peak = points[np.abs(points[:, 1] - 40).argmax()]
    assert peak == pytest.approx([5 + 25 * round(at_s * fs) / fs, 40 - 10 * mv], abs=0.011)
    assert len(points) <= 375


def test_gap_interrupts_trace():
    signal = np.r_[np.zeros(100), np.full(100, np.nan), 1e30, np.inf, np.zeros(98)]
    strokes = parse_strokes_mm(parse_html(draw_trace(signal, 100, 0, 0)))
    ends = np.array([stroke[[0, -1], 0] for stroke in strokes])
    assert ends == pytest.approx(np.array([[0, 24.75], [50, 50], [50.5, 74.75]]), abs=0.011)
