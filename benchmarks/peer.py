"""Run another tool on a WFDB record, in the peers' own environment.

python peer.py TOOL RECORD [OUT]  # OUT gets a row a beat: its time and its label
"""

import sys

import numpy as np
import wfdb

OPENECG_FS = 500
OPENECG_LABELS = {"vpc": "V", "fusion": "F", "paced": "Q"}


def run_sleepecg(leads: np.ndarray, fs: float) -> tuple[np.ndarray, list[str] | None]:
    """Detect the beats of every lead, and return the first lead's."""
    from sleepecg import detect_heartbeats

    return [detect_heartbeats(lead, fs) for lead in leads][0] / fs, None  # noqa: RUF015


def run_xqrs(leads: np.ndarray, fs: float) -> tuple[np.ndarray, list[str] | None]:
    from wfdb.processing import xqrs_detect

    return xqrs_detect(leads[0], fs, verbose=False) / fs, None


def run_neurokit2(leads: np.ndarray, fs: float) -> tuple[np.ndarray, list[str] | None]:
    from neurokit2 import ecg_clean, ecg_peaks

    return ecg_peaks(ecg_clean(leads[0], fs), fs)[1]["ECG_R_Peaks"] / fs, None


def run_ecg_process(leads: np.ndarray, fs: float) -> tuple[np.ndarray, list[str] | None]:
    import neurokit2

    return neurokit2.ecg_process(leads[0], fs)[1]["ECG_R_Peaks"] / fs, None


def run_openecg(leads: np.ndarray, fs: float) -> tuple[np.ndarray, list[str] | None]:
    from openecg import report
    from scipy.signal import resample_poly

    signal = resample_poly(leads[0], OPENECG_FS, round(fs))
    beats = report(signal, fs=OPENECG_FS, max_beat_events=10**9).beats["events"]
    labels = [OPENECG_LABELS.get(beat["type"], "N") for beat in beats]
    return np.array([beat["t_s"] for beat in beats]), labels


if __name__ == "__main__":
    tool, path, *out = sys.argv[1:]
    record = wfdb.rdrecord(path.removesuffix(".hea"))
    tools = {
        "sleepecg": run_sleepecg,
        "xqrs": run_xqrs,
        "neurokit2": run_neurokit2,
        "ecg_process": run_ecg_process,
        "openecg": run_openecg,
    }
    time_s, label = tools[tool](np.ascontiguousarray(record.p_signal.T), record.fs)
    if out:
        np.savez(out[0], time_s=time_s, label=label or ["N"] * len(time_s))
