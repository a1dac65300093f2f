"""Named rules that correct the classifier's labels where a whole episode contradicts them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.core.arrays import Bools, Floats, Ints, Labels
from ectopy.core.beats import (
    CLASSES,
    MODEL_SOURCE,
    LabelSources,
    decode_labels,
    encode_labels,
    fill_label_sources,
)
from ectopy.core.events import get_event_spans
from ectopy.core.spans import find_runs, is_inside
from ectopy.rhythm.bundle_branch_block import find_bundle_branch_block
from ectopy.rhythm.classified_episodes import ClassifiedEpisodes
from ectopy.rhythm.sinus_arrhythmia import find_gradual_runs, find_sinus_p_wave_runs
from ectopy.rhythm.tachycardia import (
    OUT_OF_CONTEXT_BEATS,
    SAME_SHAPE,
    compute_template_correlation,
    find_conducted_tachycardia,
    find_outlier_beats,
    propagate_boundary_labels,
)

MIN_V_RUN_BEATS = 3


class Transfer(NamedTuple):
    """For the selected beats, move the probability of each of `sources` to the class `target`."""

    selection: Bools | Ints | slice
    sources: str
    target: str


Rule: TypeAlias = Callable[[ClassifiedBeats, ClassifiedEpisodes, Labels], Iterator[Transfer]]
"""Takes the classifier's outputs, the episodes, and the labels, which each transfer updates."""


def apply_tachycardia_boundaries(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Give a long tachycardia the origin that it has at its abrupt onset or offset."""
    was_v = label == "V"
    is_v = propagate_boundary_labels(episodes.tachycardias, was_v, beats.shapes)
    yield Transfer(was_v & ~is_v, "V", "N")
    yield Transfer(is_v & ~was_v, "NSQ", "V")


def apply_conducted_tachycardia(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make a long V run N if it has the dominant QRS."""
    selection = find_conducted_tachycardia(
        episodes.tachycardias, episodes.rr_s, label, beats.shapes
    )
    yield Transfer(selection, "V", "N")


def apply_bundle_branch_block(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make wide beats N if they keep the dominant P wave and PR interval."""
    yield Transfer(find_bundle_branch_block(episodes.rr_s, label, beats.shapes), "V", "N")


def apply_gradual_onset(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make a long S run N if the rate changes gradually at both of its ends."""
    yield Transfer(find_gradual_runs(episodes.rr_s, label, episodes.tachycardias), "S", "N")


def apply_sinus_p_wave(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make S beats N if they have the sinus P wave and no abrupt onset."""
    yield Transfer(find_sinus_p_wave_runs(episodes.rr_s, label, beats.shapes), "S", "N")


def apply_svt_outliers(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make an S beat of another shape V, since no second focus conducts during an SVT."""
    # Noise also changes a beat's shape, but does not make V more probable than N.
    p_n, p_v = (beats.probabilities[:, CLASSES.index(name)] for name in "NV")
    for episode in episodes.svts:
        outliers = find_outlier_beats(episode, beats.shapes)
        yield Transfer(outliers[((label == "S") & (p_v > p_n))[outliers]], "S", "V")


def apply_abrupt_tachycardia(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make the N beats S in a regular tachycardia that starts or stops abruptly."""
    for episode in episodes.svts:
        yield Transfer(episode.beats, "N", "S")


def apply_svt_spans(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make the N beats S where the rhythm network finds SVT."""
    yield Transfer(is_inside(beats.time_s, episodes.spans.svt_s), "N", "S")


def apply_ventricular_spans(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make the beats V where the rhythm network finds a ventricular rhythm."""
    is_ventricular = is_inside(beats.time_s, episodes.spans.ventricular_s)
    # The network has little context at a recording's ends, so the beats there follow their shape.
    for edge, neighbor in ((0, 1), (-1, -2)) if len(label) > 1 else ():
        if is_ventricular[neighbor]:
            shapes = beats.shapes[[edge]], beats.shapes[[neighbor]]
            is_ventricular[edge] |= compute_template_correlation(*shapes)[0] > SAME_SHAPE
    if len(label) >= OUT_OF_CONTEXT_BEATS and is_ventricular.any():
        # That network sees seconds, and cannot know that this is the recording's dominant QRS.
        candidate = np.where(is_ventricular, "V", label)
        is_ventricular &= ~find_conducted_tachycardia(
            episodes.tachycardias, episodes.rr_s, candidate, beats.shapes
        )
    yield Transfer(is_ventricular, "NSQ", "V")


def apply_non_ventricular_spans(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make V runs N where the rhythm network rules out a ventricular rhythm."""
    is_excluded = (label == "V") & is_inside(beats.time_s, episodes.spans.non_ventricular_s)
    runs = find_runs(is_excluded)
    runs = runs[runs[:, 1] - runs[:, 0] >= MIN_V_RUN_BEATS]
    yield Transfer(is_inside(np.arange(len(label)), runs), "V", "N")


def apply_av_block(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make S beats N in AV block, where a conducted beat is early only beside a blocked one."""
    yield Transfer(is_inside(beats.time_s, episodes.spans.av_block_s), "S", "N")


def apply_af(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make S beats N in AF, which has no sinus rhythm for a beat to be premature in."""
    af_s = get_event_spans(episodes.events, "af", "af_burst")
    yield Transfer(is_inside(beats.time_s, af_s), "S", "N")


def apply_noisy_strip(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, label: Labels
) -> Iterator[Transfer]:
    """Make ectopic beats N in a noisy strip, where most of them are artefacts."""
    if episodes.strip_class == "noisy":
        yield Transfer(slice(None), "SVF", "N")


RULES: dict[str, Rule] = {
    "tachycardia_boundary": apply_tachycardia_boundaries,
    "conducted_tachycardia": apply_conducted_tachycardia,
    "bundle_branch_block": apply_bundle_branch_block,
    "svt_outlier": apply_svt_outliers,
    "sinus_p_wave": apply_sinus_p_wave,
    "non_ventricular_run": apply_non_ventricular_spans,
    "svt": apply_svt_spans,
    "gradual_onset": apply_gradual_onset,
    "abrupt_tachycardia": apply_abrupt_tachycardia,
    "ventricular_rhythm": apply_ventricular_spans,
    "av_block": apply_av_block,
    "af": apply_af,
    "noisy_strip": apply_noisy_strip,
}
"""The rules in the order of application, by the name that `label_source` shows."""


@dataclass(frozen=True)
class RelabeledBeats:
    """The fields of `Beats` that relabeling sets."""

    label: Labels
    probabilities: Floats
    rr_ms: Floats
    model_label: Labels
    label_source: LabelSources


def apply_rules(
    beats: ClassifiedBeats, episodes: ClassifiedEpisodes, rules: Mapping[str, Rule] = RULES
) -> RelabeledBeats:
    """Apply `rules` in order. A beat's `label_source` is the last rule that changed its label."""
    probabilities, model_label = beats.probabilities.copy(), decode_labels(beats.probabilities)
    label, label_source = model_label.copy(), fill_label_sources(len(model_label))
    indices = np.arange(len(label))
    for name, rule in rules.items():
        for selection, sources, target in rule(beats, episodes, label):
            if not len(rows := indices[selection]):
                continue
            columns = np.ix_(rows, encode_labels(np.array(list(sources))))
            probabilities[rows, CLASSES.index(target)] += probabilities[columns].sum(axis=1)
            probabilities[columns] = 0
            new_label = decode_labels(probabilities[rows])
            label_source[rows[new_label != label[rows]]] = name
            label[rows] = new_label
    label_source[label == model_label] = MODEL_SOURCE
    return RelabeledBeats(label, probabilities, 1000 * episodes.rr_s, model_label, label_source)
