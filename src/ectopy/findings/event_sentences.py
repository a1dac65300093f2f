"""Describe the events of each kind in one sentence."""

from collections.abc import Callable, Iterator

from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.summary import EpisodeTotals, Run, Summary
from ectopy.core.wording import (
    capitalize_first,
    format_count,
    format_duration,
    format_list,
    format_percent,
    format_rate,
)
from ectopy.findings.dominant_rhythm import has_wide_qrs
from ectopy.findings.resting_sentences import has_diagnosis
from ectopy.findings.statement import Statement, format_when

# The causes that are clinical subtypes. Other causes are not displayed.
SUBTYPE_NAMES = {
    "wenckebach": "Wenckebach",
    "mobitz_2": "Mobitz II",
    "two_to_one": "2:1",
    "sustained": "sustained",
    "nonsustained": "non-sustained",
    "accelerated": "accelerated",
    "escape": "escape",
    "unclosed": "not bounded by beats, so check for a loose lead",
}
ECTOPY_ORIGINS = {"V": "ventricular", "S": "supraventricular"}
# The resting diagnoses that already give the count of a label's beats.
CODE_BY_LABEL = {"V": "PVC", "S": "PAC", "Q": "PACE"}


def describe_events(summary: Summary, severity: str) -> Iterator[Statement]:
    """Yield a statement for each kind of `severity`, unless all its events are superseded."""
    for kind, spec in EVENT_SPECS.items():
        count = summary["events"].get(kind, 0)
        is_reported = count > summary["superseded"].get(kind, 0) and not _is_ectopy_detail(kind)
        if spec.severity == severity and is_reported:
            describe = _describe_episodes if spec.is_episode else _describe_count
            yield _SPECIAL_SENTENCES.get(kind, describe)(summary, kind)


def describe_ectopy(summary: Summary) -> Iterator[Statement]:
    """Yield the totals of the ventricular, the supraventricular and the paced beats."""
    beats, events, burden = summary["beats"], summary["events"], summary["burden"]
    for label, fraction in (("V", burden["v_share"]), ("S", burden["s_share"])):
        origin = ECTOPY_ORIGINS[label]
        details = [format_count(beats["F"], "fusion beat")] if label == "V" and beats["F"] else []
        details += [
            _format_occurrences(events[kind], spec.name.removeprefix(f"{origin} "))
            for kind, spec in EVENT_SPECS.items()
            if events.get(kind) and spec.lane == label and _is_ectopy_detail(kind)
        ]
        if fraction and (details or not _is_ectopy_stated(summary, label)):
            total = format_count(beats[label], f"{origin} ectopic beat")
            suffix = f", with {format_list(details)}" if details else ""
            yield Statement(
                f"{total} ({format_percent(fraction)} of all beats){suffix}.", label=label
            )
        elif details:
            yield Statement(f"{format_list(details)}.", label="F")
    if (fraction := burden["paced_share"]) and not has_diagnosis(summary, CODE_BY_LABEL["Q"]):
        total = format_count(beats["Q"], "paced beat")
        yield Statement(f"{total} ({format_percent(fraction)} of all beats).", label="Q")


def _is_ectopy_stated(summary: Summary, label: str) -> bool:
    """Return whether a diagnosis counts the beats of `label`, or named rhythms hold them all."""
    run_kind, isolated = f"{label.lower()}_run", summary["isolated_beats"]
    are_runs_named = summary["superseded"].get(run_kind) == summary["events"].get(run_kind, 0)
    has_only_runs = isolated is not None and not isolated[label]
    return has_diagnosis(summary, CODE_BY_LABEL[label]) or (are_runs_named and has_only_runs)


def _is_ectopy_detail(kind: EventKind) -> bool:
    """Return whether `kind` is a pattern that the sentence on its lane's ectopic beats lists."""
    spec = EVENT_SPECS[kind]
    is_pattern = spec.severity == "minor" and not spec.is_episode
    return is_pattern and spec.lane in ECTOPY_ORIGINS and kind not in _SPECIAL_SENTENCES


def _format_occurrences(count: int, name: str) -> str:
    if name == "couplet":
        return format_count(count, name)
    return f"{format_count(count, 'episode')} of {name}"


def _get_totals(summary: Summary, kind: EventKind) -> EpisodeTotals:
    totals = summary["episodes"][kind]
    assert totals is not None
    return totals


def _describe_count(summary: Summary, kind: EventKind) -> Statement:
    return Statement(
        f"{_format_occurrences(summary['events'][kind], EVENT_SPECS[kind].name)}.", kind
    )


def _describe_episodes(summary: Summary, kind: EventKind) -> Statement:
    count, totals = summary["events"][kind], _get_totals(summary, kind)
    rhythm, limit_bpm = summary["rhythm"], summary["limits"].get(f"{kind}_bpm")
    # The dominant rhythm's name is more specific, but must not be another reported kind's name.
    reported_names = {
        spec.name for other, spec in EVENT_SPECS.items() if summary["events"].get(other)
    }
    uses_rhythm_name = rhythm["kind"] == kind and rhythm["name"] not in reported_names
    text = capitalize_first((uses_rhythm_name and rhythm["name"]) or EVENT_SPECS[kind].name)
    subtypes = [name for cause, name in SUBTYPE_NAMES.items() if cause in totals["causes"]]
    if limit_bpm:
        subtypes = [f"{'under' if kind == 'bradycardia' else 'over'} {limit_bpm:g} bpm"]
    if kind == "tachycardia" and has_wide_qrs(summary):
        subtypes.append("with a wide QRS")
    if subtypes:
        text += f" ({format_list(subtypes)})"

    def format_episode_rate(rate_bpm: float | None) -> str:
        return f" at {format_rate(rate_bpm, limit_bpm or 0)}" if rate_bpm else ""

    text += f"{format_episode_rate(totals['rate_bpm'])} for {format_duration(totals['total_s'])}"
    if kind == "af":
        text += f" ({format_percent(summary['burden']['af_share'] or 0)} of the readable time)"
    longest = totals["longest"]
    if count > 1:
        text += f" in {count:,} episodes{_format_superseded(summary, kind)}"
        text += f"; the longest lasts {format_duration(longest['duration_s'])}"
        text += format_episode_rate(longest["rate_bpm"])
    text += format_when(summary, longest["start_s"], "from")
    return Statement.from_event(f"{text}.", kind, longest["start_s"])


def _format_superseded(summary: Summary, kind: EventKind) -> str:
    count = summary["superseded"].get(kind)
    return f" ({count:,} of them within a rhythm named above)" if count else ""


def _describe_af_bursts(summary: Summary, kind: EventKind) -> Statement:
    count, totals = summary["events"][kind], _get_totals(summary, kind)
    longest = totals["longest"]
    extent = format_duration(longest["duration_s"]) + format_when(
        summary, longest["start_s"], "from"
    )
    nature = "like atrial fibrillation or flutter, too brief to count as an episode"
    text = f"A burst {nature}: {extent}."
    if count > 1:
        total = format_duration(totals["total_s"])
        text = f"{count:,} bursts {nature}: {total} in all; the longest lasts {extent}."
    return Statement.from_event(text, kind, longest["start_s"])


def _describe_runs(summary: Summary, kind: EventKind) -> Statement:
    def format_run(run: Run) -> str:
        return (
            f"{run['beats']:,} beats at {run['bpm']:.0f} bpm{format_when(summary, run['start_s'])}"
        )

    count, name = summary["events"][kind], EVENT_SPECS[kind].name
    longest, fastest = summary["longest_s_run"], summary["fastest_s_run"]
    if kind == "v_run":
        longest, fastest = summary["longest_v_run"], summary["fastest_v_run"]
    assert longest
    assert fastest
    total = format_count(count, name) + _format_superseded(summary, kind)
    if count == 1:
        text = f"A {name} of {format_run(longest)}."
    elif longest == fastest:
        text = f"{total}; the longest and fastest is {format_run(longest)}."
    else:
        text = f"{total}; the longest is {format_run(longest)}, the fastest {format_run(fastest)}."
    return Statement.from_event(text, kind, longest["start_s"], fastest["start_s"])


def _describe_pauses(summary: Summary, kind: EventKind) -> Statement:
    count, pause = summary["events"][kind], summary["longest_pause"]
    assert pause
    extent = f"{pause['duration_s']:.1f} s{format_when(summary, pause['start_s'])}"
    total = f"{count:,} pauses of {summary['limits']['pause_s']:g} s or more"
    text = f"{total}{_format_superseded(summary, kind)}; the longest is {extent}."
    return Statement.from_event(
        f"A pause of {extent}." if count == 1 else text, kind, pause["start_s"]
    )


# A kind that is not listed here gets the general sentence for episodes or for counts.
_SPECIAL_SENTENCES: dict[EventKind, Callable[[Summary, EventKind], Statement]] = {
    "af_burst": _describe_af_bursts,
    "pause": _describe_pauses,
    "s_run": _describe_runs,
    "v_run": _describe_runs,
}
