"""One annotator's beats and episodes for one record: either side of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ectopy.core.arrays import Bools, Floats, Labels
from ectopy.core.events import Event, get_event_spans
from ectopy.core.spans import create_empty_spans, find_runs, merge_spans, subtract_spans
from ectopy.formats.annotations import Annotations

# Each class's WFDB symbols. The two maps differ in the escape beats, `e j n`.
EC57_MAP = {"N": "NLRB", "S": "AaJSejn", "V": "VEr", "F": "F", "Q": "/fQ?"}
PAPERS_MAP = EC57_MAP | {"N": "NLRBejn", "S": "AaJS"}
# In a `~` mark's subtype, bits 0 to 3 say which signals are noisy, and 4 and 5 unreadable.
BOTH_UNREADABLE = 0x30


@dataclass(frozen=True, eq=False)
class Labeling:
    """Beats in time order, and episodes as (count, 2) spans in seconds. `af` includes `flutter`."""

    fs: float
    time_s: Floats
    label: Labels
    vf: Floats = field(default_factory=create_empty_spans)
    af: Floats = field(default_factory=create_empty_spans)
    flutter: Floats = field(default_factory=create_empty_spans)
    unreadable: Floats = field(default_factory=create_empty_spans)

    @property
    def fibrillation(self) -> Floats:
        """The spans of atrial fibrillation without flutter."""
        return subtract_spans(self.af, self.flutter)


def convert_annotations(
    marks: Annotations, fs: float, end_s: float, classes: dict[str, str]
) -> Labeling:
    """Interpret WFDB annotations. An episode that is never closed lasts until `end_s`."""
    label = map_symbols(marks.symbol, classes)
    is_beat = label != ""
    time_s = marks.sample / fs

    def find_spans(changes: Bools, is_on: Bools) -> Floats:
        return compute_state_spans(time_s[changes], is_on[changes], end_s)

    is_rhythm = marks.symbol == "+"
    is_flutter = np.strings.startswith(marks.note, "(AFL")
    return Labeling(
        fs,
        time_s[is_beat],
        label[is_beat],
        vf=find_spans(np.isin(marks.symbol, ["[", "]"]), marks.symbol == "["),
        af=find_spans(is_rhythm, is_flutter | np.strings.startswith(marks.note, "(AFIB")),
        flutter=find_spans(is_rhythm, is_flutter),
        unreadable=find_spans(
            marks.symbol == "~", marks.subtype & BOTH_UNREADABLE == BOTH_UNREADABLE
        ),
    )


def convert_events(fs: float, time_s: Floats, label: Labels, events: Sequence[Event]) -> Labeling:
    """Return the labeling of an analysis's beats and events."""
    return Labeling(
        fs,
        time_s,
        label,
        vf=merge_spans(get_event_spans(events, "vf")),
        af=merge_spans(get_event_spans(events, "af")),
        flutter=merge_spans(get_event_spans(events, "flutter")),
        unreadable=merge_spans(get_event_spans(events, "unreadable")),
    )


def map_symbols(symbol: Labels, classes: dict[str, str]) -> Labels:
    """Return each WFDB symbol's class, or an empty string for an annotation that is no beat."""
    label = np.full(len(symbol), "")
    for name, members in classes.items():
        label[np.isin(symbol, list(members))] = name
    return label


def compute_state_spans(change_s: Floats, is_on: Bools, end_s: float) -> Floats:
    """Return the spans in which a state is on, given its value from each change onward."""
    spans = np.append(change_s, change_s.max(initial=end_s))[find_runs(is_on)]
    return merge_spans(spans[spans[:, 1] > spans[:, 0]])
