"""The recording-level stages that give the final beats and the events found in the signal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.beats.detection import convert_to_samples
from ectopy.beats.single import classify_rows, cut_rows, get_input_kind
from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import Beats
from ectopy.core.events import Event
from ectopy.core.recording import Recording
from ectopy.core.summary import StripClass
from ectopy.pipeline.model_set import ModelSet
from ectopy.pipeline.processor import ProcessedSignal
from ectopy.rhythm.classified_episodes import detect_classified_episodes
from ectopy.rhythm.episodes import Episodes, detect_episodes
from ectopy.rhythm.relabeling import apply_rules
from ectopy.rhythm.strip import classify_strip, mark_noisy_gaps


@dataclass(frozen=True)
class LabeledSignal:
    """The beats and the signal events of a recording.

    Attributes
    ----------
    beats, events
        On the time axis of the uncropped recording. The beats are not clustered yet.
    af_probability, shapes
        As in `ClassifiedBeats`.
    beat_s, defects
        The QRS times, finer than a sample, and the (leads, cells) defects, from the first sample
        of the crop.
    """

    beats: Beats
    events: list[Event]
    af_probability: Floats
    shapes: Floats
    beat_s: Floats
    defects: Ints
    strip_class: StripClass | None


def label_signal(
    recording: Recording,
    processed: ProcessedSignal,
    models: ModelSet,
    *,
    is_provisional: bool = False,
) -> LabeledSignal:
    """Detect the episodes, and relabel the beats. A provisional window has no strip class."""
    classified = processed.beats
    if single_beat_model := models.get_user_model("single_beat"):
        rows = cut_rows(get_input_kind(single_beat_model), recording, classified.time_s)
        classified = replace(classified, probabilities=classify_rows(single_beat_model, rows))

    def detect_with_defects(beats: ClassifiedBeats, defects: Ints) -> Episodes:
        return detect_episodes(
            beats, processed.evidence, defects, processed.vf_s, recording.duration_s
        )

    episodes, strip_class = detect_with_defects(classified, processed.defects), None
    if not is_provisional:
        strip_class = classify_strip(
            recording,
            episodes.beats,
            episodes.defects,
            episodes.events,
            episodes.spans,
            models.load_model("strip"),
        )
    if strip_class == "noisy":
        defects = mark_noisy_gaps(episodes.defects, episodes.beats.time_s)
        episodes = detect_with_defects(episodes.beats, defects)
    classified, events, defects = episodes.beats, episodes.events, episodes.defects
    classified_episodes = detect_classified_episodes(
        classified, episodes.breaks_s, recording.duration_s, episodes.spans, strip_class
    )
    relabeled = apply_rules(classified, classified_episodes)
    beats = Beats(
        recording.fs,
        convert_to_samples(classified.time_s, recording) + recording.offset_samples,
        relabeled.label,
        relabeled.probabilities,
        relabeled.rr_ms,
        np.zeros(len(relabeled.label), int),
        relabeled.model_label,
        relabeled.label_source,
    )
    events = shift_events(events + classified_episodes.events, recording.offset_s)
    return LabeledSignal(
        beats,
        events,
        classified.af_probability,
        classified.shapes,
        classified.time_s,
        defects,
        strip_class,
    )


def shift_events(events: Sequence[Event], offset_s: float) -> list[Event]:
    if not offset_s:
        return list(events)
    return [replace(e, start_s=e.start_s + offset_s, end_s=e.end_s + offset_s) for e in events]
