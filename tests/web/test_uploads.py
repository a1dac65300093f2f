"""Uploads, in Chromium."""

import zipfile

import numpy as np
from ecgs import load_excerpt, write_csv
from playwright.sync_api import expect
from web.pages import click_button, drop_files, drop_path, expect_trace

HEADER = b"rec 1 360 %d\nrec.dat 16 200 12 0 0 0 0 ECG <img src=x>\n"


def encode_samples(count):
    return np.rint(200 * load_excerpt()[:count]).astype("<i2").tobytes()


def test_dropped_directory_keeps_only_readable_files_and_uploads_can_be_removed(
    page, server, tmp_path
):
    write_csv(server.served_directory / "a-served.csv")
    write_csv(tmp_path / "study/monday/ecg.csv", 5)
    write_csv(tmp_path / "study/tuesday/ecg.csv", 5, start_s=10)
    (tmp_path / "study/scan.pdf").write_bytes(b"%PDF-1.4")
    (tmp_path / "study/empty.csv").touch()
    page.goto(server.url)
    expect(page.locator("#recordings a")).to_have_count(1)
    drop_path(page, tmp_path / "study")
    notice = page.locator("#worklist-notice")
    expect(notice).to_contain_text("2 recordings added. 2 files not kept")
    expect(notice).to_contain_text("study/scan.pdf: this is a PDF")
    expect(notice).not_to_contain_text(".uploads")
    assert server.list_uploaded_files() == ["ecg.csv", "ecg.csv"]
    expect(page.locator("#recordings a")).to_contain_text(["study/", "study/", "a-served.csv"])

    page.get_by_role("link", name="study/monday/ecg.csv").click()
    expect_trace(page)
    review_url = page.url
    page.get_by_role("link", name="Worklist").click()
    page.once("dialog", lambda dialog: dialog.accept())
    click_button(page, "Remove study/monday/ecg.csv")
    expect(page.locator("#recordings a")).to_have_text(["study/tuesday/ecg.csv", "a-served.csv"])
    assert server.list_uploaded_files() == ["ecg.csv"]
    assert not list(server.output_directory.glob("*/summary.json"))
    page.goto(review_url)
    expect(page.locator("#opening-detail")).to_have_text(
        "This recording is no longer here. Choose one from the worklist."
    )


def test_wfdb_record_is_completed_by_second_drop_and_truncation_is_visible(page, server):
    page.goto(server.url)
    drop_files(page, {"rec.hea": HEADER % 7200})
    expect(page.locator("#worklist-notice")).to_contain_text("rec.hea needs rec.dat")
    assert server.list_uploaded_files() == []
    drop_files(page, {"rec.dat": encode_samples(3600)})
    expect(page.locator("#name")).to_have_text("rec")
    expect(page.locator("#notes")).to_contain_text("truncated")
    expect(page.locator("#notes")).to_be_in_viewport(ratio=1)
    assert page.locator("img").count() == 0

    drop_files(page, {"other.dat": encode_samples(2000)})
    expect(page.locator("#worklist-notice")).to_contain_text("other.dat needs other.hea")
    drop_files(page, {"other.hea": HEADER.replace(b"rec", b"other") % 2000})
    expect(page.locator("#name")).to_have_text("other")


def test_rate_form_starts_empty_and_can_be_cancelled(page, server):
    page.goto(server.url)
    name, content = "&lt;b&gt;x'", "\n".join(map(str, load_excerpt()[:3600])).encode()
    payload = {"name": f"{name}.txt", "mimeType": "", "buffer": content}
    page.locator("#files").set_input_files([payload])
    for fs in ("250", "360"):
        page.locator("#fs").fill(fs)
        click_button(page, "Analyse")
        page.get_by_role("link", name=f"read at the {fs} Hz given").click()
    click_button(page, "Cancel")
    expect_trace(page)
    expect(page.locator("#name")).to_have_text(name)

    drop_files(page, {"second.txt": content[content.index(b"\n") + 1 :]})
    expect(page.locator("#fs")).to_be_visible()
    expect(page.locator("#fs")).to_have_value("")
    click_button(page, "Cancel")
    expect(page.locator("#recordings a")).to_have_text(["second.txt", f"{name}.txt"])


def test_archive_members_are_listed_opened_and_removed_together(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for start_s in (0, 10):
            archive.write(write_csv(tmp_path / "ecg.csv", 5, start_s), f"ecg_{start_s}.csv")
    token = server.send_request("POST", "uploads").json()["token"]
    content = (tmp_path / "export.zip").read_bytes()
    server.send_request("PUT", f"uploads/{token}?name=export.zip", data=content)
    assert len(server.send_request("POST", f"uploads/{token}").json()["keys"]) == 2
    path = server.open_recording("export.zip/ecg_10.csv")
    assert server.get_json(f"{path}/state")["end_s"] == 5
    assert server.send_request("DELETE", path).ok
    assert server.list_rows() == server.list_uploaded_files() == []
