"""Actions and assertions on the page that several tests use."""

import base64
import re

import numpy as np
from ecgs import write_csv
from playwright.sync_api import expect

_DROP_FILES = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, content] of files) {
    const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], name));
  }
  dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


def write_signal(path, signal, fs=250, leads=("II", "V1")):
    """Write (time, leads) or one lead as a CSV with its rate and unit."""
    signal = signal.reshape(len(signal), -1)
    names = ",".join(f"{lead} (mV)" for lead in leads[: signal.shape[1]])
    np.savetxt(path, signal, "%.3f", ",", header=f"Sampling rate,{fs} Hz\n{names}", comments="")


def open_review(page, server, name):
    """Open the review of the served recording `name`. Return its path in the API."""
    path = server.open_recording(name)
    page.goto(f"{server.url}/#review/{path.split('/')[1]}?tab=trace")
    expect_trace(page)
    return path


def open_holter(page, server):
    """Open two minutes of a real Holter with frequent V beats."""
    write_csv(server.served_directory / "holter.csv", 120)
    return open_review(page, server, "holter.csv")


def expect_trace(page):
    expect(page.locator("#trace")).to_have_attribute("data-drawn-start-s", re.compile(r"\d"))


def expect_edit_count(page, count):
    expect(page.locator("#edits li")).to_have_count(count)


def get_beat_count(page, label):
    match = re.search(rf"{label} (\d+)", page.locator("#totals").inner_text())
    return int(match[1]) if match else 0


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drag_on_trace(page, start, end):
    """Drag from `start` to `end`, each a (fraction of the width, y in pixels)."""
    box = page.locator("#trace").bounding_box()
    for (fraction, y), change_button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + fraction * box["width"], box["y"] + y)
        change_button()


def download_from_menu(page, menu, item):
    """Return the path of the file that `item` of the drop-down `menu` saves."""
    page.locator("summary").get_by_text(menu, exact=True).click()
    with page.expect_download() as download:
        click_button(page, item)
    return download.value.path()


def drop_files(page, content_by_name):
    files = [[name, base64.b64encode(data).decode()] for name, data in content_by_name.items()]
    page.evaluate(_DROP_FILES, files)


def drop_path(page, path):
    """Drop a real file or directory, as from a file manager."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        event = {"type": event_type, "x": 300, "y": 80, "data": data}
        session.send("Input.dispatchDragEvent", event)
