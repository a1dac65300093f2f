"""Group the beats of a recording by label and morphology."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints, Labels
from ectopy.core.beats import CLASSES

# A narrow QRS spans two or three samples at 48 Hz. Without this Gaussian smoothing, a fiducial
# point that is 5 ms off would create another group.
_SMOOTHING = np.exp(-0.5 * np.subtract.outer(np.arange(32), np.arange(32)) ** 2, dtype=np.float32)
_QRS, _P_WAVE = slice(12, 24), slice(4, 13)  # −0.08 to 0.15 s, and −0.25 to −0.08 s
P_WAVE_WEIGHT = 0.7

MAX_DISTANCE = 0.25  # |a − b|² / (|a|² + |b|²): a correlation of 0.75, or amplitudes of 11 to 5
NOISE_WEIGHT = 32
MAX_FEATURE = 1000
MAX_TEMPLATE_COUNTS = {"N": 3, "S": 2, "V": 5, "F": 1, "Q": 3}
MIN_GROUP_FRACTION = 0.01  # of the beats with the same label
SUBSAMPLE_SIZE = 200
BLOCK_BEATS = 1 << 14  # Bounds the temporary arrays of a long recording.
PREMATURE_RR_RATIO = 0.85  # to the local mean interval
RR_MEAN_HALF_WIDTH = 8  # intervals
_INVERSE_GOLDEN_RATIO = 0.618_033_988_75


def cluster_beats(shapes: Floats, labels: Labels, rr_ms: Floats) -> Ints:
    """Assign each beat to a group of beats with the same label and a similar shape.

    Within a label, beats are clustered by QRS shape, and those that match no common shape form one
    residual group. S beats share the QRS of N beats, so their P wave and prematurity count too.

    Parameters
    ----------
    shapes
        (beats, leads, 26 to 32) baseline-free signal at 48 Hz with the QRS at index 16, in any
        unit; all zero where a lead is unusable.
    labels, rr_ms
        (beats,) class of each beat, and the interval before it in ms.

    Returns
    -------
    ndarray
        (beats,) group numbers in descending order of group size, from 0.
    """
    groups = np.zeros(len(labels), np.intp)
    for label in CLASSES:
        members = np.flatnonzero(labels == label)
        if not len(members):
            continue
        features = _extract_features(shapes, members, _QRS)
        if label == "S":
            p_features = P_WAVE_WEIGHT * _extract_features(shapes, members, _P_WAVE)
            features = np.concatenate([features, p_features], axis=2)
        cluster = _assign_templates(features, MAX_TEMPLATE_COUNTS[label])
        if label == "S":
            cluster = 2 * cluster + (_select_premature(rr_ms)[members] & (cluster > 0))
        groups[members] = groups.max() + 1 + cluster
    ranking = np.argsort(-np.bincount(groups), kind="stable")
    return np.argsort(ranking)[groups]


def _subsample_indices(count: int) -> Ints:
    """Return up to `SUBSAMPLE_SIZE` indices, at aperiodic steps that cannot alias bigeminy."""
    if count <= SUBSAMPLE_SIZE:
        return np.arange(count)
    return np.asarray((np.arange(SUBSAMPLE_SIZE) * _INVERSE_GOLDEN_RATIO % 1 * count).astype(int))


def _extract_features(shapes: Floats, members: Ints, window: slice) -> Floats:
    """Smooth and centre `window`. A clean lead has a norm near 1, and a noisy lead less."""
    kernel = _SMOOTHING[: shapes.shape[2], window]
    kernel = kernel - kernel.mean(axis=1, keepdims=True)
    successive = (_subsample_indices(len(members))[:, None] + np.arange(2)) % len(members)
    norms = np.ones((shapes.shape[1], 1), np.float32)
    for lead, pairs in enumerate(np.moveaxis(shapes[members[successive]] @ kernel, 2, 0)):
        if len(pairs := pairs[np.all(pairs.any(axis=2), axis=1)]):
            energy = np.median(np.sum(pairs[:, 0] ** 2, axis=1))
            # The lower quartile is taken over successive beats of the same shape.
            noise = np.quantile(np.sum((pairs[:, 1] - pairs[:, 0]) ** 2, axis=1), 0.25)
            norms[lead] = np.sqrt(energy + NOISE_WEIGHT * noise)
    # Half precision halves the largest temporary array of a long recording.
    features = np.empty((len(members), shapes.shape[1], kernel.shape[1]), np.float16)
    for start in range(0, len(members), BLOCK_BEATS):
        block = shapes[members[start : start + BLOCK_BEATS]].astype(np.float32)
        smoothed = (block.reshape(-1, len(kernel)) @ kernel).reshape(*block.shape[:2], -1)
        features[start : start + BLOCK_BEATS] = (smoothed / norms).clip(-MAX_FEATURE, MAX_FEATURE)
    return features


def _compute_distances(beats: Floats, others: Floats) -> Floats:
    """Return (beats, others) distances from 0 to 2 over the shared usable leads; 1 without any."""
    energy, other_energy = (np.einsum("blt,blt->bl", array, array) for array in (beats, others))
    total = energy @ (other_energy > 0).T + (energy > 0) @ other_energy.T
    product = beats.reshape(len(beats), -1) @ others.reshape(len(others), -1).T
    return np.asarray(1 - 2 * product / np.maximum(total, 1e-12))


def _assign_templates(features: Floats, max_count: int) -> Ints:
    """Extract templates greedily, and return each beat's, counted from 1; 0 if none matches."""
    templates: list[Floats] = []
    remaining = np.arange(len(features))
    while len(remaining) and len(templates) < max_count:
        subsample = features[remaining[_subsample_indices(len(remaining))]].astype(np.float32)
        is_similar = _compute_distances(subsample, subsample) < MAX_DISTANCE / 2
        cluster = subsample[is_similar[is_similar.sum(axis=1).argmax()]]
        usable_count = np.maximum(cluster.any(axis=2).sum(axis=0, dtype=np.float32), 1)
        template = cluster.sum(axis=0) / usable_count[:, None]
        is_match = _find_nearest(features, remaining, template[None])[1] < MAX_DISTANCE
        if templates and is_match.sum() < max(2, MIN_GROUP_FRACTION * len(features)):
            break
        templates.append(template)
        remaining = remaining[~is_match]
    nearest, distance = _find_nearest(features, np.arange(len(features)), np.array(templates))
    return np.where(distance < MAX_DISTANCE, nearest + 1, 0)


def _find_nearest(features: Floats, rows: Ints, templates: Floats) -> tuple[Ints, Floats]:
    """Return the index of, and the distance to, the nearest template of each of `rows`."""
    nearest, distance = np.empty(len(rows), np.int8), np.empty(len(rows), np.float32)
    for start in range(0, len(rows), BLOCK_BEATS):
        block = slice(start, start + BLOCK_BEATS)
        distances = _compute_distances(features[rows[block]].astype(np.float32), templates)
        nearest[block], distance[block] = distances.argmin(axis=1), distances.min(axis=1)
    return nearest, distance


def _select_premature(rr_ms: Floats) -> Bools:
    is_valid = np.isfinite(rr_ms)
    kernel = np.ones(2 * RR_MEAN_HALF_WIDTH + 1)
    total_ms, count = (
        np.convolve(values, kernel)[RR_MEAN_HALF_WIDTH:-RR_MEAN_HALF_WIDTH]
        for values in (np.where(is_valid, rr_ms, 0), is_valid)
    )
    return np.asarray(rr_ms * count < PREMATURE_RR_RATIO * total_ms)
