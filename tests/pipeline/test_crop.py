import numpy as np
from ecgs import EXCERPT_FS, load_excerpt

from ectopy import Recording, analyze


def test_cropped_analysis_keeps_times_of_whole_recording():
    recording = Recording(load_excerpt(), EXCERPT_FS)
    cropped = analyze(recording.crop_time(start_s=60, stop_s=180))
    extracted = analyze(Recording(recording.read(21_600, 64_800), EXCERPT_FS))
    assert cropped.beats.sample.tolist() == (extracted.beats.sample + 21_600).tolist()
    assert [event.kind for event in cropped.events] == [event.kind for event in extracted.events]
    np.testing.assert_allclose(
        [event.start_s for event in cropped.events],
        [event.start_s + 60 for event in extracted.events],
    )
    assert (cropped.summary["start_s"], cropped.summary["duration_s"]) == (60, 120)
    assert cropped.summary["coverage"] == extracted.summary["coverage"]
    np.testing.assert_array_equal(
        cropped.recording.read(30_000, 30_010), recording.read(30_000, 30_010)
    )
