"""Delineate records with NeuroKit2 and openecg, in the peers' own environment.

python wave_peers.py SIGNALS.npz OUTPUT.npz  # SIGNALS holds one lead at 500 Hz for each key
"""

import sys
import warnings

import neurokit2
import numpy as np
import openecg
from openecg.deploy import OnnxCodec

FS = 500
NEUROKIT_KEYS = {
    "p": ("ECG_P_Onsets", "ECG_P_Offsets"),
    "qrs": ("ECG_R_Onsets", "ECG_R_Offsets"),
    "t": ("ECG_T_Onsets", "ECG_T_Offsets"),
}
OPENECG_CLASSES = {"p": (1,), "qrs": (2, 4), "t": (3,)}


def delineate_neurokit2(signal: np.ndarray) -> dict[str, np.ndarray]:
    cleaned = neurokit2.ecg_clean(signal, FS)
    try:
        peaks = neurokit2.ecg_peaks(cleaned, FS)[1]
        waves = neurokit2.ecg_delineate(cleaned, peaks, FS, method="dwt")[1]
        return {
            name: np.array([waves[key] for key in keys], float).T / FS
            for name, keys in NEUROKIT_KEYS.items()
        }
    except (ValueError, IndexError, ZeroDivisionError):  # It fails on a lead with few peaks.
        return dict.fromkeys(NEUROKIT_KEYS, np.empty((0, 2)))


def delineate_openecg(signal: np.ndarray, model: object) -> dict[str, np.ndarray]:
    codec = openecg.encode_stream(signal.astype(np.float32), FS, model=model)
    events = np.reshape(codec.events("frame"), (-1, 3))
    return {
        name: events[np.isin(events[:, 2], classes), :2] / FS
        for name, classes in OPENECG_CLASSES.items()
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    codec_model = OnnxCodec()
    output = {}
    for key, lead in np.load(sys.argv[1]).items():
        by_tool = {
            "NeuroKit2": delineate_neurokit2(lead),
            "openecg": delineate_openecg(lead, codec_model),
        }
        output |= {
            f"{tool} {key} {name}": spans
            for tool, waves in by_tool.items()
            for name, spans in waves.items()
        }
    np.savez(sys.argv[2], **output)
