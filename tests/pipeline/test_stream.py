import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from ecgs import EXCERPT_FS, load_excerpt, load_twelve_lead, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy import EctopyError, Recording, Stream, analyze, read
from ectopy.core.leads import STANDARD_LEADS
from ectopy.evaluation.ec57 import pair_beats
from ectopy.pipeline import processor


def replay_samples(samples, fs, packet_s=0.5, **options):
    """Return the stream, and each update with the stream's duration when it was returned."""
    stream, step = Stream(fs, **options), round(packet_s * fs)
    updates = [
        (stream.push_samples(samples[start : start + step]), stream.duration_s)
        for start in range(0, len(samples), step)
    ]
    return stream, updates


def assert_equal_analyses(actual, expected):
    assert actual.summary == expected.summary
    assert actual.events == expected.events
    for column in ("sample", "label", "probabilities", "rr_ms", "group", "label_source"):
        np.testing.assert_array_equal(
            getattr(actual.beats, column), getattr(expected.beats, column)
        )


@settings(max_examples=4)
@given(st.lists(st.integers(0, 108_000), max_size=6), st.sampled_from([1, 1e-3]))
def test_final_analysis_equals_batch_for_any_packet_sizes(cuts, scale):
    samples = scale * load_excerpt()
    samples[40_000:41_000] = np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processor, "MAX_CHUNK_S", 120)
        stream = Stream(EXCERPT_FS)
        for packet in np.split(samples, sorted(cuts)):
            stream.push_samples(packet)
        assert_equal_analyses(stream.finish_analysis(), analyze(Recording(samples, EXCERPT_FS)))


def test_twelve_lead_stream_equals_batch():
    stream, _ = replay_samples(1000 * load_twelve_lead(), 1000, 2, leads=STANDARD_LEADS, unit="uV")
    expected = analyze(Recording(1000 * load_twelve_lead(), 1000, STANDARD_LEADS, unit="uV"))
    assert_equal_analyses(stream.finish_analysis(), expected)


def test_provisional_beats_are_prompt_and_agree_with_batch():
    stream, updates = replay_samples(load_excerpt()[: round(100 * EXCERPT_FS)], EXCERPT_FS)
    time_s = np.concatenate([update.beats.time_s for update, _ in updates])
    label = np.concatenate([update.beats.label for update, _ in updates])
    delay_s = np.concatenate([now_s - update.beats.time_s for update, now_s in updates])
    final = stream.finish_analysis().beats
    final_rows, rows = pair_beats(final.time_s, time_s)
    assert np.diff(time_s).min() > 0.15
    assert np.quantile(delay_s, 0.95) < 4
    assert np.sum(final.label[final_rows] == label[rows]) > 0.9 * max(len(final), len(label))
    assert np.sum(label == "V") > 10


def test_gap_is_reported_once_and_makes_no_pause():
    stream, updates = replay_samples(load_excerpt()[:7200], EXCERPT_FS)
    events = [event for update, _ in updates for event in update.events]
    events += stream.push_gap(6).events
    for packet in np.split(load_excerpt()[9360:16_560], 20):
        events += stream.push_samples(packet).events
    starts_s = [event.start_s for event in events if "missing" in event.cause]
    assert starts_s == pytest.approx([20], abs=0.5)
    assert not {"pause", "asystole"} & {event.kind for event in events}
    samples = load_excerpt()[:16_560].copy()
    samples[7200:9360] = np.nan
    assert_equal_analyses(stream.finish_analysis(), analyze(Recording(samples, EXCERPT_FS)))


def test_vf_is_reported_within_seconds(database):
    recording = read(database("cudb") / "cu01.hea")
    onset_s = 214 - 190
    _, updates = replay_samples(recording.crop_time(190, 240).read(), recording.fs)
    reported_s = [now_s for update, now_s in updates for e in update.events if e.kind == "vf"]
    assert len(reported_s) == 1
    assert onset_s < reported_s[0] < onset_s + 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda stream: stream.push_samples(np.zeros((5, 3))), r"shape \(time, 2\)"),
        (lambda stream: stream.push_samples(np.zeros(4)), r"shape \(time, 2\)"),
        (lambda stream: stream.push_samples([["a", "b"]]), "Give numbers"),
        (lambda stream: stream.push_gap(-1), "non-negative"),
        (lambda stream: stream.push_gap(1e9), "over the limit"),
        (lambda stream: stream.finish_analysis(), "no samples"),
    ],
)
def test_invalid_call_raises_and_leaves_stream_usable(call, message):
    stream = Stream(250, ["I", "II"])
    with pytest.raises(EctopyError, match=message):
        call(stream)
    stream.push_samples(np.zeros((250, 2)))
    assert stream.finish_analysis().summary["duration_s"] == 1
    with pytest.raises(EctopyError, match="finished"):
        stream.push_samples(np.zeros((1, 2)))


def test_replay_example_prints_events_and_findings(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["replay", str(write_csv(tmp_path / "a.csv", 25))])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "replay_stream.py"))
    output = capsys.readouterr().out
    assert "tachycardia from" in output
    assert "ventricular ectopic" in output
