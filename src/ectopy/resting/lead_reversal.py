"""Swapped limb electrodes, as linear maps of the 12 standard leads."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.standard_leads import FROM_INDEPENDENT
from ectopy.core.wording import format_list

# For the RA, LA and LL cables in turn, the index of the limb that each is attached to.
_LIMB_INDICES = {
    "LA/RA": (1, 0, 2),
    "LA/LL": (0, 2, 1),
    "RA/LL": (2, 1, 0),
    "RA/LA/LL": (1, 2, 0),
    "RA/LL/LA": (2, 0, 1),
}
REVERSALS = tuple(_LIMB_INDICES)
_ELECTRODE_NAMES = {"RA": "right arm", "LA": "left arm", "LL": "left leg"}


def describe_reversal(reversal: str) -> str:
    """Return a clause that names the electrodes of one of `REVERSALS`."""
    names = format_list([_ELECTRODE_NAMES[electrode] for electrode in reversal.split("/")])
    return f"the {names} electrodes appear to be swapped"


def build_reversal_matrix(reversal: str) -> Floats:
    """Return the (12, 12) matrix `m` for which `samples @ m` is recorded with `reversal`.

    The matrix is a signed permutation, so its transpose undoes the reversal. The chest leads do
    not change, because Wilson's central terminal is the mean of all three limbs.
    """
    # Rows are RA, LA and LL; columns are the six limb leads.
    from_limbs = np.array([[-1, -1], [1, 0], [0, 1]]) @ FROM_INDEPENDENT[:2, :6]
    recorded = np.empty_like(from_limbs)
    recorded[list(_LIMB_INDICES[reversal])] = from_limbs
    is_same, is_inverted = (
        (sign * from_limbs[:, :, None] == recorded[:, None]).all(axis=0) for sign in (1, -1)
    )
    matrix = np.eye(12, dtype=np.float32)
    matrix[:6, :6] = is_same.astype(np.float32) - is_inverted
    return matrix
