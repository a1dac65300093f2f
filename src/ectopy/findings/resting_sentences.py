"""Describe the diagnoses, the electrode placement and the verdict of a resting ECG."""

from collections.abc import Iterator

from ectopy.core.resting_summary import Diagnosis
from ectopy.core.summary import Summary
from ectopy.core.wording import format_sentence
from ectopy.findings.statement import Statement
from ectopy.resting.lead_reversal import describe_reversal

SINUS_CODES = ("SR", "SBRAD", "STACH", "SARRH")
MAX_REGION_COUNT = 2  # the report lists all under the map


def describe_urgent_diagnoses(summary: Summary) -> list[Statement]:
    return [_describe_diagnosis(item) for item in _list_diagnoses(summary) if item["is_urgent"]]


def describe_diagnoses(summary: Summary, *, is_abnormal: bool) -> list[Statement]:
    """Describe the abnormal or the normal diagnoses, except urgent ones and the sinus rhythm."""
    return [
        _describe_diagnosis(item)
        for item in _list_diagnoses(summary)
        if item["is_abnormal"] == is_abnormal
        and not item["is_urgent"]
        and item["code"] not in SINUS_CODES
    ]


def describe_sinus_diagnosis(summary: Summary) -> list[Statement]:
    return [
        _describe_diagnosis(item)
        for item in _list_diagnoses(summary)
        if item["code"] in SINUS_CODES
    ]


def has_abnormal_sinus_rate(summary: Summary) -> bool:
    return any(
        item["is_abnormal"] and item["code"] in SINUS_CODES for item in summary.get("diagnoses", ())
    )


def has_diagnosis(summary: Summary, *codes: str) -> bool:
    return any(item["code"] in codes for item in summary.get("diagnoses", ()))


def describe_lead_reversal(summary: Summary) -> Iterator[Statement]:
    if reversal := summary.get("lead_reversal"):
        yield Statement(
            format_sentence(f"{describe_reversal(reversal)}: check them and record again")
        )


def describe_anomaly(summary: Summary, *, is_abnormal: bool) -> Iterator[Statement]:
    """Yield the anomaly detector's result if its verdict equals `is_abnormal`."""
    anomaly = summary.get("anomaly")
    if not anomaly or has_diagnosis(summary, "NONSPECIFIC"):  # which states the same
        return
    if anomaly["score"] is None:
        is_stated = summary.get("verdict") == "cannot assess" or summary.get("lead_reversal")
        if is_abnormal and not is_stated:
            yield Statement(f"Cannot assess the 12-lead waveform: {anomaly['reason']}.")
        return
    score = f"anomaly score {anomaly['score']:z.2f}, threshold {anomaly['threshold']:.2f}"
    regions = "; ".join(anomaly.get("regions", [])[:MAX_REGION_COUNT])
    if anomaly["abnormal"] and is_abnormal:
        location = f" ({regions})" if regions else ""
        yield Statement(f"The waveform differs from normal ECGs{location}: {score}.", "anomaly")
    # Beside an abnormal verdict, a normal score would only reassure.
    elif not anomaly["abnormal"] and not is_abnormal and summary.get("verdict") != "abnormal":
        marked = regions or "a part of it"
        suffix = f"; the map still marks {marked}" if summary["events"]["anomaly"] else ""
        yield Statement(f"The typical 12-lead beat is like that of normal ECGs: {score}{suffix}.")


def describe_verdict(summary: Summary, *, is_finding: bool) -> Iterator[Statement]:
    """Yield the verdict among the findings if it is abnormal or a 12-lead's is unknown."""
    verdict = summary.get("verdict")
    is_notable = verdict == "abnormal" or (verdict == "cannot assess" and "anomaly" in summary)
    if not verdict or is_notable != is_finding or has_diagnosis(summary, "NORM"):
        return
    # For a fully examined abnormal 12-lead, the sentence would only repeat the findings.
    if verdict != "abnormal" or summary["resting"]["lead_set"] != "12 leads":
        reason = "" if summary.get("lead_reversal") else f"; {summary['verdict_reason']}"
        yield Statement(format_sentence(f"Verdict: {verdict}{reason}"))


def _list_diagnoses(summary: Summary) -> list[Diagnosis]:
    """Return the diagnoses that no event's sentence already states."""
    return [
        item
        for item in summary.get("diagnoses", ())
        if not summary["events"].get(item["event_kind"] or "")
    ]


def _describe_diagnosis(diagnosis: Diagnosis) -> Statement:
    text = f"{diagnosis['certainty']} {diagnosis['name']}".strip()
    if evidence := diagnosis["evidence"]:
        text += f" at {evidence}" if diagnosis["code"] in SINUS_CODES else f": {evidence}"
    return Statement(format_sentence(text), code=diagnosis["code"], leads=tuple(diagnosis["leads"]))
