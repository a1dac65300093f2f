"""Plot strips whose reference labels appear wrong, into docs/figures/disputed-labels.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ectopy
from ectopy.datasets.reference import load_reference

OUTPUT = Path(__file__).parents[1] / "docs" / "figures" / "disputed-labels.png"
DURATION_S = 12
STRIPS = [
    ("qtdb/sele0405", 158, "an abrupt run with another P wave is annotated N"),
    ("qtdb/sele0203", 440, "premature beats are annotated N"),
    ("cpsc2021/Training_set_I/data_40_4", 280, "`a`, which scores as S, marks P waves with no QRS"),
]


def main() -> None:
    figure = Figure(figsize=(12, 2.4 * len(STRIPS)), layout="constrained")
    for axes, (name, start_s, title) in zip(figure.subplots(len(STRIPS)), STRIPS, strict=True):
        reference = load_reference(name)
        fs, beats = reference.recording.fs, ectopy.analyze(reference.recording).beats
        samples = reference.recording.read(round(start_s * fs), round((start_s + DURATION_S) * fs))
        scaled = (samples - np.median(samples, axis=0)) / np.ptp(samples, axis=0)
        axes.plot(start_s + np.arange(len(samples)) / fs, scaled - [0, 1], "k", linewidth=0.6)
        rows = [
            (reference.sample / fs, reference.symbol, 1, "k"),
            (beats.time_s, beats.label, -2, "b"),
        ]
        for times_s, labels, height, color in rows:
            for index in np.flatnonzero((times_s > start_s) & (times_s < start_s + DURATION_S)):
                axes.text(times_s[index], height, labels[index], color=color, ha="center")
        axes.set(ylim=(-2.1, 1.3), yticks=[], title=f"{name}: {title} (ectopy's labels in blue)")
    figure.savefig(OUTPUT, dpi=80)


if __name__ == "__main__":
    main()
