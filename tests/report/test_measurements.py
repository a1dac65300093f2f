from dataclasses import replace

import numpy as np
import pytest
from ecgs import load_twelve_lead
from findings.rhythms import build_beats
from report.analyses import build_signal, find_by_class, get_text, parse_html, parse_strokes_mm

import ectopy
from ectopy.core.leads import STANDARD_LEADS
from ectopy.report import render


def read_measurements(page):
    """Return the table's rows as dicts by column title."""
    titles, *rows = (
        list(map(get_text, row)) for row in find_by_class(page, "measurements")[0].iter("tr")
    )
    return [dict(zip(titles, row, strict=True)) for row in rows]


def find_image(page, title):
    return page.find(f".//svg[@aria-label='{title}']")


@pytest.fixture(scope="module")
def resting():
    device = {"pr_ms": 161.0, "classification": "<i>"}
    return ectopy.analyze(
        ectopy.Recording(load_twelve_lead(), 1000, STANDARD_LEADS, device_measurements=device)
    )


@pytest.fixture(scope="module")
def holter():
    """Six minutes, of which the last three have 0.2 mV of ST depression."""
    beats = build_beats("N" * 450, fs=250.0)
    signal = build_signal(beats)
    for sample in beats.sample[beats.time_s > 180]:
        signal[sample + 10 : sample + 70] -= 0.2 * np.sin(np.linspace(0, np.pi, 60)) ** 0.3
    return ectopy.analyze(ectopy.Recording(signal, 250, ["V5"]))


def test_table_shows_own_and_device_values(resting):
    page = parse_html(render(resting))
    own, device = read_measurements(page)
    intervals = resting.summary["intervals"]
    assert (own["PR"], own["QRS axis"]) == (
        f"{intervals['pr_ms']:.0f} ms",
        f"{intervals['qrs_axis_deg']:.0f}°",
    )
    assert (device[""], device["PR"], device["QRS"]) == ("The device's", "161 ms", "–")
    assert "classification: <i>." in get_text(page)


def test_unmeasured_value_has_its_reason(resting):
    intervals = resting.summary["intervals"] | {"pr_ms": None, "reasons": {"pr_ms": "a reason"}}
    page = parse_html(render(replace(resting, summary=resting.summary | {"intervals": intervals})))
    assert read_measurements(page)[0]["PR"] == "–"
    assert "PR: a reason." in get_text(page)


def test_median_beat_marks_match_intervals_and_enclose_qrs(resting):
    image = find_image(parse_html(render(resting)), "The median beats")
    assert [get_text(name) for name in find_by_class(image, "bold")] == list(STANDARD_LEADS)
    (p_onset, _), (qrs_onset, qrs_offset), (t_offset,) = (
        [float(path.get("d")[1:].split()[0]) for path in find_by_class(image, style)[:count]]
        for style, count in (("mark-p", 2), ("mark-qrs", 2), ("mark-t", 1))
    )
    drawn_ms = np.array([qrs_onset - p_onset, qrs_offset - qrs_onset, t_offset - qrs_onset]) * 20
    expected_ms = [resting.summary["intervals"][key] for key in ("pr_ms", "qrs_ms", "qt_ms")]
    assert drawn_ms == pytest.approx(expected_ms, abs=1)
    [lead_ii] = parse_strokes_mm(find_by_class(image, "trace")[1])
    assert qrs_onset < lead_ii[lead_ii[:, 1].argmin(), 0] < qrs_offset


def test_holter_has_trends_and_strip_of_st_depression(holter):
    page = parse_html(render(holter))
    assert "QRS axis" not in read_measurements(page)[0]
    trends = find_image(page, "Interval trends")
    titles = [get_text(title) for title in find_by_class(trends, "bold")]
    assert titles == ["PR, ms", "QRS, ms", "QTc, ms", "ST V5, mV"]
    dots = find_by_class(trends, "dot")[-1].get("d").split("M")[1:]
    y_mm = [float(dot.removesuffix("h0").split()[1]) for dot in dots]
    assert max(y_mm[:3]) + 3 < min(y_mm[3:])
    *_, qtc, st = map(get_text, find_by_class(page, "strip"))
    assert qtc.startswith("Longest QTc")
    assert st.startswith(
        ("Lowest ST level at +0:03", "Lowest ST level at +0:04", "Lowest ST level at +0:05")
    )


def test_trends_and_median_beats_need_no_signal(holter):
    page = parse_html(render(replace(holter, recording=None)))
    assert find_image(page, "Interval trends") is not None
    assert find_image(page, "The median beats") is not None
