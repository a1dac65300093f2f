import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from findings.rhythms import build_beats, generate_beats
from hypothesis import given, settings
from hypothesis import strategies as st
from report.analyses import (
    build_analysis,
    build_signal,
    find_by_class,
    get_text,
    parse_html,
    parse_strokes_mm,
    render_page,
)

import ectopy
from ectopy.core.events import EVENT_SPECS, Event, EventSpec
from ectopy.core.wording import capitalize_first
from ectopy.findings import statements
from ectopy.findings.episodes import SERIOUS_KINDS
from ectopy.report import render

STRIP = build_beats("NNNNVNNNNSNN" * 3 + "N", fs=250.0)
_PARTS = [
    ("N" * 40 + "VV" + "NNNVNVNVNNVNNV" + "NNNNSS" + "NNSNN", 0.8),
    ("VVVVV" + "N" * 50 + "SSSS", 0.4),
    ("N", 9.0),
    ("N" * 15 + "|" + "N" * 60 + "|" + "N" * 9, 1.5),
]
HOLTER = build_beats(
    "".join(pattern for pattern, _ in _PARTS),
    np.concatenate([[rr_s] * len(pattern.replace("|", "")) for pattern, rr_s in _PARTS])[1:],
    fs=250.0,
)
EXTRA_EVENTS = [
    Event("af", 120, 160, "Irregular."),
    Event("af_burst", 20, 26, "Briefly irregular."),
    Event("vf", 204, 208, "No QRS."),
]


def measure_heights_mm(element):
    return [
        np.ptp(np.concatenate(parse_strokes_mm(path))[:, 1])
        for path in find_by_class(element, "trace")
    ]


@pytest.fixture(scope="module")
def holter():
    analysis = build_analysis(HOLTER, EXTRA_EVENTS, start=datetime(2024, 3, 4, 9, 58))
    return analysis, parse_html(render(analysis))


def test_section_order(holter):
    analysis, page = holter
    assert [get_text(item) for item in page.iter("li")] == statements(analysis.summary)
    assert [heading.text.strip() for heading in page.iter("h2")] == [
        "Findings",
        "Rate trend and event timeline",
        "Episodes",
        "Ectopy",
        "Heart rate variability",
        "Poincaré plot",
        "Beat shapes",
        "Strips",
        "Hour by hour",
    ]
    assert get_text(page).count("not a medical device") == 1
    assert [get_text(row[0]) for row in find_by_class(page, "hourly")[0].findall("tr")] == [
        "09:58",
        "10:00",
    ]


@pytest.mark.parametrize(
    "kind", sorted({event.kind for event in build_analysis(HOLTER, EXTRA_EVENTS).events})
)
def test_each_kind_has_strip_with_bracket_and_reason(holter, kind):
    analysis, page = holter
    figure = next(
        figure
        for figure in find_by_class(page, "strip")
        if get_text(figure).lower().startswith(EVENT_SPECS[kind].name.lower())
    )
    assert any(event.reason in get_text(figure) for event in analysis.events if event.kind == kind)
    assert EVENT_SPECS[kind].name in [get_text(note) for note in find_by_class(figure, "note")]


def test_long_pause_is_drawn_whole(holter):
    [figure] = [
        element
        for element in find_by_class(holter[1], "strip")
        if get_text(element).startswith("Pause")
    ]
    assert len(figure.findall("svg")) == 2
    assert "9000" in [get_text(interval) for interval in find_by_class(figure, "faint")]


def test_strip_is_drawn_whole_with_labels():
    page = render_page(STRIP)
    drawn_mm = sum(np.ptp(parse_strokes_mm(path)[0][:, 0]) for path in find_by_class(page, "trace"))
    assert drawn_mm == pytest.approx(29.8 * 25, abs=2)
    letters = [
        get_text(element) for element in page.iter("text") if get_text(element) in ("N", "S", "V")
    ]
    assert letters == STRIP.label.tolist()


def test_baseline_removal_keeps_amplitude():
    beats = build_beats("N" * 37, fs=250.0)
    signal = build_signal(beats)
    page = render_page(beats, samples=signal + 300 + np.sin(np.arange(len(signal)) / 2000))
    assert measure_heights_mm(page) == pytest.approx([10 * np.ptp(signal)] * 4, rel=0.07)
    assert "25 mm/s, 10 mm/mV" in get_text(page)


def test_reduced_gain_is_stated():
    page = render_page(STRIP, samples=2 * build_signal(STRIP))
    assert "5 mm/mV (reduced to fit)" in get_text(page)
    assert measure_heights_mm(page) == pytest.approx(
        measure_heights_mm(render_page(STRIP)), abs=0.1
    )


@pytest.mark.parametrize("beats", [STRIP, HOLTER])
def test_uncalibrated_signal_has_no_voltage_scale(beats):
    page = render_page(beats, samples=200 * build_signal(beats) + 1024, calibrated=False)
    assert "uncalibrated" in get_text(page.find(".//header"))
    assert "mm/mV" not in get_text(page)
    assert not find_by_class(page, "pulse")
    assert 10 < np.median(measure_heights_mm(page)) < 40


def test_unusable_lead_is_not_drawn():
    signal = build_signal(STRIP)
    samples = np.column_stack([0 * signal, signal])
    page = render_page(STRIP, samples=samples, leads=["II", "V3"], usable=[0.0, 1.0])
    assert min(measure_heights_mm(page)) > 10
    assert "II 0%, V3 100%" in get_text(page)


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("value", [0.0, np.nan])
@pytest.mark.parametrize("seconds", [0.01, 30, 600])
def test_unreadable_file_shows_signal_and_no_totals(seconds, value, calibrated):
    samples, unreadable = (
        np.full(round(100 * seconds), value),
        [Event("unreadable", 0, seconds, "Flat.")],
    )
    page = render_page(
        build_beats("", fs=100.0), unreadable, samples=samples, usable=[0.0], calibrated=calibrated
    )
    assert get_text(page.find(".//li")).startswith("Too little readable signal")
    assert find_by_class(page, "unreadable")
    assert "0" not in [get_text(figure) for figure in page.iter("b")]


@pytest.mark.parametrize("beats", [STRIP, HOLTER])
def test_user_text_is_escaped_and_nothing_is_loaded(beats):
    markup = '"};</style></text></title><script src="//example.invalid">{{ 1 }}'
    analysis = build_analysis(beats, name=markup, leads=[markup], assumptions=[markup])
    page = parse_html(render(analysis.replace_metadata(review_comment=markup)))
    assert get_text(find_by_class(page, "comment")[0]) == f"Reviewed. {markup}"
    assert get_text(page.find(".//h1")) == markup
    assert not [
        element
        for element in page.iter()
        if element.tag == "script" or {"src", "href"} & {*element.keys()}
    ]
    assert not re.search(r"url\(|@import|example", page.find(".//style").text)


class NoiseSource:
    """24 h of three leads, generated on demand. It counts the samples that are read."""

    shape = (86_400 * 374, 3)
    samples_read = 0

    def read(self, start, stop):
        self.samples_read += stop - start
        return np.random.default_rng(start).normal(0, 0.3, (stop - start, 3)).astype(np.float32)


def test_worst_case_day_is_under_3_mb_and_reads_little():
    rng = np.random.default_rng(0)
    label = np.repeat(rng.choice(list("NNSVFQ"), 20_000), rng.choice([1, 1, 1, 2, 60], 20_000))
    rr_s = np.repeat(rng.choice([0.4, 0.8, 1.4], 1000), 90) * rng.lognormal(0, 0.4, 90_000)
    rr_s[::5000] = 20
    beats = build_beats(
        "".join(label[: np.searchsorted(rr_s.cumsum(), 86_000) + 1]),
        rr_s[: np.searchsorted(rr_s.cumsum(), 86_000)],
        fs=374.0,
    )
    beats = replace(beats, group=np.arange(len(beats)) % 21)
    extra_events = [
        Event(kind, at_s, at_s + 99, "") for kind in ("af", "vf") for at_s in (1e3, 2e3, 3e3)
    ]
    source = NoiseSource()
    assert len(render(build_analysis(beats, extra_events, samples=source)).encode()) < 3_000_000
    assert source.samples_read < source.shape[0] / 50


@settings(max_examples=20)
@given(generate_beats(), st.booleans())
def test_report_is_well_formed_without_missing_values(beats, calibrated):
    html = render(build_analysis(beats, calibrated=calibrated))
    assert not re.search(r"\b(nan|inf|None)\b", html)
    assert find_by_class(parse_html(html), "trace")


def get_rows(page, table_class):
    [table] = find_by_class(page, table_class)
    return [[get_text(cell) for cell in row] for row in table.iter("tr")]


@pytest.mark.parametrize("kind", [kind for kind in SERIOUS_KINDS if EVENT_SPECS[kind].is_episode])
def test_serious_episode_has_tile_hourly_column_row_and_both_ends(kind):
    event = Event(kind, 20, 65, "Evidence.", rate_bpm=170)
    page = render_page(build_beats("N" * 125, fs=100.0), [event])
    name = capitalize_first(EVENT_SPECS[kind].name)
    tiles = " ".join(map(get_text, find_by_class(page, "figures")))
    assert ("AF or flutter44.9% at 170 bpm45 s" if kind == "af" else f"{name}45 s at 170") in tiles
    *_, header, hour = get_rows(page, "hourly")
    assert (header[-1], hour[-1]) == ("AF" if kind == "af" else name, "45 s")
    assert get_rows(page, "episodes")[-1][:4] == [name, "+0:00:20", "+0:01:05", "45 s"]
    onset, end = map(get_text, find_by_class(page, "strip")[:2])
    assert onset.startswith(f"{name} at +0:00:20. Evidence.")
    assert end.startswith("Its end at +0:01:05")


def test_superseded_run_has_no_strip_of_its_own():
    beats = build_beats("N" * 50 + "V" * 6 + "N" * 50, fs=100.0)
    page = render_page(beats, [Event("vt", *beats.time_s[[50, 55]], "")])
    titles = [get_text(figure.find(".//b")) for figure in find_by_class(page, "strip")]
    assert titles == ["Ventricular tachycardia", "Lowest heart rate", "Highest heart rate"]


@pytest.mark.parametrize("beats", [STRIP, HOLTER])
def test_report_without_signal_has_findings_and_no_trace(beats):
    analysis = build_analysis(beats, has_signal=False)
    page = parse_html(render(analysis))
    assert [get_text(item) for item in page.iter("li")] == statements(analysis.summary)
    assert "has no traces" in get_text(page)
    assert not find_by_class(page, "trace")


def test_new_kind_needs_only_its_registry_entry(monkeypatch):
    spec = EventSpec("trial rhythm", "minor", "#123456", "Trial", "signal", is_episode=True)
    monkeypatch.setitem(EVENT_SPECS, "trial", spec)
    page = render_page(build_beats("N" * 125, fs=100.0), [Event("trial", 20, 40, "Evidence.")])
    assert get_text(page.find(".//li")) == "Trial rhythm at 75 bpm for 20 s from +0:00:20."
    assert page.find(".//path[@fill='#123456']") is not None
    assert get_text(find_by_class(page, "strip")[0]).startswith("Trial rhythm at +0:00:20")


@pytest.mark.parametrize("stop_s", [130, 200])
def test_cropped_recording_draws_only_its_range(stop_s):
    recording = ectopy.Recording(build_signal(build_beats("N" * 250, fs=250.0)), 250)
    page = parse_html(render(ectopy.analyze(recording.crop_time(start_s=100, stop_s=stop_s))))
    assert "from +0:01:40" in get_text(page.find(".//header"))
    titles = [image.get("aria-label") for image in page.iter("svg")]
    starts = [title.split()[-1] for title in titles if title.startswith("ECG from")]
    assert starts
    assert min(starts) >= "+0:01:40"
    assert min(measure_heights_mm(page)) > 10


def test_artefact_reduces_gain_by_half_at_most():
    signal = build_signal(STRIP)
    signal[1000:1200] = 90 * np.sin(np.arange(200) / 10)
    beats = build_beats("N" * 9, fs=250.0)
    assert "mm/s, 5 mm/mV" in get_text(render_page(beats, samples=signal[:1800]))
