"""Detect the episodes that follow from the beat classifier's outputs. No label changes here."""

from dataclasses import dataclass

from ectopy.beats.classification import ClassifiedBeats
from ectopy.beats.windows import compute_rr_intervals
from ectopy.core.arrays import Floats
from ectopy.core.beats import decode_labels
from ectopy.core.events import Event
from ectopy.core.spans import is_inside
from ectopy.core.summary import StripClass
from ectopy.rhythm.af import apply_strip_verdict, detect_af, find_irregular_beats
from ectopy.rhythm.spans import RhythmSpans
from ectopy.rhythm.tachycardia import (
    TachycardiaEpisode,
    find_tachycardia_episodes,
    is_svt,
    starts_with_s_beats,
)


@dataclass(frozen=True)
class ClassifiedEpisodes:
    """All that the relabeling rules read besides the beats.

    Attributes
    ----------
    rr_s
        (beats,): the interval since the previous beat; NaN across a break.
    tachycardias, svts
        The fast episodes, and those of them that start or stop abruptly and are regular.
    spans
        The rhythm network's spans.
    strip_class
        The strip classifier's verdict; None for a long recording.
    events
        The `af` and `af_burst` events.
    """

    rr_s: Floats
    tachycardias: list[TachycardiaEpisode]
    svts: list[TachycardiaEpisode]
    spans: RhythmSpans
    strip_class: StripClass | None
    events: list[Event]


def detect_classified_episodes(
    beats: ClassifiedBeats,
    breaks_s: Floats,
    duration_s: float,
    spans: RhythmSpans,
    strip_class: StripClass | None = None,
) -> ClassifiedEpisodes:
    """Detect tachycardias and AF.

    Parameters
    ----------
    breaks_s
        (spans, 2): the spans without beats, which are unreadable signal and VF.
    spans
        Flutter counts as AF. SVT and AV block exclude it.
    strip_class
        For a strip, the verdict on all of it, which overrides that of the single beats on AF.
    """
    rr_s = compute_rr_intervals(beats.time_s, breaks_s)
    label = decode_labels(beats.probabilities)
    is_s = label == "S"
    tachycardias = find_tachycardia_episodes(rr_s)
    svts = [episode for episode in tachycardias if is_svt(episode, rr_s, is_s)]
    af_probability = beats.af_probability.copy()
    for episode in svts:
        af_probability[episode.beats] *= not starts_with_s_beats(episode, is_s)
    for spans_s, probability in ((spans.svt_s, 0), (spans.av_block_s, 0), (spans.flutter_s, 1)):
        af_probability[is_inside(beats.time_s, spans_s)] = probability
    is_irregular = find_irregular_beats(rr_s, label == "N") & (af_probability > 0)
    events = detect_af(beats.time_s, af_probability, is_irregular, breaks_s, duration_s)
    if strip_class:
        events = apply_strip_verdict(events, strip_class, beats.time_s, breaks_s, duration_s)
    return ClassifiedEpisodes(rr_s, tachycardias, svts, spans, strip_class, events)
