"""The report as Chromium prints it."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from ecgs import load_twelve_lead
from findings.rhythms import build_beats
from report.analyses import build_analysis, build_signal

import ectopy
from ectopy.core.events import Event
from ectopy.core.leads import STANDARD_LEADS
from ectopy.report import render

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftotext")),
    reason="needs Chromium and Poppler",
)


def print_to_words(html, size, directory):
    """Return the words of each page, with the x coordinate of their centres in mm."""
    page, pdf = directory / "report.html", directory / "report.pdf"
    style = f"@page {{ size: {size}; }} @page landscape {{ size: {size} landscape; }}"
    page.write_text(html.replace("</style>", f"{style}</style>", 1), "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking"]
    command = ["chromium", *flags, f"--user-data-dir={directory}", f"--print-to-pdf={pdf}", page]
    subprocess.run(command, check=True, capture_output=True)
    boxes = subprocess.check_output(["pdftotext", "-bbox", pdf, "-"], encoding="utf-8")
    word = re.compile(r'xMin="(\S+)" \S+ xMax="(\S+)" \S+">(.*)</word>')
    return [
        [
            (text, (float(left) + float(right)) / 2 * 25.4 / 72)
            for left, right, text in word.findall(page_boxes)
        ]
        for page_boxes in boxes.split("<page ")[1:]
    ]


@pytest.mark.parametrize("size", ["A4", "letter"])
def test_crowded_30_s_strip_fits_one_page_at_true_scale(size, tmp_path):
    rr_s = np.r_[[0.8] * 24, 3.1, [0.8] * 9]
    beats = build_beats("NQNNNNNQNVNVNVNNSSSNVVVNNNSSNNVVNNN", rr_s, fs=250.0, first_s=0.2)
    analysis = build_analysis(
        beats,
        [Event("af", 0, 8, "The rhythm is irregular and no P wave precedes the beats.")],
        samples=build_signal(beats, 30),
        assumptions=["The sampling rate, 250 Hz, was fitted to the file's time stamps."] * 3,
    )
    [page] = print_to_words(render(analysis), size, tmp_path)
    first_mm, second_mm = [x_mm for text, x_mm in page if text == "Q"][:2]
    assert second_mm - first_mm == pytest.approx(6 * 0.8 * 25, abs=0.1)


@pytest.mark.parametrize("size", ["A4", "letter"])
def test_resting_sheet_is_on_first_page_at_true_scale(size, tmp_path):
    analysis = ectopy.analyze(ectopy.Recording(load_twelve_lead(), 1000, STANDARD_LEADS))
    analysis = analysis.replace_metadata(review_comment="A long comment. " * 40)
    first, second, *_ = print_to_words(render(analysis), size, tmp_path)
    x_mm = dict(first)  # the last occurrence of a lead's name is on the sheet
    assert x_mm["V4"] - x_mm["V1"] == pytest.approx(2.5 * 25, abs=0.1)
    assert {"Interpretation", "mm/mV;"} <= {text.strip(":") for text, _ in first}
    assert "Anomaly" in dict(second)
