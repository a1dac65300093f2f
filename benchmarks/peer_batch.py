"""Run another tool on many excerpts, in the peers' own environment.

python peer_batch.py TOOL DIRECTORY  # reads NAME.npz (signal, fs), and writes NAME.TOOL.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import peer


def detect_af_with_openecg(leads: np.ndarray, fs: float) -> bool:
    """Return the verdict of openecg's AF rule."""
    from openecg import report
    from scipy.signal import resample_poly

    signal = resample_poly(leads[0], peer.OPENECG_FS, round(fs))
    return bool(report(signal, fs=peer.OPENECG_FS).afib_check["is_afib"])


def main(tool: str, directory: Path) -> None:
    for path in sorted(directory.glob("*.npz")):
        if (output := path.with_suffix(f".{tool}.json")).exists():
            continue
        with np.load(path) as excerpt:
            leads, fs = excerpt["signal"][None], float(excerpt["fs"])
        if tool == "openecg-af":
            output.write_text(json.dumps({"is_af": detect_af_with_openecg(leads, fs)}))
        else:
            time_s, label = getattr(peer, f"run_{tool}")(leads, fs)
            beats = {"time_s": time_s.tolist(), "label": label or ["N"] * len(time_s)}
            output.write_text(json.dumps(beats))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
