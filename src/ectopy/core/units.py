"""Voltage units: their spellings, and inference from an ECG's amplitude."""

import re
from functools import lru_cache

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError

MILLIVOLTS_PER_UNIT = {"V": 1e3, "mV": 1.0, "µV": 1e-3, "nV": 1e-6}
COUNTS = "counts"

# Matched after `str.casefold`, which maps the micro sign to the Greek letter mu.
_UNIT_PATTERNS = {
    "V": r"v|volts?|в",
    "mV": r"m ?v|m(illi)?volts?|мв|毫伏",
    "µV": r"[uμ] ?v|(u|μ|mi[ck]ro)volts?|мкв|微伏",
    "nV": r"nv|nanovolts?",
}
_COUNT_PATTERN = re.compile(
    r"counts?|ad[cu]s?|adc ?(units?|counts?)|lsb|bits?|raw|a\.?u\.?|n\.?u\.?|no[_ ]units?", re.I
)

_WINDOW_S = 2.0
# Median peak-to-peak amplitude of an ECG's largest lead. The range is narrower than the factor
# of 1,000 between units, so at most one unit matches.
_TYPICAL_AMPLITUDE_MV = (0.4, 8.0)
# No surface ECG is smaller in every window, or larger in half of them.
_POSSIBLE_AMPLITUDE_MV = (0.02, 100.0)
_MAX_ARTIFACT_MV = 300.0
_STANDARDIZED_TOLERANCE = 0.15


@lru_cache(maxsize=256)
def parse_voltage_unit(text: str) -> str | None:
    """Return the key of `MILLIVOLTS_PER_UNIT` that `text` spells, or None."""
    text = text.strip().casefold()
    return next((unit for unit, form in _UNIT_PATTERNS.items() if re.fullmatch(form, text)), None)


def is_count_unit(text: str) -> bool:
    """Return whether `text` denotes ADC counts or arbitrary units."""
    return bool(_COUNT_PATTERN.fullmatch(text.strip()))


def parse_unit_argument(unit: str) -> str | None:
    """Return the voltage unit that a user's `unit` argument names, or None for counts."""
    voltage_unit = parse_voltage_unit(unit)
    if not voltage_unit and not is_count_unit(unit):
        raise EctopyError(f"unit {unit!r} is unknown. Give V, mV, uV or counts.")
    return voltage_unit


def infer_unit(samples: Floats, fs: float, default_unit: str | None = None) -> str | None:
    """Infer the voltage unit of an ECG from its amplitude.

    Parameters
    ----------
    samples
        Shape (time, leads).
    fs
        Sampling rate in Hz.
    default_unit
        The unit that applies by convention. It is returned unless the amplitude rules it out.

    Returns
    -------
    str or None
        A key of `MILLIVOLTS_PER_UNIT`, or None if the samples must stay uncalibrated.
    """
    amplitudes = _measure_window_amplitudes(samples, fs)
    if not amplitudes.any():
        return default_unit
    typical, largest = float(np.median(amplitudes, axis=0).max()), float(amplitudes.max())
    if default_unit:
        scale, (low, high) = MILLIVOLTS_PER_UNIT[default_unit], _POSSIBLE_AMPLITUDE_MV
        if largest * scale >= low and typical * scale <= high:
            return default_unit
    if _is_unitless(samples[np.isfinite(samples).all(axis=1)].astype(np.float64), typical):
        return None
    low, high = _TYPICAL_AMPLITUDE_MV
    for unit in ("V", "mV", "µV"):
        scale = MILLIVOLTS_PER_UNIT[unit]
        if low <= typical * scale <= high and largest * scale <= _MAX_ARTIFACT_MV:
            return unit
    return None


def describe_inferred_unit(unit: str | None) -> str:
    """Return the assumption that records a result of `infer_unit`."""
    if unit:
        return f"No unit is stated; the ECG's amplitude fits only {unit}."
    return "The amplitudes are uncalibrated: their scale in volts is unknown."


def _measure_window_amplitudes(samples: Floats, fs: float) -> Floats:
    """Return peak-to-peak amplitudes, shape (windows, leads), of the rows with no missing value."""
    is_finite = np.isfinite(samples)
    leads = np.ascontiguousarray((samples if is_finite.all() else samples[is_finite.all(axis=1)]).T)
    length = round(_WINDOW_S * fs)
    window_count = leads.shape[1] // length
    windows = leads[:, : window_count * length].reshape(len(leads), window_count, length)
    return np.asarray(np.ptp(windows, axis=2).T)


def _is_unitless(samples: Floats, amplitude: float) -> bool:
    """Return whether `samples` may be ADC counts, amplifier output or normalized values."""
    is_integral = (samples == np.rint(samples)).all()
    has_offset = np.abs(np.median(samples, axis=0)).max() > amplitude
    is_standardized = np.allclose(samples.std(axis=0), 1, atol=_STANDARDIZED_TOLERANCE)
    is_rescaled = samples.min() >= 0 or np.abs(samples).max() == 1
    return bool(is_integral or has_offset or is_standardized or is_rescaled)
