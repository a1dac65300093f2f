"""Seeded interval series, and NeuroKit2's HRV figures for them.

NeuroKit2 pins other packages, so its figures are stored in neurokit_figures.json. To regenerate
them, run this file in an environment that has it.
"""

import json
from pathlib import Path

import numpy as np

FIGURES_PATH = Path(__file__).with_suffix(".json")
# (duration in minutes, mean interval in ms, fraction of V beats)
SERIES = {
    "short": (5, 850, 0),
    "slow": (20, 1150, 0),
    "fast": (30, 550, 0),
    "ectopic": (60, 800, 0.01),
}
NEUROKIT_NAMES = {
    "mean_nn_ms": "MeanNN",
    "sdnn_ms": "SDNN",
    "sdann_ms": "SDANN5",
    "rmssd_ms": "RMSSD",
    "pnn50_percent": "pNN50",
    "vlf_ms2": "VLF",
    "lf_ms2": "LF",
    "hf_ms2": "HF",
    "lf_hf": "LFHF",
    "sd1_ms": "SD1",
    "sd2_ms": "SD2",
    "sample_entropy": "SampEn",
    "dfa_alpha1": "DFA_alpha1",
}
# (frequency in Hz, amplitude in ms): a drift, and one oscillation in each band
OSCILLATIONS = [(7e-4, 50), (0.02, 35), (0.1, 30), (0.25, 25)]


def generate_series(name):
    """Return the beat labels, and the intervals between them in whole ms."""
    minutes, mean_ms, v_fraction = SERIES[name]
    rng = np.random.RandomState(minutes)  # its stream is stable across numpy versions
    time_s = np.arange(0, minutes * 60, mean_ms / 1000)
    modulation_ms = sum(ms * np.sin(2 * np.pi * hz * time_s) for hz, ms in OSCILLATIONS)
    rr_ms = np.rint(mean_ms + modulation_ms + rng.normal(0, 15, len(time_s)))
    return np.where(rng.rand(len(rr_ms) + 1) < v_fraction, "V", "N"), rr_ms


def compute_nonlinear_figures(intervals):
    """Make the relevant calls of `hrv_nonlinear`, whose other measures take minutes."""
    import neurokit2
    from neurokit2.hrv.hrv_nonlinear import _hrv_nonlinear_poincare

    rr_ms = intervals["RRI"]
    poincare = _hrv_nonlinear_poincare(rr_ms, intervals["RRI_Time"], rri_missing=True, out={})
    tolerance = 0.2 * np.std(rr_ms, ddof=1)
    return {
        **{f"HRV_{name}": value for name, value in poincare.items()},
        "HRV_SampEn": neurokit2.entropy_sample(rr_ms, dimension=2, tolerance=tolerance)[0],
        "HRV_DFA_alpha1": neurokit2.fractal_dfa(rr_ms, scale=np.arange(4, 12))[0],
    }


def compute_neurokit_figures(name):
    import neurokit2

    label, rr_ms = generate_series(name)
    is_normal = (label[:-1] == "N") & (label[1:] == "N")
    intervals = {"RRI": rr_ms[is_normal], "RRI_Time": np.cumsum(rr_ms)[is_normal] / 1000}
    figures = {
        **neurokit2.hrv_time(intervals).iloc[0],
        **neurokit2.hrv_frequency(intervals, normalize=False).iloc[0],
        **compute_nonlinear_figures(intervals),
    }
    values = {key: float(figures[f"HRV_{column}"]) for key, column in NEUROKIT_NAMES.items()}
    return {key: None if np.isnan(value) else round(value, 4) for key, value in values.items()}


if __name__ == "__main__":
    from importlib.metadata import version

    figures = {name: compute_neurokit_figures(name) for name in SERIES}
    content = json.dumps({"neurokit2": version("neurokit2"), **figures}, indent=2)
    FIGURES_PATH.write_text(content + "\n")
