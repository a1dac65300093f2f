"""The part of a resting ECG's interpretation that reads the signal."""

from collections.abc import Sequence
from dataclasses import dataclass

from ectopy.core.arrays import Floats, Ints
from ectopy.core.events import Event
from ectopy.core.recording import Recording
from ectopy.core.resting_summary import LeadSet, RestingResult
from ectopy.core.standard_leads import MAX_RESTING_S, find_missing_leads, is_resting_12_lead
from ectopy.models import Model, load_bundled_model
from ectopy.resting.anomaly.assessment import (
    SCORERS,
    Anomaly,
    assess_anomaly,
    build_unassessed_anomaly,
)
from ectopy.resting.diagnosis.inference import build_unassessed_result, diagnose_windows
from ectopy.resting.diagnosis.inputs import LEAD_COUNTS
from ectopy.resting.lead_reversal import describe_reversal
from ectopy.resting.windows import Window, cut_windows, select_standard_defects


@dataclass(frozen=True)
class RestingAssessment:
    """`anomaly` is None unless the recording is a 12-lead. `events` are its `anomaly` events."""

    result: RestingResult
    anomaly: Anomaly | None = None
    events: Sequence[Event] = ()


def assess_resting(
    recording: Recording, beat_s: Floats, defects: Ints, user_model: Model | None = None
) -> RestingAssessment | None:
    """Compute the statement probabilities, the lead reversal and the anomaly score.

    Parameters
    ----------
    beat_s
        QRS times, in seconds from the first sample of `recording`.
    defects
        (leads, cells) of `Defect`.
    user_model
        Replaces the bundled model if its task is `diagnosis`, `anomaly` or `mmae`.

    Returns
    -------
    RestingAssessment or None
        None unless the recording lasts up to 5 minutes, and is a 12-lead or has lead I.
    """
    lead_sets = _list_lead_sets(recording)
    if not lead_sets:
        return None
    defects = select_standard_defects(recording, defects)
    model = _select_model(user_model, "diagnosis")
    reason = None
    windows: list[Window] = []
    for lead_set in lead_sets:
        outcome = cut_windows(recording, beat_s, defects, LEAD_COUNTS[lead_set])
        if isinstance(outcome, list):
            windows = outcome
            break
        reason = reason or outcome
    if windows:
        result = diagnose_windows(model, windows, lead_set, reason)
    else:
        result = build_unassessed_result(model, str(reason))
    if "12 leads" not in lead_sets:
        return RestingAssessment(result)

    model = _select_model(user_model, *SCORERS)
    if reversal := result["lead_reversal"]:
        reason = reason or describe_reversal(reversal)
    if reason:
        return RestingAssessment(result, build_unassessed_anomaly(model, reason))
    return RestingAssessment(result, *assess_anomaly(model, windows, defects, recording.duration_s))


def _list_lead_sets(recording: Recording) -> list[LeadSet]:
    """Return the lead sets to try, the largest first."""
    if recording.duration_s > MAX_RESTING_S:
        return []
    if is_resting_12_lead(recording):
        return list(LEAD_COUNTS)
    return [name for name, count in LEAD_COUNTS.items() if not find_missing_leads(recording, count)]


def _select_model(user_model: Model | None, *tasks: str) -> Model:
    """Return `user_model` if its task is among `tasks`, or else the bundled model of the first."""
    return user_model if user_model and user_model.task in tasks else load_bundled_model(tasks[0])
