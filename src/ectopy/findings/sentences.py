"""Assemble the findings in words, in descending order of importance."""

from collections.abc import Iterator

from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.summary import Summary
from ectopy.core.wording import (
    capitalize_first,
    format_count,
    format_duration,
    format_list,
    format_percent,
    format_rate,
)
from ectopy.findings import resting_sentences as resting
from ectopy.findings.dominant_rhythm import MIN_READABLE_FRACTION, MIN_WIDE_QRS_MS, is_conclusive
from ectopy.findings.episodes import SERIOUS_KINDS
from ectopy.findings.event_sentences import describe_ectopy, describe_events
from ectopy.findings.statement import Statement, format_when, is_strip

# Above the limits of a resting 12-lead, since one or two ambulatory leads measure less exactly.
MIN_LONG_QTC_MS, MIN_LONG_PR_MS = 500, 220

RECORD_AGAIN = (
    "To record again: sit still with your arms supported, do not talk, moisten dry skin, "
    "and keep light, steady contact with every electrode."
)


def statements(summary: Summary) -> list[str]:
    """Return the findings of `summary` as sentences. The first one is the headline."""
    return [statement.text for statement in build_statements(summary)]


def build_statements(summary: Summary) -> list[Statement]:
    """Describe the findings, with the time and the leads of their evidence.

    Parameters
    ----------
    summary
        The `summary` of a new or a loaded analysis.

    Returns
    -------
    list of Statement
        At least one, in descending order of importance.
    """
    critical = [
        *describe_events(summary, "critical"),
        *_describe_possible_asystole(summary),
        *resting.describe_urgent_diagnoses(summary),
    ]
    minor = list(describe_events(summary, "minor"))
    diagnoses = resting.describe_diagnoses(summary, is_abnormal=True)
    findings = [
        *critical,
        *describe_events(summary, "major"),
        *(() if critical else _describe_insufficient_signal(summary)),
        *([Statement(RECORD_AGAIN)] if summary["rhythm"].get("strip_class") == "noisy" else ()),
        *resting.describe_lead_reversal(summary),
        *(minor + diagnoses if resting.has_abnormal_sinus_rate(summary) else diagnoses + minor),
        *resting.describe_anomaly(summary, is_abnormal=True),
        *describe_ectopy(summary),
        *_describe_long_intervals(summary),
        *_describe_long_unreadable(summary),
        *resting.describe_verdict(summary, is_finding=True),
    ]
    is_rhythm_stated = resting.has_diagnosis(summary, "PACE", *resting.SINUS_CODES)
    return [
        # As on a cart, a resting ECG's rhythm stands at the top, here after the headline.
        *findings[:1],
        *resting.describe_sinus_diagnosis(summary),
        *findings[1:],
        *(() if is_rhythm_stated else _describe_rhythm(summary, findings)),
        *resting.describe_diagnoses(summary, is_abnormal=False),
        *resting.describe_verdict(summary, is_finding=False),
        # Beside a critical finding, a list of absent ones would only reassure.
        *(() if critical else _describe_absent(summary)),
        *_describe_heart_rate(summary),
        *resting.describe_anomaly(summary, is_abnormal=False),
        *_describe_coverage(summary, has_critical=bool(critical)),
        *_describe_user_model(summary),
    ]


def _describe_possible_asystole(summary: Summary) -> Iterator[Statement]:
    if span := summary["possible_asystole"]:
        yield Statement.from_event(
            f"Possible asystole: no beat for {format_duration(span['duration_s'])}"
            f"{format_when(summary, span['start_s'], 'from')}. A loose lead can look the same.",
            "unreadable",
            span["start_s"],
        )


def _describe_insufficient_signal(summary: Summary) -> Iterator[Statement]:
    """State why the absence of a finding would mean nothing."""
    if is_conclusive(summary):
        return
    coverage, beat_count = summary["coverage"], sum(summary["beats"].values())
    if not beat_count:
        cause = "no beat was found" if coverage["readable_s"] else "none could be read"
        text = f"say anything of the rhythm, AF included: {cause}"
    else:
        cause = "the signal is too noisy"
        if coverage["readable_share"] < MIN_READABLE_FRACTION:
            percent = format_percent(coverage["readable_share"])
            cause = f"only {format_duration(coverage['readable_s'])} ({percent}) could be read"
        elif summary["burden"]["af_share"] is None:
            cause = f"only {format_count(beat_count, 'beat')} could be read"
        unknown = "" if summary["events"]["af"] else "atrial fibrillation or "
        text = f"rule out {unknown}other findings: {cause}"
    yield Statement(f"Too little readable signal to {text}.")


def _describe_long_intervals(summary: Summary) -> Iterator[Statement]:
    """Report a clearly prolonged median interval, unless the diagnoses cover the intervals."""
    intervals = summary.get("intervals")
    if not intervals or "diagnoses" in summary:
        return
    for name, value_ms, min_ms in (
        ("Long QTc", intervals["qtc_ms"], MIN_LONG_QTC_MS),
        ("Wide QRS", intervals["qrs_ms"], MIN_WIDE_QRS_MS),
        ("Long PR interval", intervals["pr_ms"], MIN_LONG_PR_MS),
    ):
        if value_ms is not None and value_ms >= min_ms:
            yield Statement(f"{name}: a median of {value_ms:.0f} ms in the recorded leads.")


def _describe_long_unreadable(summary: Summary) -> Iterator[Statement]:
    span = summary["longest_unread"]
    if span and span != summary["possible_asystole"] and any(summary["beats"].values()):
        yield Statement.from_event(
            f"Unreadable for {format_duration(span['duration_s'])}"
            f"{format_when(summary, span['start_s'], 'from')}: "
            "check it, as asystole can look like this.",
            "unreadable",
            span["start_s"],
        )


def _describe_rhythm(summary: Summary, findings: list[Statement]) -> Iterator[Statement]:
    """Name the dominant rhythm, unless a finding already does."""
    rhythm, limits = summary["rhythm"], summary["limits"]
    name, rate_bpm = rhythm["name"], rhythm["rate_bpm"]
    if not name or not rate_bpm or (rhythm["kind"] and summary["events"].get(rhythm["kind"])):
        return
    rate = format_rate(rate_bpm, limits["bradycardia_bpm"], limits["tachycardia_bpm"])
    if findings:
        yield Statement(f"Dominant rhythm: {name}{f' at {rate}' if is_strip(summary) else ''}.")
    else:
        yield Statement(f"{capitalize_first(name)} at {rate}.")


def _describe_absent(summary: Summary) -> Iterator[Statement]:
    if not is_conclusive(summary):
        return
    pause = f"pause of {summary['limits']['pause_s']:g} s or more"
    names = [
        pause if kind == "pause" else EVENT_SPECS[kind].name for kind in _list_absent_kinds(summary)
    ]
    if not any(summary["beats"][label] for label in "SVF"):
        names.append("ectopic beat")
    if names:
        scope = " in the readable signal" if summary["events"]["unreadable"] else ""
        yield Statement(f"No {format_list(names, 'or')}{scope}.")


def _list_absent_kinds(summary: Summary) -> list[EventKind]:
    """Return the serious kinds that were examined and are ruled out, the commonest first."""
    counts = summary["events"]
    serious = [kind for kind in SERIOUS_KINDS if kind in counts]
    # A finding leaves the other kinds of its lane in doubt.
    doubtful_lanes = {EVENT_SPECS[kind].lane for kind in serious if counts[kind]}
    if counts.get("af_burst"):
        doubtful_lanes.add(EVENT_SPECS["af"].lane)
    if summary["longest_unread"]:
        doubtful_lanes.add(EVENT_SPECS["pause"].lane)
    if "intervals" not in summary or summary["intervals"]["pr_ms"] is None:
        doubtful_lanes.add(EVENT_SPECS["av_block_2"].lane)
    absent = [kind for kind in serious if EVENT_SPECS[kind].lane not in doubtful_lanes]
    # A general kind stands for its subtypes: without a pause there is no asystole.
    return [kind for kind in absent[::-1] if not set(EVENT_SPECS[kind].supersedes) & set(absent)]


def _describe_heart_rate(summary: Summary) -> Iterator[Statement]:
    rate, rhythm = summary["heart_rate"], summary["rhythm"]
    if (mean_bpm := rate["mean_bpm"]) is None:
        if any(summary["beats"].values()):
            yield Statement(f"The heart rate is unknown: {rate['reason']}.")
        return
    text = f"Mean heart rate {mean_bpm:.0f} bpm"
    min_at_s, max_at_s = rate["min_at_s"], rate["max_at_s"]
    if not is_strip(summary) and min_at_s is not None and max_at_s is not None:
        text += (
            f"; lowest {rate['min_bpm']:.0f}{format_when(summary, min_at_s)}, "
            f"highest {rate['max_bpm']:.0f}{format_when(summary, max_at_s)}"
        )
        yield Statement.from_event(f"{text}.", None, min_at_s, max_at_s)
    elif round(rhythm["rate_bpm"] or 0) != round(mean_bpm) or not is_strip(summary):
        yield Statement(f"{text}.")


def _describe_coverage(summary: Summary, *, has_critical: bool) -> Iterator[Statement]:
    if summary["events"]["unreadable"] and (has_critical or is_conclusive(summary)):
        coverage = summary["coverage"]
        unreadable_s = summary["duration_s"] - coverage["readable_s"]
        yield Statement(
            f"The findings cover {format_percent(coverage['readable_share'])} of the recording; "
            f"{format_duration(unreadable_s)} could not be read."
        )


def _describe_user_model(summary: Summary) -> Iterator[Statement]:
    if model := summary.get("user_model"):
        figures = "; ".join(figure.removesuffix(".") for figure in model["figures"])
        yield Statement(
            f"Made with a user's model ({model['name']} {model['version']}), "
            "to which ectopy's published accuracy does not apply. "
            + (f"Its test figures: {figures}." if figures else "It has no test figures.")
        )
