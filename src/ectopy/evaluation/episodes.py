"""EC57's episode-by-episode comparison, by the rules of PhysioNet's `epicmp`."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import compute_overlap, subtract_spans
from ectopy.evaluation.ec57 import EPSILON_S, LEARNING_S


def compare_episodes(
    reference: Floats, test: Floats, start_s: float = LEARNING_S, ignored: Floats | None = None
) -> dict[str, Floats]:
    """Count the episodes and the seconds that the two sides share.

    Parameters
    ----------
    reference, test
        (episodes, 2): sorted, disjoint spans in seconds. Any overlap is a match.
    start_s
        The end of the learning period.
    ignored
        Spans that count on neither side.

    Returns
    -------
    dict
        For ``episodes`` and for ``duration``: (matched reference, reference, matched test, test).
    """
    sides = [np.maximum(spans[spans[:, 1] > start_s], start_s) for spans in (reference, test)]
    episodes, duration = [], []
    for side, other in (sides, sides[::-1]):
        length_s = side[:, 1] - side[:, 0]
        if ignored is not None:
            length_s = length_s - compute_overlap(side[:, 0], side[:, 1], ignored)
            other = subtract_spans(other, ignored)
        overlap_s = compute_overlap(side[:, 0], side[:, 1], other)
        episodes += [np.sum(overlap_s > EPSILON_S), np.sum(length_s > EPSILON_S)]
        duration += [overlap_s.sum(), length_s.sum()]
    return {"episodes": np.array(episodes), "duration": np.array(duration)}
