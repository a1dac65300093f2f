"""The single-beat view, in Chromium."""

import numpy as np
from ecgs import EXCERPT_FS, load_excerpt
from playwright.sync_api import expect
from web.pages import drop_files

from ectopy import Recording, analyze
from ectopy.beats.single import cut_rows


def encode_table(rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def test_dropped_tables_are_classified_and_invalid_row_clears_result(page, server):
    recording = Recording(load_excerpt()[: 60 * 360], EXCERPT_FS)
    beats = analyze(recording).beats
    most_certain = [beats.probabilities[:, label].argmax() for label in (0, 2)]
    rows = np.c_[cut_rows("kaggle", recording, beats.time_s)[most_certain], [0, 2]]
    prediction = page.locator("#predicted-label")

    page.goto(server.url)
    drop_files(page, {"beats.csv": encode_table(rows)})
    expect(prediction).to_have_text("Predicted: N normalTrue label: N normal")
    expect(page.locator("#probabilities meter")).to_have_count(5)
    assert server.list_uploaded_files() == []

    page.locator("#row").fill("3")
    page.locator("#model").select_option("mlp")
    expect(page.locator("#row-error")).to_have_text("Enter a row number from 1 to 2.")
    expect(prediction).to_be_hidden()

    drop_files(page, {"reversed.csv": encode_table(rows[::-1])})
    expect(prediction).to_have_text("Predicted: V ventricularTrue label: V ventricular")
    payload = {"name": "short.csv", "mimeType": "", "buffer": b"1,2,3"}
    page.locator("#table").set_input_files([payload])
    expect(page.locator("#message")).to_contain_text("187")
    expect(prediction).to_be_hidden()
