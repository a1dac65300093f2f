"""Transformations of the input that must not change the beats."""

import numpy as np
import pytest
import soxr
from ecgs import EXCERPT_FS, load_excerpt, load_twelve_lead
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy import Recording, analyze
from ectopy.beats.features import PAGE_BEATS
from ectopy.beats.paging import Paginator
from ectopy.beats.windows import BeatWindows
from ectopy.evaluation.ec57 import pair_beats
from ectopy.pipeline import processor


def find_beats(samples, fs=EXCERPT_FS, **options):
    return analyze(Recording(samples, fs), **options).beats


def assert_same_beats(first, second):
    assert len(first) > 5
    assert first.label.tolist() == second.label.tolist()
    assert np.abs(first.sample - second.sample).max() <= 1


@pytest.fixture(scope="module")
def baseline():
    return find_beats(load_excerpt())


@settings(max_examples=12)
@given(st.sampled_from([-1, 1]), st.floats(-6, 5), st.floats(-20, 20))
def test_beats_are_invariant_to_polarity_gain_and_offset(baseline, sign, decades, offset_mv):
    assert_same_beats(baseline, find_beats(sign * 10**decades * (load_excerpt() + offset_mv)))


def test_integer_counts_give_same_beats(baseline):
    assert_same_beats(baseline, find_beats(np.rint(200 * load_excerpt() + 1024).astype(np.int16)))


@settings(max_examples=8)
@given(st.permutations(range(12)), st.lists(st.sampled_from([-3, 1]), min_size=12, max_size=12))
def test_beats_are_invariant_to_lead_order_and_lead_gain(order, gains):
    assert_same_beats(
        find_beats(load_twelve_lead(), 1000), find_beats(load_twelve_lead()[:, order] * gains, 1000)
    )


def test_holter_beats_are_invariant_to_lead_order(database):
    from ectopy import read

    samples = read(database("mitdb") / "223.hea").read()
    assert_same_beats(find_beats(samples), find_beats(samples[:, ::-1] * [-1, 7]))


@pytest.mark.parametrize("chunk_s", [120, 420])
def test_beats_are_invariant_to_chunk_length_and_thread_count(chunk_s, monkeypatch):
    samples = np.tile(load_excerpt(), 4)
    whole = find_beats(samples, threads=1)
    monkeypatch.setattr(processor, "MAX_CHUNK_S", chunk_s)
    assert len(whole) > 2 * PAGE_BEATS
    assert_same_beats(whole, find_beats(samples, threads=3))


@given(st.lists(st.integers(0, 1500), max_size=6))
def test_pages_label_each_beat_once_for_any_split(sizes):
    def build_windows(time_s):
        return BeatWindows(time_s, time_s, time_s, time_s, time_s > 0)

    def list_pages(parts):
        paginator = Paginator()
        pages = [page for part in parts for page in paginator.push_windows(build_windows(part))]
        return [page.time_s[rows].tolist() for page, rows in [*pages, *paginator.flush_pages()]]

    time_s = np.arange(sum(sizes))
    pages = list_pages(np.split(time_s, np.cumsum(sizes, dtype=int)))
    assert [beat for page in pages for beat in page] == time_s.tolist()
    assert pages == list_pages([time_s])


@pytest.mark.parametrize("fs", [100, 130.165, 512.508, 2000])
def test_beats_are_nearly_invariant_to_sampling_rate(baseline, fs):
    other = find_beats(soxr.resample(load_excerpt(), EXCERPT_FS, fs), fs)
    first, second = pair_beats(baseline.time_s, other.time_s, window_s=0.012)
    assert len(first) >= 0.99 * max(len(baseline), len(other))
    assert np.mean(baseline.label[first] == other.label[second]) >= 0.98
