"""The leads that are delineated, and the frontal axes that the limb leads give."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.recording import Recording
from ectopy.core.standard_leads import LIMB_LEADS, find_standard_columns

# Each limb lead's (leftward, downward) sensitivity. The augmented leads have a gain of √3 / 2.
_ROOT_3 = np.sqrt(3)
LEAD_VECTORS = np.array([[4, 0], [2, 2], [-2, 2], [-3, -1], [3, -1], [0, 2]]) * [1, _ROOT_3] / 4
# An axis is indeterminate if the wave's net deflection is under this fraction of its absolute one.
MIN_NET_FRACTION = 0.05


def select_independent_leads(recording: Recording) -> list[int]:
    """Return the columns of `recording`, less the limb leads that follow from I and II."""
    columns = find_standard_columns(recording)
    has_both = {"I", "II"} <= columns.keys() and len(columns) > len(LIMB_LEADS)
    derived = [columns.get(lead) for lead in LIMB_LEADS[2:]] if has_both else []
    return [column for column in range(len(recording.leads)) if column not in derived]


def find_limb_leads(recording: Recording) -> tuple[list[int], Floats]:
    """Return the columns of the limb leads that `recording` names, and their (leads, 2) vectors."""
    columns = find_standard_columns(recording)
    present = [index for index, lead in enumerate(LIMB_LEADS) if lead in columns]
    return [columns[LIMB_LEADS[index]] for index in present], LEAD_VECTORS[present]


def compute_axes(net: Floats, absolute: Floats, vectors: Floats) -> Floats:
    """Return the least-squares frontal axis in degrees, NaN where it is indeterminate.

    Parameters
    ----------
    net, absolute
        (count, waves, leads): each wave's deflection in the limb leads, NaN for an unusable lead.
    vectors
        (leads, 2), from `find_limb_leads`.

    Returns
    -------
    numpy.ndarray
        (count, waves), from -180 to 180, positive downward.
    """
    is_usable = np.isfinite(net)
    gram = np.einsum("cwl,li,lj->cwij", is_usable, vectors, vectors) + 1e-9 * np.eye(2)
    net = np.nan_to_num(net)
    x, y = np.moveaxis(np.linalg.solve(gram, (net @ vectors)[..., None])[..., 0], -1, 0)
    is_determinate = is_usable.sum(axis=2) >= 2
    is_determinate &= np.abs(net).sum(axis=2) > MIN_NET_FRACTION * np.nansum(absolute, 2)
    return np.where(is_determinate, np.degrees(np.arctan2(y, x)), np.nan)
