"""The spans in which the rhythm network constrains beat labels and AF detection."""

from dataclasses import dataclass, field

from ectopy.core.arrays import Floats
from ectopy.core.spans import create_empty_spans


@dataclass(frozen=True)
class RhythmSpans:
    """Each field is (spans, 2) in seconds, sorted and disjoint.

    Attributes
    ----------
    ventricular_s
        Ventricular tachycardia or idioventricular rhythm: the beats are V.
    non_ventricular_s
        Runs of V beats that the network attributes to artefact or aberrant conduction.
    svt_s
        Supraventricular tachycardia: the beats are S, and the rhythm is not AF.
    flutter_s
        Atrial flutter, which is also `af`.
    av_block_s
        Second- or third-degree AV block: the rhythm is not AF, and no beat is S.
    """

    ventricular_s: Floats = field(default_factory=create_empty_spans)
    non_ventricular_s: Floats = field(default_factory=create_empty_spans)
    svt_s: Floats = field(default_factory=create_empty_spans)
    flutter_s: Floats = field(default_factory=create_empty_spans)
    av_block_s: Floats = field(default_factory=create_empty_spans)
