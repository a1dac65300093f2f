"""The worklist, in Chromium."""

import csv
import io
import os
import zipfile

from ecgs import draw_beat_times, synthesize_ecg, write_csv
from playwright.sync_api import expect
from web.pages import (
    click_button,
    download_from_menu,
    expect_edit_count,
    expect_trace,
    write_signal,
)


def expect_names(page, *names):
    expect(page.locator("#recordings a")).to_have_text(list(names))


def test_every_row_is_reachable_and_filter_trims_spaces(page, server):
    for index in range(400):
        (server.served_directory / f"ecg{index:03}.csv").write_text("II\n1\n2\n")
    page.goto(server.url)
    expect(page.locator("#row-count")).to_have_text("400 recordings")
    page.locator("#recordings").evaluate("(list) => list.scrollTo(0, list.scrollHeight)")
    expect(page.get_by_role("link", name="ecg399.csv")).to_be_in_viewport()
    page.locator("#filter").fill("  ECG350 ")
    expect_names(page, "ecg350.csv")


def test_batch_fills_rows_that_sort_filter_and_export(page, server):
    served = server.served_directory
    times_s = draw_beat_times(40)
    write_signal(served / "a-sinus.csv", synthesize_ecg(times_s))
    times_s[20:] += 2.6
    write_signal(served / "b-pause.csv", synthesize_ecg(times_s))
    write_csv(served / "c-ectopic.csv", 60)
    (served / "d-empty.csv").touch()
    os.utime(served / "b-pause.csv", (1e9, 1e9))
    page.goto(server.url)
    click_button(page, "Analyse the rest (4)")
    rows = page.locator("#recordings .row")
    expect(rows.nth(3)).to_contain_text("d-empty.csv: the file is empty")
    expect(page.locator("#batch")).to_be_hidden()
    expect(rows.nth(1).get_by_role("cell").nth(2)).to_have_text("35 s")
    expect(rows.nth(1)).to_contain_text("pause")

    click_button(page, "Duration")
    expect_names(page, "c-ectopic.csv", "b-pause.csv", "a-sinus.csv", "d-empty.csv")
    page.locator("#filter").fill("2001-09")
    expect_names(page, "b-pause.csv")
    page.locator("#verdict-filter").select_option("critical or abnormal")
    expect_names(page, "b-pause.csv")
    page.locator("#filter").fill("sinus.csv")
    expect_names(page)
    page.locator("#filter").fill("")
    page.locator("#verdict-filter").select_option("Any verdict")

    page.get_by_role("link", name="c-ectopic.csv").click()
    expect_trace(page)
    page.keyboard.press("v")
    page.keyboard.press("5")
    expect_edit_count(page, 1)
    click_button(page, "Mark reviewed")
    page.locator("#comment").fill("<b>Refer</b> to cardiology")
    click_button(page, "Save as reviewed")
    expect(page.locator("#open-sign-off")).to_have_text("✓ Reviewed")
    click_button(page, "Report")
    report = page.frame_locator("#report").locator("body")
    expect(report).to_contain_text("<b>Refer</b> to cardiology")
    report.evaluate("() => { window.print = () => document.body.dataset.printed = 'yes'; }")
    click_button(page, "Print")
    expect(report).to_have_attribute("data-printed", "yes")
    page.get_by_role("link", name="Next recording").click()
    expect(page.locator("#name")).to_have_text("b-pause")

    page.get_by_role("link", name="Worklist").click()
    page.locator("#status-filter").select_option("reviewed")
    expect_names(page, "c-ectopic.csv")
    table = download_from_menu(page, "Export all", "Reviewed cohort.csv").read_text("utf-8-sig")
    statuses = {row["folder"]: row["review_status"] for row in csv.DictReader(io.StringIO(table))}
    assert (statuses["c-ectopic"], statuses["a-sinus"]) == ("reviewed", "unreviewed")
    with zipfile.ZipFile(download_from_menu(page, "Export all", "Reviewed results (zip)")) as file:
        assert file.read("cohort.csv").decode("utf-8-sig").splitlines() == table.splitlines()
        beats = csv.DictReader(io.StringIO(file.read("c-ectopic/beats.csv").decode()))
    assert [row["label"] for row in beats if row["label_source"] == "reviewer"] == ["Q"]
