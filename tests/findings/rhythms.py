"""Build beats from a string of labels, and derive their events and summary."""

import numpy as np
from hypothesis import strategies as st

from ectopy.core.beats import CLASSES, Beats
from ectopy.core.events import Event
from ectopy.core.metadata import Metadata, compute_clock_s
from ectopy.findings import Limits, compute_summary, find_events

BREAK_S = 5.0


def build_beats(pattern, rr_s=0.8, *, fs=1000.0, first_s=0.5, break_s=BREAK_S):
    """Build one beat per letter, `rr_s` apart. A `|` adds `break_s` and an invalid interval."""
    label = np.array(list(pattern.replace("|", "")), str)
    breaks = np.cumsum([len(part) for part in pattern.split("|")[:-1]], dtype=int)
    steps = np.r_[first_s, np.broadcast_to(rr_s, max(len(label) - 1, 0))][: len(label)]
    steps[breaks] += break_s
    sample = np.rint(np.cumsum(steps) * fs).astype(int)
    rr_ms = np.diff(sample, prepend=np.nan) * 1000 / fs
    rr_ms[breaks] = np.nan
    probabilities = (label[:, None] == np.array(CLASSES)).astype(np.float32)
    return Beats(fs, sample, label, probabilities, rr_ms, np.unique(label, return_inverse=True)[1])


def build_events(beats, extra_events=(), limits=None):
    """Detect the events of `beats`, and add an unreadable event in each invalid interval."""
    time_s = beats.time_s.tolist()
    gaps = [
        Event(
            "unreadable",
            max(time_s[index] - BREAK_S, time_s[index - 1] + 0.2) - 0.1,
            time_s[index] - 0.1,
            "Noise.",
        )
        for index in np.flatnonzero(np.isnan(beats.rr_ms))[1:]
    ]
    return (*extra_events, *gaps, *find_events(beats, limits or Limits()))


def build_metadata(duration_s, start=None, **fields):
    defaults = {
        "format_version": 2,
        "ectopy": "1",
        "name": "recording",
        "fs": 1000.0,
        "leads": ["II"],
        "calibrated": True,
        "assumptions": [],
        "models": {"beats": "1"},
        "limits": Limits(),
        "lead_usable_share": [1.0],
    }
    return Metadata(
        **defaults | fields, duration_s=duration_s, start_clock_s=compute_clock_s(start)
    )


def build_intervals(pr_cause=None, **values):
    """Return normal intervals, without a PR interval if `pr_cause` is given."""
    causes = {"pr_ms": pr_cause} if pr_cause else {}
    return {
        "pr_ms": None if pr_cause else 160,
        "qrs_ms": 90,
        "qtc_ms": 400,
        "causes": causes,
    } | values


def build_summary(
    beats, extra_events=(), *, duration_s=None, strip_class=None, intervals=None, **fields
):
    metadata = build_metadata(duration_s or float(beats.time_s.max(initial=0)) + 0.5, **fields)
    events = build_events(beats, extra_events, metadata.limits)
    return compute_summary(beats, events, metadata, strip_class=strip_class, intervals=intervals)


@st.composite
def generate_beats(draw, max_count=120):
    pieces = st.tuples(st.text("NNNSVVFQ", min_size=1, max_size=3), st.integers(1, 15))
    parts = draw(st.lists(st.lists(pieces, min_size=1, max_size=4), max_size=3))
    pattern = "|".join("".join(unit * times for unit, times in part) for part in parts)
    pattern = pattern[:max_count].rstrip("|")
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    mean_rr_s = draw(st.sampled_from([0.4, 0.58, 0.8, 1.25, 2.5]))
    rr_s = mean_rr_s * rng.uniform(0.6, 1.4, max(len(pattern.replace("|", "")) - 1, 0))
    return build_beats(pattern, rr_s, fs=draw(st.sampled_from([128.0, 130.165, 360.0])))
