"""Build analyses of synthetic ECGs with known beats, and parse their reports."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
from ecgs import synthesize_ecg
from findings.rhythms import build_events, build_metadata

from ectopy.core.recording import Recording
from ectopy.findings import compute_summary
from ectopy.pipeline.analysis import Analysis
from ectopy.report import render


def build_signal(beats, duration_s=None):
    label = [letter if letter in "NS" else "V" for letter in beats.label]
    duration_s = duration_s or beats.time_s.max(initial=0) + 0.5
    return synthesize_ecg(beats.time_s, label, fs=beats.fs, duration_s=duration_s)


def build_analysis(
    beats, extra_events=(), *, samples=None, usable=None, has_signal=True, **options
):
    """Build an analysis whose `Recording` gets `options`."""
    recording = None
    metadata = build_metadata(float(beats.time_s.max(initial=0)) + 0.5, fs=beats.fs)
    if has_signal:
        samples = build_signal(beats) if samples is None else samples
        recording = Recording(samples, beats.fs, **options)
        metadata = build_metadata(
            recording.duration_s,
            recording.start,
            name=recording.name,
            fs=recording.fs,
            leads=recording.leads,
            calibrated=recording.calibrated,
            assumptions=recording.assumptions,
            lead_usable_share=usable or [1.0] * len(recording.leads),
        )
    events = build_events(beats, extra_events)
    return Analysis(
        recording=recording,
        beats=beats,
        events=events,
        metadata=metadata,
        summary=compute_summary(beats, events, metadata),
        af_probability=np.zeros(len(beats)),
    )


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag in ("meta", "br"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parse_html(html):
    parser = _Parser()
    parser.feed(str(html))
    return parser.builder.close()


def render_page(*arguments, **options):
    return parse_html(render(build_analysis(*arguments, **options)))


def get_text(element):
    return " ".join("".join(element.itertext()).split())


def find_by_class(element, style):
    return [child for child in element.iter() if style in child.get("class", "").split()]


def parse_strokes_mm(path):
    """Return the (x, y) points of each subpath of a trace."""
    scale = float(path.get("transform").removeprefix("scale(").removesuffix(")"))
    steps = path.get("d").replace("l", " ").replace("-", " -").split("M")[1:]
    return [
        np.array(subpath.split(), int).reshape(-1, 2).cumsum(axis=0) * scale for subpath in steps
    ]
