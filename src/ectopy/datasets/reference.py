"""A public database's record with its cardiologists' marks."""

from dataclasses import dataclass

from ectopy.core.arrays import Floats, Ints, Labels
from ectopy.core.recording import Recording
from ectopy.datasets.databases import locate_data
from ectopy.datasets.labeling import (
    PAPERS_MAP,
    Labeling,
    compute_state_spans,
    convert_annotations,
    map_symbols,
)
from ectopy.formats import read
from ectopy.formats.annotations import Annotations, read_annotations


@dataclass(frozen=True, eq=False)
class Reference:
    """Beats at the recording's own rate, labelled by the papers' map; episodes in seconds.

    `af` includes flutter. `noisy` is where any signal is marked noisy or unreadable, and
    `unreadable` where all are marked unreadable.
    """

    name: str
    recording: Recording
    marks: Annotations
    sample: Ints
    symbol: Labels
    label: Labels
    vf: Floats
    af: Floats
    noisy: Floats
    unreadable: Floats

    def build_labeling(self, classes: dict[str, str] = PAPERS_MAP) -> Labeling:
        return convert_annotations(
            self.marks, self.recording.fs, self.recording.duration_s, classes
        )


def load_reference(name: str) -> Reference:
    """A record such as `mitdb/101`, `svdb/800` or `cudb/cu01`."""
    recording = read(locate_data(f"{name}.hea"))
    marks = read_annotations(locate_data(f"{name}.atr"))
    fs, end_s = recording.fs, recording.duration_s
    labelling = convert_annotations(marks, fs, end_s, PAPERS_MAP)
    beat = map_symbols(marks.symbol, PAPERS_MAP) != ""
    quality = marks.symbol == "~"
    return Reference(
        name,
        recording,
        marks,
        marks.sample[beat],
        marks.symbol[beat],
        labelling.label,
        labelling.vf,
        labelling.af,
        compute_state_spans(marks.sample[quality] / fs, marks.subtype[quality] != 0, end_s),
        labelling.unreadable,
    )
