"""The types of `Analysis.summary`, the content of summary.json.

A summary is a plain dict of JSON types, and an output only: its inputs are the beats, the events
and the `Metadata`. A value that cannot be known is None, never 0. Times are in seconds from the
first sample of the whole recording, and `*_share` values are fractions from 0 to 1.
docs/findings.md defines each key.
"""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from ectopy.core.events import EventKind
from ectopy.core.recording import DeviceMeasurements
from ectopy.core.resting_summary import AnomalySummary, Diagnosis, RestingBasis, Verdict
from ectopy.core.source import Source
from ectopy.core.waves import Intervals

StripClass: TypeAlias = Literal["normal", "af", "other", "noisy"]


class UserModel(TypedDict):
    """A model trained by the user, with its test figures as display text."""

    name: str
    version: str
    figures: list[str]


class Device(DeviceMeasurements, total=False):
    """The recording device's own results, and the start of the recording in ISO format."""

    date: str


class MetadataSummary(TypedDict):
    """The keys that `Metadata` supplies."""

    format_version: int
    ectopy: str
    name: str
    fs: float
    leads: list[str]
    start_s: float
    duration_s: float
    start_clock_s: int | None
    calibrated: bool
    assumptions: list[str]
    models: dict[str, str]
    limits: dict[str, float]
    lead_usable_share: list[float]
    device: NotRequired[Device]
    source: NotRequired[Source]
    edits: NotRequired[int]
    demo: NotRequired[bool]
    review_comment: NotRequired[str]
    user_model: NotRequired[UserModel]


class Span(TypedDict):
    start_s: float
    end_s: float
    duration_s: float


class Run(Span):
    beats: int
    bpm: float


class EpisodeSpan(Span):
    """One episode. `duration_s` excludes the unreadable signal between `start_s` and `end_s`."""

    rate_bpm: float | None


class EpisodeTotals(TypedDict):
    """All episodes of one kind. `rate_bpm` is their duration-weighted mean ventricular rate."""

    total_s: float
    rate_bpm: float | None
    causes: list[str]
    longest: EpisodeSpan


class Coverage(TypedDict):
    readable_s: float
    readable_share: float


class Rates(TypedDict):
    min_bpm: float | None
    mean_bpm: float | None
    max_bpm: float | None
    min_at_s: float | None
    max_at_s: float | None


class HeartRate(Rates):
    """`reason` explains a rate that is None."""

    reason: str | None


class Burden(TypedDict):
    v_share: float | None
    s_share: float | None
    paced_share: float | None
    af_share: float | None


class Rhythm(TypedDict):
    """The dominant rhythm. `kind` is the event kind that it corresponds to, if any."""

    name: str | None
    kind: EventKind | None
    rate_bpm: float | None
    is_sinus: bool
    strip_class: NotRequired[StripClass]


class Hrv(TypedDict):
    """Heart rate variability. `withheld` gives the reason for each figure that is None."""

    nn_count: int
    nn_s: float
    excluded_count: int | None
    used_share: float | None
    mean_nn_ms: float | None
    sdnn_ms: float | None
    sdann_ms: float | None
    rmssd_ms: float | None
    pnn50_percent: float | None
    vlf_ms2: float | None
    lf_ms2: float | None
    hf_ms2: float | None
    lf_hf: float | None
    sd1_ms: float | None
    sd2_ms: float | None
    withheld: dict[str, str]


class BeatGroup(TypedDict):
    group: int
    label: str
    beats: int
    share: float
    median_rr_ms: float | None


class Hour(Rates):
    """One row of the hourly table. `episodes_s` has the episode kinds found in the recording."""

    clock: str
    start_s: float
    end_s: float
    readable_s: float
    beats: int | None
    V: int | None
    S: int | None
    v_couplet: int | None
    v_run: int | None
    s_couplet: int | None
    s_run: int | None
    pause: int | None
    af_s: float | None
    episodes_s: dict[EventKind, float] | None


class Summary(MetadataSummary):
    """The whole of summary.json."""

    beats: dict[str, int]
    isolated_beats: dict[str, int] | None
    coverage: Coverage
    rhythm: Rhythm
    heart_rate: HeartRate
    burden: Burden
    events: dict[EventKind, int]
    superseded: dict[EventKind, int]
    episodes: dict[EventKind, EpisodeTotals | None]
    longest_v_run: Run | None
    fastest_v_run: Run | None
    longest_s_run: Run | None
    fastest_s_run: Run | None
    possible_asystole: Span | None
    longest_unread: Span | None
    longest_pause: Span | None
    longest_rr: Span | None
    hrv: Hrv
    groups: list[BeatGroup]
    hourly: list[Hour]
    intervals: NotRequired[Intervals]
    anomaly: NotRequired[AnomalySummary]
    resting: NotRequired[RestingBasis]
    diagnosis_probabilities: NotRequired[dict[str, float] | None]
    lead_reversal: NotRequired[str | None]
    diagnoses: NotRequired[list[Diagnosis]]
    rejected_diagnoses: NotRequired[list[str]]
    verdict: NotRequired[Verdict]
    verdict_reason: NotRequired[str]
