"""Edits, in Chromium."""

import csv
import os
import re

import pytest
from playwright.sync_api import expect
from web.pages import (
    click_button,
    download_from_menu,
    drag_on_trace,
    expect_edit_count,
    expect_trace,
    get_beat_count,
    open_holter,
)
from web.servers import ProcessServer

from ectopy import load
from ectopy.cohort import Options, analyze_files
from ectopy.formats.annotations import read_annotations

PRESS_DELETE_TWICE = """() => {
  for (const _ of [1, 2]) dispatchEvent(new KeyboardEvent("keydown", { key: "Delete" }));
}"""


@pytest.fixture
def killable_server(tmp_path):
    """A server process whose home, cache and temporary directory is `tmp_path / "home"`."""
    (tmp_path / "home").mkdir()
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(tmp_path / "home"))
    running = ProcessServer(tmp_path, os.environ | variables)
    yield running
    running.stop_server()


def test_group_edit_survives_kill_and_nothing_is_left_outside_output(page, killable_server):
    server = killable_server
    open_holter(page, server)
    v_count = get_beat_count(page, "V")
    page.get_by_label("Relabel all as paced").first.dblclick(delay=100)
    expect_edit_count(page, 1)
    paced_count = get_beat_count(page, "Q")
    assert paced_count == v_count - get_beat_count(page, "V") > 5
    expect(page.locator("#statements")).to_contain_text(f"{paced_count} paced beats")

    server.stop_server()
    page.locator("summary").get_by_text("Export", exact=True).click()
    click_button(page, "beats.csv")
    expect(page.locator("#message")).to_contain_text("The server does not answer")
    expect(page.locator("#trace")).to_be_visible()
    paths = [server.served_directory / "holter.csv"]
    [job] = analyze_files(paths, server.output_directory, Options(force=True))
    assert job.error is None
    assert load(server.output_directory / "holter").beats.counts()["Q"] == 0
    server.start_server()
    page.reload()
    expect_edit_count(page, 1)
    with download_from_menu(page, "Export", "beats.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file)].count("Q") == paced_count
    annotations = read_annotations(download_from_menu(page, "Export", "WFDB annotations"))
    assert annotations.symbol.tolist().count("/") == paced_count
    report = download_from_menu(page, "Export", "report.html").read_text()
    assert f"{paced_count} paced beats" in report

    page.keyboard.press("Control+z")
    expect_edit_count(page, 0)
    assert (get_beat_count(page, "V"), get_beat_count(page, "Q")) == (v_count, 0)
    assert not any((server.directory / "home").iterdir())
    assert os.listdir(server.served_directory) == ["holter.csv"]  # noqa: PTH208
    assert {path.name for path in server.directory.iterdir()} == {
        "home",
        "served",
        "ectopy-results",
    }


def test_double_delete_is_one_edit_with_undo_and_redo(page, server):
    open_holter(page, server)
    v_count = get_beat_count(page, "V")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("5")
    expect_edit_count(page, 1)
    page.keyboard.press("v")
    page.evaluate(PRESS_DELETE_TWICE)
    expect_edit_count(page, 2)
    page.keyboard.press("Control+z")
    expect_edit_count(page, 1)
    assert get_beat_count(page, "V") == v_count
    page.keyboard.press("Control+Shift+z")
    expect_edit_count(page, 2)
    assert (get_beat_count(page, "V"), get_beat_count(page, "Q")) == (v_count - 1, 1)
    expect(page.locator("#redo")).to_be_disabled()


def test_pointer_tools_add_beats_and_mark_spans(page, server):
    path = open_holter(page, server)
    trace = page.locator("#trace")
    page.locator("#overview").click()
    page.keyboard.press("ArrowRight")  # the first beat in view is near the edge, so it is centered
    page.keyboard.press("v")
    page.keyboard.press("Delete")
    expect_edit_count(page, 1)
    deleted_s = server.get_json(f"{path}/state")["edits"][0]["time_s"]
    page.locator("#edits li button").first.click()
    expect(trace).to_have_attribute("data-drawn-start-s", str(deleted_s - 5))

    click_button(page, "Add beat")
    width = trace.bounding_box()["width"]
    trace.click(button="right", position={"x": 5, "y": 99})
    trace.click(position={"x": width * (0.5 + 0.06 / 10), "y": 99})
    expect_edit_count(page, 2)
    added_s = server.get_json(f"{path}/state")["edits"][1]["time_s"]
    assert added_s - deleted_s == pytest.approx(0.06, abs=0.015)
    time_s = load(server.output_directory / "holter", reviewed=True).beats.time_s
    assert added_s in time_s
    assert deleted_s not in time_s

    click_button(page, "Unreadable")
    drag_on_trace(page, (0.05, 99), (0.4, 99))
    expect(page.locator("#kind")).to_contain_text("unreadable signal")

    click_button(page, "Mark rhythm")
    page.locator("#marked-kind").select_option("av_block_2")
    trace.click(position={"x": width / 2, "y": 99})
    page.keyboard.press("PageDown")
    trace.click(position={"x": width / 2, "y": 99})
    expect_edit_count(page, 4)
    [marked] = [e for e in server.get_json(f"{path}/state")["events"] if e["kind"] == "av_block_2"]
    assert marked["end_s"] - marked["start_s"] == pytest.approx(9, abs=0.02)
    expect(page.locator("#statements")).to_contain_text("econd-degree AV block")
    expect(page.locator("#overview")).to_have_attribute("aria-label", re.compile("AV block"))

    click_button(page, "Add beat")
    page.get_by_role("link", name="Worklist").click()
    page.get_by_role("link", name="holter.csv").click()
    expect(trace).to_have_attribute("data-tool", "select")


def test_two_tabs_keep_each_others_edits(page, server):
    path = open_holter(page, server)
    other_page = page.context.new_page()
    other_page.goto(page.url)
    expect_trace(other_page)
    # Hold this tab at its revision, as it is between two polls.
    revision = server.get_json(f"{path}/revision")
    page.route("**/revision", lambda route: route.fulfill(json=revision))
    other_page.keyboard.press("ArrowRight")
    other_page.keyboard.press("4")
    expect_edit_count(other_page, 1)

    page.route("**/edits", lambda route: route.abort(), times=1)
    group_button = page.get_by_label("Relabel all as paced").first
    group_button.click()
    expect(page.locator("#message")).to_be_visible()
    group_button.click()
    for tab in (page, other_page):
        expect_edit_count(tab, 2)
    expect(page.locator("#message")).to_be_hidden()
    page.keyboard.press("Control+z")
    expect(other_page.locator("#edits li")).to_contain_text(["1 beat relabelled F"])
    expect_edit_count(other_page, 1)
