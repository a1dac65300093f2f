"""Time the review page in Chromium."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from timing import ECTOPY

from ectopy.cohort import prepare_result
from ectopy.cohort.catalog import list_results
from ectopy.datasets import ptbxl
from ectopy.evaluation.figures import Table
from ectopy.storage.file_names import SUMMARY_FILE
from ectopy.storage.identity import compute_file_stamp, compute_source_id

WORKLIST_ROW_COUNT = 10_000
DISTINCT_RECORD_COUNT = 20
JUMP_COUNT, EDIT_COUNT, REPEAT_COUNT = 20, 4, 3
TIMEOUT_MS = 600_000

# Milliseconds from the statement `action` to the first frame in which `condition` holds.
TIME_ACTION = """async ([action, condition]) => {
  const startMs = performance.now(), isDone = new Function(`return ${condition}`);
  new Function(action)();
  do await new Promise(requestAnimationFrame); while (!isDone());
  return performance.now() - startMs;
}"""
IS_REVIEW_SHOWN = """() => !review.hidden
  && (trace.dataset.drawnStartS || sheet.contentDocument.querySelector("svg"))"""


@contextmanager
def start_page(path: Path, output_directory: Path) -> Iterator[tuple[Page, str]]:
    """Start a server and a browser. Yield a tab that has loaded the scripts, and the URL."""
    command = [*ECTOPY, "serve", path, "-o", output_directory, "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            url = re.search(r"http\S+", server.stderr.readline())[0]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1366, "height": 860}, bypass_csp=True)
            page.goto(url.partition("#")[0] + "#single")
            yield page, url
        finally:
            server.kill()


def time_navigation_ms(page: Page, url: str, is_shown: str) -> float:
    start_s = time.perf_counter()
    page.goto(url)
    page.wait_for_function(is_shown, timeout=TIMEOUT_MS)
    return 1000 * (time.perf_counter() - start_s)


def time_first_opening_s(path: Path, output_directory: Path) -> float:
    """Return the seconds until the trace or the sheet of an unanalysed recording shows."""
    shutil.rmtree(output_directory, ignore_errors=True)
    with start_page(path, output_directory) as (page, url):
        return time_navigation_ms(page, url, IS_REVIEW_SHOWN) / 1000


def time_review_ms(day_path: Path, output_directory: Path) -> dict[str, list[float]]:
    """Time opening, jumping and editing on a 24 h recording."""
    time_first_opening_s(day_path, output_directory)
    jumps_ms, beat_edits_ms, group_edits_ms = [], [], []
    with start_page(day_path, output_directory) as (page, url):
        opening_ms = time_navigation_ms(page, url, IS_REVIEW_SHOWN)
        page.wait_for_timeout(1000)
        for x in np.random.default_rng(0).integers(100, 900, JUMP_COUNT):
            jump = "trace.dataset.drawnStartS = '';"
            jump += f"overview.onpointerdown({{ offsetX: {x}, buttons: 1, target: overview }})"
            jumps_ms.append(page.evaluate(TIME_ACTION, [jump, "trace.dataset.drawnStartS"]))
        relabel_beat = "dispatchEvent(new KeyboardEvent('keydown', { key: '2' }))"
        relabel_group = "groups.querySelector('button').click()"
        for _ in range(EDIT_COUNT):
            for edit, times_ms in ((relabel_beat, beat_edits_ms), (relabel_group, group_edits_ms)):
                page.keyboard.press("v")
                page.wait_for_timeout(400)
                is_listed = f"edits.children.length > {len(beat_edits_ms) + len(group_edits_ms)}"
                times_ms.append(page.evaluate(TIME_ACTION, [edit, is_listed]))
    return {
        "24 h: the analysed recording opens, on a new server": [opening_ms],
        "24 h: a jump draws": jumps_ms,
        "24 h: a beat's new label shows": beat_edits_ms,
        "24 h: a group's new label shows": group_edits_ms,
    }


def write_cohort(directory: Path, output_directory: Path) -> None:
    """Write `WORKLIST_ROW_COUNT` copies of a few PTB-XL records, each with a stored summary."""
    entries = [entry for entry in ptbxl.load_entries() if entry.fold != ptbxl.TEST_FOLD]
    directory.mkdir(parents=True)
    for first_index, entry in enumerate(entries[:DISTINCT_RECORD_COUNT]):
        result_directory = prepare_result(entry.path, output_directory).directory
        summary = json.loads((result_directory / SUMMARY_FILE).read_bytes())
        header = entry.path.read_text()
        signal_path = Path(shutil.copy(entry.path.with_suffix(".dat"), directory.parent))
        for index in range(first_index, WORKLIST_ROW_COUNT, DISTINCT_RECORD_COUNT):
            path = directory / f"ecg{index:05}.hea"
            path.write_text(header.replace(entry.path.stem, path.stem))
            path.with_suffix(".dat").hardlink_to(signal_path)
            summary["name"] = path.stem
            summary["source"] |= {"id": compute_source_id(path), "files": compute_file_stamp(path)}
            (output_directory / path.stem).mkdir()
            (output_directory / path.stem / SUMMARY_FILE).write_text(json.dumps(summary))
    time.sleep(0.1)  # the catalog does not cache a directory that has just changed
    list_results(output_directory)  # as `ectopy analyze` does when it ends


def time_worklist_ms(directory: Path, output_directory: Path) -> dict[str, list[float]]:
    """Time opening, filtering and sorting the worklist that `write_cohort` wrote."""
    is_listed = "() => recordings.innerText.includes('unreviewed')"
    openings_ms, filters_ms, sorts_ms = [], [], []
    with start_page(directory, output_directory) as (page, url):
        first_opening_ms = time_navigation_ms(page, url, is_listed)
        for repeat in range(REPEAT_COUNT):
            page.goto("about:blank")
            openings_ms.append(time_navigation_ms(page, url, is_listed))
            sort = "document.querySelector('[data-sort=headline] button').click()"
            sorts_ms.append(page.evaluate(TIME_ACTION, [sort, "true"]))
            search = f"filter.value = 'ecg0{repeat}'; filter.oninput()"
            is_filtered = "worklist.textContent.includes('1,000 of')"
            filters_ms.append(page.evaluate(TIME_ACTION, [search, is_filtered]))
    prefix = f"{WORKLIST_ROW_COUNT:,} results: the worklist"
    return {
        f"{prefix} opens, on a server just started": [first_opening_ms],
        f"{prefix} opens": openings_ms,
        f"{prefix} filters": filters_ms,
        f"{prefix} sorts": sorts_ms,
    }


def build_page_table(day_path: Path, scratch_directory: Path) -> Table:
    """Time the page on the 24 h recording at `day_path`, and on a large worklist."""
    cohort_paths = scratch_directory / "worklist", scratch_directory / "worklist-results"
    times_ms = time_review_ms(day_path, scratch_directory / "page")
    write_cohort(*cohort_paths)
    times_ms |= time_worklist_ms(*cohort_paths)
    rows = [
        [name, f"{np.median(values):.0f} ms", f"{max(values):.0f} ms" if len(values) > 1 else ""]
        for name, values in times_ms.items()
    ]
    note = "In headless Chromium. The worklist's recordings are WFDB 12-leads."
    return Table("The review page", ["step", "median", "slowest"], rows, note)
