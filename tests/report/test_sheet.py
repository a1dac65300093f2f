from dataclasses import replace

import numpy as np
import pytest
from ecgs import load_twelve_lead
from report.analyses import find_by_class, get_text, parse_html, parse_strokes_mm

import ectopy
from ectopy.core.leads import STANDARD_LEADS
from ectopy.report import render
from ectopy.report.document import render_sheet


@pytest.fixture(scope="module")
def analysis():
    return ectopy.analyze(ectopy.Recording(load_twelve_lead(), 1000, STANDARD_LEADS))


def parse_sheet(analysis, samples=None, leads=STANDARD_LEADS):
    """Return the sheet's element, and the points of its 13 traces."""
    if samples is not None:
        analysis = replace(analysis, recording=ectopy.Recording(samples, 1000, leads))
    [sheet] = find_by_class(parse_html(render(analysis)), "sheet")
    return sheet, [np.concatenate(parse_strokes_mm(path)) for path in find_by_class(sheet, "trace")]


def test_layout_is_four_columns_and_rhythm_strip_at_true_scale(analysis):
    sheet, (*cells, rhythm) = parse_sheet(analysis)
    assert [get_text(name) for name in find_by_class(sheet, "lead")] == [*STANDARD_LEADS, "II"]
    for lead, points in enumerate(cells):
        column = lead // 3
        assert points[[0, -1], 0] == pytest.approx(
            5 + 62.5 * np.array([column, column + 1]), abs=0.3
        )
        expected_mm = 10 * np.ptp(load_twelve_lead()[2500 * column : 2500 * (column + 1), lead])
        assert np.ptp(points[:, 1]) == pytest.approx(expected_mm, abs=1)
    assert np.ptp(rhythm[:, 0]) == pytest.approx(250, abs=0.3)
    assert "25 mm/s, 10 mm/mV; 4 × 2.5 s and II" in get_text(sheet)


def test_file_order_of_leads_does_not_change_cells(analysis):
    reordered = parse_sheet(analysis, load_twelve_lead()[:, ::-1], STANDARD_LEADS[::-1])[1]
    expected = parse_sheet(analysis)[1]
    assert np.diff(reordered[:12], axis=1) == pytest.approx(np.diff(expected[:12], axis=1))


def test_short_recording_fills_every_column(analysis):
    sheet, traces = parse_sheet(analysis, load_twelve_lead()[:5000])
    assert min(np.ptp(points[:, 0]) for points in traces) > 60
    assert "not consecutive" in get_text(sheet)


def test_high_voltage_halves_gain_and_says_so(analysis):
    sheet, traces = parse_sheet(analysis, 4 * load_twelve_lead())
    assert "5 mm/mV (reduced to fit)" in get_text(sheet)
    expected_mm = 2 * np.ptp(parse_sheet(analysis)[1][0][:, 1])
    assert np.ptp(traces[0][:, 1]) == pytest.approx(expected_mm, abs=0.1)


def test_highlight_covers_only_named_leads(analysis):
    assert not find_by_class(parse_html(render_sheet(analysis)), "highlight")
    boxes = find_by_class(parse_html(render_sheet(analysis, ["aVF", "V4"])), "highlight")
    assert [float(box.get("x")) for box in boxes] == [67.5, 192.5]
    assert float(boxes[0].get("y")) > float(boxes[1].get("y"))
