"""Check that a resting ECG can be assessed, so that a faulty one is never reported as normal."""

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.core.standard_leads import INDEPENDENT, find_missing_leads
from ectopy.core.wording import format_list
from ectopy.dsp.running import compute_nanmedian
from ectopy.quality.defects import Defect

MIN_BEAT_COUNT = 4
MIN_DURATION_S = 4.0
MIN_LEAD_RANGE_MV = 0.05
# A median lead whose peak-to-peak amplitude is outside this range has a wrong unit or gain.
PLAUSIBLE_RANGE_MV = (0.1, 15.0)
# The fractions of a window that a lead may lose. The median beat comes from the rest.
MAX_LOST_FRACTION, MAX_NOISY_FRACTION = 0.15, 0.8

_DEFECT_NAMES = {
    Defect.MISSING: "missing",
    Defect.FLAT: "flat",
    Defect.SATURATED: "saturated",
    Defect.BEATLESS: "without beats",
}


def find_recording_fault(recording: Recording, lead_count: int) -> str | None:
    """Return why the first `lead_count` standard leads cannot be assessed, from metadata alone."""
    if missing := find_missing_leads(recording, lead_count):
        return f"no lead is named {format_list(missing, 'or')}"
    if not recording.calibrated:
        return "the leads are uncalibrated, and the result depends on their amplitude (give --unit)"
    return find_duration_fault(recording.duration_s, MIN_DURATION_S)


def find_duration_fault(duration_s: float, min_duration_s: float) -> str | None:
    """Return a reason if `duration_s` is less than `min_duration_s`."""
    if duration_s < min_duration_s:
        return f"it lasts {duration_s:.1f} s, and the model needs {min_duration_s:g} s"
    return None


def find_window_fault(samples: Floats, defects: Ints, beat_count: int) -> str | None:
    """Return why a window cannot be assessed, or None.

    Parameters
    ----------
    samples
        (time, leads) in mV, with gaps bridged: the first 12, 6 or 1 of the standard leads.
    defects
        (leads, cells) of `Defect`, for the same leads.
    """
    ranges_mv = np.ptp(np.ascontiguousarray(samples.T), axis=1)
    fractions = (defects[..., None] == np.arange(len(Defect))).mean(axis=1).tolist()
    faults: dict[str, list[str]] = {}
    for index, fraction in enumerate(fractions):
        # A lead that is the difference of two others can be small and noisy in a healthy heart.
        lead, is_independent = STANDARD_LEADS[index], index in INDEPENDENT
        if sum(fraction[defect] for defect in _DEFECT_NAMES) > MAX_LOST_FRACTION:
            name = _DEFECT_NAMES[max(_DEFECT_NAMES, key=fraction.__getitem__)]
            faults.setdefault(name, []).append(lead)
        elif is_independent and ranges_mv[index] < MIN_LEAD_RANGE_MV:
            faults.setdefault("flat", []).append(lead)
        elif is_independent and fraction[Defect.NOISE] > MAX_NOISY_FRACTION:
            faults.setdefault("only noise", []).append(lead)
    if faults:
        return "; ".join(
            f"{format_list(leads)} {'is' if len(leads) == 1 else 'are'} {fault}"
            for fault, leads in faults.items()
        )
    median_mv = float(compute_nanmedian(ranges_mv))
    if not PLAUSIBLE_RANGE_MV[0] <= median_mv <= PLAUSIBLE_RANGE_MV[1]:
        return f"the leads span {median_mv:.3g} mV, so their unit or gain must be wrong"
    if beat_count < MIN_BEAT_COUNT:
        return f"fewer than {MIN_BEAT_COUNT} beats could be read"
    return None
