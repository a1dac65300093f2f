"""Finding and measuring things, in Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest
from ecgs import draw_beat_times, load_twelve_lead, synthesize_ecg
from playwright.sync_api import expect
from web.pages import (
    click_button,
    drag_on_trace,
    expect_edit_count,
    expect_trace,
    open_holter,
    open_review,
    write_signal,
)

from ectopy import Recording, analyze
from ectopy.cohort import Options, analyze_files
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.limits import Limits
from ectopy.web.wave_payloads import describe_waves

GET_CANVAS_IMAGE = "(canvas) => canvas.toDataURL()"


def expect_label(locator, pattern):
    expect(locator).to_have_attribute("aria-label", re.compile(pattern))


def test_events_list_holds_sorts_and_links_every_event(page, server):
    rr_s = np.tile([0.8, 0.8, 1.7], 70)
    rr_s[101] = 2.9
    file = server.served_directory / "pauses.csv"
    write_signal(file, synthesize_ecg(np.cumsum(rr_s)))
    list(analyze_files([file], server.output_directory, Options(limits=Limits(pause_s=1.5))))
    path = open_review(page, server, "pauses.csv")
    pauses = [e for e in server.get_json(f"{path}/state")["events"] if e["kind"] == "pause"]
    assert len(pauses) == 70
    events, trace = page.locator("#events"), page.locator("#trace")
    selected_row = events.locator("[aria-selected]")
    assert events.bounding_box()["x"] > trace.bounding_box()["width"]
    expect(events).to_be_in_viewport(ratio=1)

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#kind")).not_to_have_value("")
    expect(page.locator("#kind")).to_be_focused()

    page.locator("#statements li", has_text=re.compile("pauses", re.I)).locator("a").first.click()
    expect_label(trace, "; pause, 2.9 s")
    expect(selected_row).to_contain_text("2.9 s")
    expect(page.locator("#kind")).to_have_value("pause")
    page.keyboard.press("l")
    for key, pause in (("End", pauses[-1]), ("Home", pauses[0]), ("ArrowDown", pauses[1])):
        page.keyboard.press(key)
        minutes, seconds = divmod(int(pause["start_s"]), 60)
        expect(selected_row).to_contain_text(f"+0:{minutes:02}:{seconds:02}")
        expect(selected_row).to_be_in_viewport()

    events.evaluate("(list) => list.scrollTo(0, 500)")
    page.keyboard.press("r")
    expect(page.locator("#edits li")).to_contain_text(["Rejected: pause"])
    expect(page.locator("#kind")).to_contain_text("pause (69)")
    expect(events).to_be_focused()
    assert events.evaluate("(list) => list.scrollTop") == 500

    page.locator("#events-header").get_by_role("button", name="Duration").click()
    expect(events.get_by_role("option").first).to_contain_text("2.9 s")


def test_position_is_kept_in_url_and_full_disclosure_links_to_trace(page, server):
    open_holter(page, server)
    page.keyboard.press("u")
    expect(page.locator("#beat")).to_contain_text(re.compile(r" [1-8]\d% certain"))
    page.locator("#overview").click(position={"x": 800, "y": 30})
    page.keyboard.press("-")
    expect(page).to_have_url(re.compile(r"t=9\d.*&w=15"))
    page.reload()
    expect(page.locator("#position")).to_contain_text(re.compile(r"^\+0:01:3\d, 15 s in view"))

    click_button(page, "Full disclosure")
    disclosure = page.locator("#disclosure")
    expect(disclosure).to_have_attribute("data-drawn-start-s", "0")
    box = disclosure.bounding_box()
    disclosure.click(position={"x": box["width"] - 2, "y": 0.15 * box["height"]})
    expect(page.locator("#position")).to_contain_text("+0:00:52, 15 s in view")

    statement = page.locator("#statements li", has_text="ventricular ectopic").first
    statement.locator("a").first.click()
    expect(page.locator("#beat")).to_contain_text("V ventricular at")


def test_calipers_gain_and_choice_of_leads(page, server):
    signal = synthesize_ecg(draw_beat_times(20))
    write_signal(server.served_directory / "sinus.csv", np.c_[signal, -0.6 * signal])
    open_review(page, server, "sinus.csv")
    trace, position = page.locator("#trace"), page.locator("#position")
    expect(position).to_contain_text("10 mm/mV")
    px_per_mm = trace.bounding_box()["width"] / 250
    click_button(page, "Calipers")
    drag_on_trace(page, (0.2, 100), (0.28, 100 + 10 * px_per_mm))
    expect(page.locator("#tool-status")).to_contain_text("bpm")
    readout = re.findall(r"[\d.]+", page.locator("#tool-status").inner_text())
    assert list(map(float, readout)) == pytest.approx([800, 75, 1], rel=0.03)

    page.keyboard.press("Escape")
    expect(page.locator("#tool-status")).to_be_empty()
    standard_image = trace.evaluate(GET_CANVAS_IMAGE)
    page.locator("#gain").select_option("20")
    expect(position).to_contain_text("20 mm/mV; a large square is 0.2 s by 0.25 mV")
    assert trace.evaluate(GET_CANVAS_IMAGE) != standard_image

    page.get_by_text("Leads", exact=True).click()
    page.get_by_label("II", exact=True).click()
    expect_label(trace, "^ECG, leads V1$")
    expect_trace(page)
    page.get_by_label("V1", exact=True).click()
    expect(page.get_by_label("V1", exact=True)).to_be_checked()


def test_wave_boundaries_and_trends(page, server):
    write_signal(server.served_directory / "sinus.csv", synthesize_ecg(draw_beat_times(230)))
    path = open_review(page, server, "sinus.csv")
    page.keyboard.press("w")
    expect_label(page.locator("#trace"), "wave boundaries of 1[23] beats")

    click_button(page, "Trends")
    titles = ["PR interval", "QRS duration", "QT interval", "ST level"]
    expect(page.locator("#trends h2")).to_contain_text(titles)
    [pr_series] = server.get_json(f"{path}/trends")["plots"][0]["series"]
    assert pr_series["values"][:3] == pytest.approx([170] * 3, abs=35)
    plot = page.get_by_role("img", name="QRS duration")
    plot.click(position={"x": plot.bounding_box()["width"] - 2, "y": 30})
    expect(page.locator("#position")).to_contain_text("+0:02:5")


def test_waves_are_delineated_on_demand_where_none_are_stored():
    analysis = analyze(Recording(synthesize_ecg(draw_beat_times(60)), 250))
    stored, on_demand = (describe_waves(a, 1) for a in (analysis, replace(analysis, waves=None)))
    assert len(stored) == np.count_nonzero(analysis.beats.time_s >= 30)
    assert on_demand[1:-1] == [pytest.approx(row, abs=0.02) for row in stored[1:-1]]


def test_diagnosis_shows_its_leads_and_can_be_rejected(page, server):
    page.goto(server.url)
    click_button(page, "12-lead")
    sheet = page.frame_locator("#sheet")
    expect(sheet.locator("svg").first).to_be_visible()

    # Three times the normal voltage meets the criteria for left ventricular hypertrophy.
    write_signal(
        server.served_directory / "lvh.csv", 3 * load_twelve_lead()[::4], 250, STANDARD_LEADS
    )
    open_review(page, server, "lvh.csv")
    reject_button = page.get_by_role("button", name="Reject diagnosis LVH")
    page.locator("#statements li", has=reject_button).locator("a").click()
    expect(sheet.locator(".highlight").first).to_be_visible()
    reject_button.click()
    expect_edit_count(page, 1)
    expect(reject_button).to_have_count(0)
    expect(sheet.locator("li", has_text="probable left ventricular hypertrophy")).to_have_count(0)
