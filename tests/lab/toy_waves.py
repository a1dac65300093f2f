"""Tiny stand-ins for ludb and qtdb: synthetic beats, annotated with their wave boundaries."""

import numpy as np
from ecgs import draw_beat_times, synthesize_ecg

from ectopy.core.leads import STANDARD_LEADS
from ectopy.formats.annotations import Annotations, write_annotations

FS = 250
SYMBOLS = list("(p)(N)(t)")
OFFSETS_S = [-0.21, -0.16, -0.11, -0.045, 0, 0.05, 0.17, 0.26, 0.36]
BEAT_COUNT = 11


def write_wave_annotations(path, time_s, fs=FS):
    sample = np.rint(fs * np.add.outer(time_s, OFFSETS_S)).ravel()
    write_annotations(path, Annotations(sample, SYMBOLS * len(time_s)))


def write_ludb(directory):
    (directory / "ludb/data").mkdir(parents=True)
    for number in range(6):
        path, time_s = directory / f"ludb/data/{number}", draw_beat_times(BEAT_COUNT, seed=number)
        lead = synthesize_ecg(time_s, fs=FS, duration_s=10, seed=number)
        counts = np.rint(1000 * np.outer(lead, np.linspace(0.5, 1.5, 12))).astype("<i2")
        counts.tofile(path.with_suffix(".dat"))
        signals = "".join(f"{number}.dat 16 1000 16 0 0 0 0 {name}\n" for name in STANDARD_LEADS)
        path.with_suffix(".hea").write_text(f"{number} 12 {FS} {len(lead)}\n{signals}")
        for name in STANDARD_LEADS:
            write_wave_annotations(path.with_suffix(f".{name.lower()}"), time_s)
