"""The input and output contract of the `diagnosis` network, for inference and training."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.resting_summary import LeadSet
from ectopy.dsp.running import compute_nanmedian
from ectopy.resting.diagnosis.features import compute_beat_features
from ectopy.resting.diagnosis.statements import CODES
from ectopy.resting.lead_reversal import REVERSALS
from ectopy.resting.windows import Window

# The network reads the filtered signal and the median beat at 100 Hz.
DECIMATION = 2
CROP_SAMPLES = 256
CROP_STEP_SAMPLES = 192
# The median beat is decimated from 200 Hz, starting at this index: -380 ms to 570 ms.
BEAT_START, BEAT_SAMPLES = 4, 96
RR_FEATURE_COUNT = 12

# Each lead set is the first so many of the 12 standard leads.
LEAD_COUNTS: dict[LeadSet, int] = {"12 leads": 12, "limb leads": 6, "lead I": 1}
OUTPUTS = (*CODES, "abnormal", "acute infarction", *REVERSALS)


def compute_rr_features(beat_s: Floats) -> Floats:
    """Return `RR_FEATURE_COUNT` features of the rate and regularity of QRS times in seconds."""
    if len(beat_s) < 4:
        return np.zeros(RR_FEATURE_COUNT, np.float32)
    log_rr = np.log(np.diff(beat_s).clip(0.15, 4))
    ordered = np.sort(log_rr)
    median = compute_nanmedian(log_rr)
    changes = np.diff(log_rr)
    steps = np.sort(np.abs(changes))
    spreads = [
        median - ordered[0],
        ordered[-1] - median,
        log_rr.std(),
        compute_nanmedian(np.abs(log_rr - median)),
        compute_nanmedian(steps),
        steps[len(steps) // 4],
        changes.max(),
        -changes.min(),
        np.abs(log_rr[2:] - log_rr[:-2]).mean(),
    ]
    rates = 4 * (np.array([median, log_rr.mean()]) + 0.2)
    compressed = np.arcsinh(np.array(spreads) / 0.03) - 1
    return np.concatenate([rates, compressed, [3 * np.mean(steps > 0.08)]], dtype=np.float32)


def list_crop_starts(sample_count: int) -> list[int]:
    """Return the start indices of evenly spaced crops that cover `sample_count` samples."""
    last = sample_count - CROP_SAMPLES
    count = -(-last // CROP_STEP_SAMPLES) + 1
    return [last * index // max(count - 1, 1) for index in range(count)]


def build_network_inputs(window: Window, lead_count: int) -> dict[str, Floats]:
    """Return the inputs, a batch of one, for the first `lead_count` standard leads."""
    median, rr_features = window.median, compute_rr_features(window.beat_s)
    strip = median.signal[::DECIMATION]
    crops = [strip[start : start + CROP_SAMPLES] for start in list_crop_starts(len(strip))]
    inputs = {
        "crops": np.stack(crops),
        "beat": median.beat[BEAT_START::DECIMATION][:BEAT_SAMPLES],
        "rr_features": rr_features,
        "features": compute_beat_features(median.beat[None], window.gridded, rr_features[None])[0],
        "mask": np.arange(len(STANDARD_LEADS)) < lead_count,
    }
    return {name: np.ascontiguousarray(array[None], np.float32) for name, array in inputs.items()}
