"""Tachycardias that are longer than the classifier's context.

After a few minutes, the median beat and rate are those of the tachycardia itself. Its origin then
follows only from its onset and offset, and from the rest of the recording.
"""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints, Labels
from ectopy.core.spans import find_runs, merge_spans
from ectopy.dsp.running import compute_nanmedian, compute_running_median

MAX_RR_S = 0.55
MIN_BEAT_COUNT = 30
MIN_LONG_EPISODE_BEATS = 90
ABRUPT_RATIO = 1.3  # of the intervals outside a boundary to those inside it
MAX_REGULAR_CHANGE = 0.05  # relative, from one interval to the next
BOUNDARY_BEATS = 8
MAJORITY_FRACTION, DOMINANT_FRACTION, UNIFORM_FRACTION = 0.75, 0.9, 0.8
OUT_OF_CONTEXT_BEATS = 300
SAME_SHAPE, SIMILAR_SHAPE, OTHER_SHAPE = 0.93, 0.7, 0.3  # QRS correlations
# The correlation with the adjacent slower beats. In DS1 and svdb, every SVT of over 8 beats is
# above it, and every VT of over 9 beats is below it.
CONDUCTED_SHAPE = 0.78
MIN_SINUS_RR_S = 60 / 140
_QRS = slice(11, 23)  # of `ClassifiedBeats.shapes`


@dataclass(frozen=True)
class TachycardiaEpisode:
    """The beats from `first` to before `stop`.

    `rr_ratios` is (2,): at the onset and the offset, the interval outside over the one inside.
    """

    first: int
    stop: int
    rr_ratios: Floats

    @property
    def beats(self) -> slice:
        return slice(self.first, self.stop)

    @property
    def is_abrupt(self) -> Bools:
        """(2,): for the onset and the offset."""
        return self.rr_ratios >= ABRUPT_RATIO


def find_tachycardia_episodes(rr_s: Floats) -> list[TachycardiaEpisode]:
    """Return the runs of `MIN_BEAT_COUNT` or more beats whose median interval is under MAX_RR_S."""
    if len(rr_s) < MIN_BEAT_COUNT:
        return []
    runs, episodes = find_runs(compute_running_median(rr_s, BOUNDARY_BEATS // 2) < MAX_RR_S), []
    padded = np.pad(rr_s, BOUNDARY_BEATS, constant_values=np.nan)
    for first, stop in runs[runs[:, 1] - runs[:, 0] >= MIN_BEAT_COUNT].tolist():
        (before_s, onset_s), (offset_s, after_s) = (
            compute_nanmedian(padded[index : index + 2 * BOUNDARY_BEATS].reshape(2, -1))
            for index in (first, stop)
        )
        ratios = np.array([before_s / onset_s, after_s / offset_s])
        episodes.append(TachycardiaEpisode(first, stop, ratios))
    return episodes


def is_svt(episode: TachycardiaEpisode, rr_s: Floats, is_s: Bools) -> bool:
    """Return whether `episode` is regular, with two abrupt boundaries or one at an S beat."""
    rr_s, is_s = rr_s[episode.beats], is_s[episode.beats]
    has_s = np.array([is_s[:BOUNDARY_BEATS].any(), is_s[-BOUNDARY_BEATS:].any()])
    is_unknown = np.isnan(episode.rr_ratios)
    is_regular = compute_nanmedian(np.abs(np.diff(rr_s)) / rr_s[1:]) < MAX_REGULAR_CHANGE
    # Sinus rhythm also halves its rate abruptly, at the onset of 2:1 block.
    is_paroxysmal = episode.is_abrupt.all() and not np.allclose(episode.rr_ratios, 2, atol=0.1)
    is_marked = (episode.is_abrupt | is_unknown).all() and (episode.is_abrupt & has_s).any()
    return bool(is_regular and (is_paroxysmal or is_marked))


def starts_with_s_beats(episode: TachycardiaEpisode, is_s: Bools) -> bool:
    """Return whether most of the first beats are S. Later ones resemble flutter."""
    return bool(is_s[episode.beats][:MIN_BEAT_COUNT].mean() > 0.5)


def propagate_boundary_labels(
    episodes: list[TachycardiaEpisode], is_v: Bools, shapes: Floats
) -> Bools:
    """Return which beats are V, if each long episode has throughout the origin of its boundaries.

    Only at a boundary did the classifier have slower beats to compare with. A missed VT costs more
    than a false one, so `SIMILAR_SHAPE` makes a beat V, and only `SAME_SHAPE` reverts one. Unless
    the onset is V, a QRS that matches the slower beats rules out VT.
    """
    result = is_v.copy()
    for episode in episodes:
        if episode.stop - episode.first < MIN_LONG_EPISODE_BEATS or not episode.is_abrupt.any():
            continue
        starts = np.array([episode.first, episode.stop - MIN_BEAT_COUNT])[episode.is_abrupt]
        boundary, beats = starts[:, None] + np.arange(MIN_BEAT_COUNT), episode.beats
        v_fractions = is_v[boundary].mean(axis=1)
        is_conducted = v_fractions[0] <= MAJORITY_FRACTION and _is_conducted(episode, is_v, shapes)
        if is_conducted or (v_fractions < 1 - MAJORITY_FRACTION).all():
            # An isolated V beat differed from the tachycardia itself, so its label is reliable.
            is_isolated = compute_running_median(is_v[beats].astype(float), BOUNDARY_BEATS) < 0.5
            examples = shapes[beats if is_conducted else boundary[~is_v[boundary]]]
            correlation = compute_template_correlation(shapes[beats], examples)
            result[beats] &= is_isolated | (correlation <= SAME_SHAPE)
        elif (v_fractions > MAJORITY_FRACTION).any():
            examples = shapes[boundary[is_v[boundary]]]
            result[beats] |= compute_template_correlation(shapes[beats], examples) > SIMILAR_SHAPE
    return result


def _is_conducted(episode: TachycardiaEpisode, is_v: Bools, shapes: Floats) -> bool:
    """Return whether the episode's QRS matches that of the slower beats on both sides."""
    width = 2 * BOUNDARY_BEATS
    adjacent = np.r_[episode.first - width : episode.first, episode.stop : episode.stop + width]
    adjacent = adjacent[(adjacent >= 0) & (adjacent < len(is_v))]
    examples = shapes[adjacent[~is_v[adjacent]]]
    if not len(examples):
        return False
    correlation = compute_template_correlation(shapes[episode.beats], examples)
    return bool(np.median(correlation) > CONDUCTED_SHAPE)


def find_outlier_beats(episode: TachycardiaEpisode, shapes: Floats) -> Ints:
    """Return the indices of the beats of another shape, but for the first, often aberrant, ones."""
    correlation = compute_template_correlation(shapes[episode.beats], shapes[episode.beats])
    outliers = np.flatnonzero(correlation < OTHER_SHAPE)
    return episode.first + outliers[outliers >= BOUNDARY_BEATS]


def find_conducted_tachycardia(
    episodes: list[TachycardiaEpisode], rr_s: Floats, label: Labels, shapes: Floats
) -> Bools:
    """Return the beats of long V runs that are more likely the dominant, wide QRS at a fast rate.

    Such a run has the shape of the recording's N beats. If there are none, it has a uniform shape
    at a rate that sinus tachycardia often reaches. An episode whose labels alternate between V and
    N counts as one run.
    """
    selected, is_v = np.zeros(len(label), bool), label == "V"
    min_length = min(OUT_OF_CONTEXT_BEATS, UNIFORM_FRACTION * len(label))
    v_runs = merge_spans(find_runs(is_v), gap=3)
    candidates = [
        *((slice(*run), DOMINANT_FRACTION) for run in v_runs[np.diff(v_runs)[:, 0] >= min_length]),
        *((episode.beats, 1 - MAJORITY_FRACTION) for episode in episodes),
    ]
    for beats, min_v_fraction in candidates:
        length = beats.stop - beats.start
        if length < min_length:
            continue
        longest_v_run = np.diff(find_runs(is_v[beats])).max(initial=0)
        if is_v[beats].mean() <= min_v_fraction and longest_v_run < MIN_BEAT_COUNT:
            continue
        examples, is_normal = shapes[beats][is_v[beats]], label == "N"
        is_same = compute_template_correlation(shapes[beats], examples) > SAME_SHAPE
        is_normal[beats] &= ~is_same
        if is_normal.sum() >= min(length / 10, MIN_BEAT_COUNT):
            correlation = compute_template_correlation(shapes[is_normal], examples)
            is_conducted = bool(np.median(correlation) > SAME_SHAPE)
        else:
            is_slow = compute_nanmedian(rr_s[beats]) > MIN_SINUS_RR_S
            is_conducted = bool(is_same.mean() > UNIFORM_FRACTION and is_slow)
        selected[beats] |= is_same & is_conducted
    return selected


def compute_template_correlation(shapes: Floats, examples: Floats) -> Floats:
    """Return the correlation of each QRS of `shapes` with the median QRS of `examples`.

    Both are (beats, leads, time), as in `ClassifiedBeats.shapes`.
    """
    template = np.median(_normalize_qrs(examples), axis=0)
    return np.asarray(_normalize_qrs(shapes) @ template / (np.linalg.norm(template) + 1e-9))


def _normalize_qrs(shapes: Floats) -> Floats:
    """Return each QRS as a unit vector with zero mean in every lead."""
    qrs = shapes[..., _QRS].astype(np.float32)
    qrs = (qrs - qrs.mean(axis=2, keepdims=True)).reshape(len(qrs), qrs.shape[1] * qrs.shape[2])
    return np.asarray(qrs / (np.linalg.norm(qrs, axis=1, keepdims=True) + 1e-9))
