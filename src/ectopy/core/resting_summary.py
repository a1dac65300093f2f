"""The types of the summary keys of a resting ECG. docs/diagnosis.md defines each key."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from ectopy.core.events import EventKind

LeadSet: TypeAlias = Literal["12 leads", "limb leads", "lead I"]
Verdict: TypeAlias = Literal["normal", "abnormal", "cannot assess"]
Certainty: TypeAlias = Literal["possible", "probable", ""]


class AnomalySummary(TypedDict):
    """`summary["anomaly"]`. The optional keys are present if `score` is not None."""

    model: dict[str, str]
    verdict: Literal["normal", "abnormal", "rhythm finding", "other finding", "cannot assess"]
    reason: str | None
    score: float | None
    threshold: float
    abnormal: bool | None
    percentile: NotRequired[float]
    sensitivity: NotRequired[float]
    specificity: NotRequired[float]
    assessed_s: NotRequired[float]
    map_fs: NotRequired[int]
    map_threshold: NotRequired[float]
    regions: NotRequired[list[str]]


class LeadAmplitudes(TypedDict):
    """One lead's median beat. `q_mv` and `s_mv` are depths; `st_mv` and `t_mv` are signed."""

    p_mv: float
    q_ms: float
    q_mv: float
    r_mv: float
    s_mv: float
    st_mv: float
    t_mv: float


class RestingBasis(TypedDict):
    """`summary["resting"]`: the results from the signal that `diagnoses` and `verdict` need.

    `lead_set` is None if nothing could be examined. `reason` says why fewer leads were examined
    than the recording has. `candidates` are the statements that validate on `lead_set` and whose
    probability reaches their threshold.
    """

    model: dict[str, str]
    lead_set: LeadSet | None
    reason: str | None
    candidates: list[str]
    abnormal_probability: float | None
    abnormal_threshold: float | None
    acute_probability: float | None
    amplitudes: dict[str, LeadAmplitudes]


class RestingResult(TypedDict):
    """The keys that are computed from the signal. A review edit does not change them."""

    resting: RestingBasis
    diagnosis_probabilities: dict[str, float] | None
    lead_reversal: str | None


class Diagnosis(TypedDict):
    """One reported statement.

    `name` is in lower case and excludes `certainty`, which is empty where a measurement or an
    event establishes the statement. `probability` is None if the model has no such output.
    `is_abnormal` is False for a normal variant. `event_kind` is the event that it restates.
    """

    code: str
    name: str
    probability: float | None
    certainty: Certainty
    evidence: str
    leads: list[str]
    is_abnormal: bool
    is_urgent: bool
    event_kind: EventKind | None


class Interpretation(TypedDict):
    """The keys that are derived again after each review edit."""

    diagnoses: list[Diagnosis]
    rejected_diagnoses: list[str]
    verdict: Verdict
    verdict_reason: str
