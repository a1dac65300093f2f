"""A recording's 12 standard leads, in their usual order."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS, normalize_lead_name
from ectopy.core.recording import Recording

# Five minutes, and a second for the extra samples that carts often write.
MAX_RESTING_S = 301
MAX_MISSING_LEADS = 3
LIMB_LEADS, CHEST_LEADS = STANDARD_LEADS[:6], STANDARD_LEADS[6:]

INDEPENDENT = [0, 1, 6, 7, 8, 9, 10, 11]
"""The indices of I, II and V1 to V6, of which the other four leads are linear combinations."""

FROM_INDEPENDENT = np.eye(12, dtype=np.float32)[INDEPENDENT]
FROM_INDEPENDENT[:2, 2:6] = [[-1, -0.5, 1, -0.5], [1, -0.5, -0.5, 1]]


def find_standard_columns(recording: Recording) -> dict[str, int]:
    """Return the column of each standard lead that `recording` has."""
    names = [normalize_lead_name(name) for name in recording.leads]
    return {lead: names.index(lead) for lead in STANDARD_LEADS if lead in names}


def find_missing_leads(recording: Recording, lead_count: int = 12) -> list[str]:
    """Return the independent leads, among the first `lead_count`, that `recording` lacks."""
    present = find_standard_columns(recording)
    required = (STANDARD_LEADS[index] for index in INDEPENDENT if index < lead_count)
    return [lead for lead in required if lead not in present]


def is_resting_12_lead(recording: Recording) -> bool:
    """Return whether `recording` is meant as one, even if it lacks some leads or their names."""
    return recording.duration_s <= MAX_RESTING_S and (
        len(find_missing_leads(recording)) <= MAX_MISSING_LEADS
        or len(find_standard_columns(recording)) >= len(INDEPENDENT)
        or len(recording.leads) == len(STANDARD_LEADS)
    )


def read_standard_leads(recording: Recording, start: int = 0, stop: int | None = None) -> Floats:
    """Read samples `start` to `stop` as (time, 12), in mV.

    Absent limb leads are derived from I and II. Any other absent lead is NaN.
    """
    samples, columns = recording.read(start, stop), find_standard_columns(recording)
    standard = samples.take([columns.get(lead, 0) for lead in STANDARD_LEADS], axis=1)
    for index, lead in enumerate(STANDARD_LEADS):
        if lead not in columns and index in INDEPENDENT:
            standard[:, index] = np.nan
        elif lead not in columns:
            with np.errstate(invalid="ignore"):
                standard[:, index] = standard[:, :2] @ FROM_INDEPENDENT[:2, index]
    return standard


def format_leads(leads: Iterable[str]) -> str:
    """Format standard leads in their usual order, as ``II, aVF, V3 to V6``."""
    selected = set(leads)
    parts = [lead for lead in LIMB_LEADS if lead in selected]
    for is_selected, group in groupby(CHEST_LEADS, selected.__contains__):
        run = list(group)
        if is_selected:
            parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return ", ".join(parts)
