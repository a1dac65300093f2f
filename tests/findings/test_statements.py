from datetime import time

import pytest
from findings.rhythms import build_beats, build_intervals, build_summary, generate_beats
from hypothesis import given

import ectopy
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.core.wording import format_duration, format_percent
from ectopy.findings import build_statements, statements

NORMAL_ANOMALY = {"score": 0.5, "threshold": 1.0, "percentile": 40.0, "abnormal": False}


def describe_events(pattern, *events, rr_s=0.8, resting=None, **options):
    return statements(
        build_summary(build_beats(pattern, rr_s), events, **options) | (resting or {})
    )


def find_denial(sentences):
    return next((sentence for sentence in sentences if sentence.startswith("No ")), "")


def build_diagnosis(code, name, **fields):
    flags = {"is_abnormal": True, "is_urgent": False, "event_kind": None}
    return (
        {"code": code, "name": name, "certainty": "", "evidence": "", "leads": []} | flags | fields
    )


def test_normal_strip_names_rhythm_and_absent_findings():
    rhythm, denial = describe_events("N" * 37)
    assert rhythm == "Sinus rhythm at 75 bpm."
    assert denial.startswith(
        "No atrial fibrillation or flutter, supraventricular tachycardia, pause"
    )
    assert denial.endswith("or ectopic beat.")


def test_strip_with_ectopy_still_denies_af():
    sentences = describe_events("NNNNV" * 7)
    assert sentences[0] == "7 ventricular ectopic beats (20% of all beats)."
    assert find_denial(sentences).startswith("No atrial fibrillation")
    assert "ectopic" not in find_denial(sentences)


def test_af_is_headline_with_rate():
    sentences = describe_events("NNNNV" * 7, Event("af", 0, 30, ""), duration_s=30)
    assert sentences[0] == (
        "Atrial fibrillation or flutter at 75 bpm for 30 s (100% of the readable time)."
    )
    assert "flutter" not in find_denial(sentences)


@pytest.mark.parametrize("duration_s", [30, 300])
def test_af_is_not_denied_beside_burst(duration_s):
    first, *others = describe_events("N" * int(duration_s / 0.8), Event("af_burst", 10, 16, ""))
    assert first.startswith("A burst like atrial fibrillation or flutter")
    assert "fibrillation" not in " ".join(others)


def test_bursts_report_total_time():
    bursts = Event("af_burst", 10, 16, ""), Event("af_burst", 100, 114, "")
    assert ": 20 s in all; the longest lasts 14 s" in describe_events("N" * 375, *bursts)[0]


@pytest.mark.parametrize("duration_s", [30, 86_400])
@pytest.mark.parametrize("pattern", ["", "NN", "N" * 12, "NNNNV" * 2])
def test_unreadable_recording_denies_nothing(pattern, duration_s):
    unreadable = Event("unreadable", 10 if pattern else 0, duration_s, "")
    sentences = describe_events(pattern, unreadable, duration_s=duration_s)
    assert sentences[0].startswith("Too little readable signal")
    assert not find_denial(sentences)


def test_three_beats_are_inconclusive():
    assert describe_events("NNN")[0].endswith("only 3 beats could be read.")


def test_noisy_strip_says_how_to_record_again():
    sentences = describe_events("N" * 37, strip_class="noisy")
    assert sentences[0].endswith("the signal is too noisy.")
    assert sentences[1].startswith("To record again: sit still")
    assert not find_denial(sentences)
    assert "inus" not in " ".join(sentences)


@pytest.mark.parametrize("kind", ["vf", "asystole"])
def test_critical_event_without_beats_is_headline(kind):
    sentences = describe_events("", Event(kind, 0, 30, ""), duration_s=30)
    assert sentences == [f"{EVENT_SPECS[kind].name.capitalize()} for 30 s."]


def test_headlines_follow_severity():
    events = [
        Event(kind, 100 * row, 100 * row + 40, "")
        for row, kind in enumerate(["af", "av_block_2", "vt"])
    ]
    ordered = build_statements(build_summary(build_beats("N" * 500), events))
    assert [(item.kind, item.time_s) for item in ordered[:3]] == [
        ("vt", 200),
        ("av_block_2", 100),
        ("af", 0),
    ]
    assert not find_denial(item.text for item in ordered)


@pytest.mark.parametrize(
    ("label", "rr_s", "kind", "cause", "expected"),
    [
        ("S", 0.3, "svt", "throughout", "Supraventricular tachycardia at 200 bpm for 12 s."),
        (
            "V",
            0.3,
            "vt",
            "nonsustained",
            "Ventricular tachycardia (non-sustained) at 200 bpm for 12 s.",
        ),
        ("N", 0.3, "wide_tachycardia", "", "Wide-complex tachycardia at 200 bpm for 12 s."),
        ("N", 1.5, "av_block_2", "two_to_one", "Second-degree AV block (2:1) at 40 bpm for 58 s."),
    ],
)
def test_specific_rhythm_replaces_nested_kinds(label, rr_s, kind, cause, expected):
    beats = build_beats(label * 40, rr_s)
    summary = build_summary(beats, [Event(kind, *beats.time_s[[0, -1]], "", cause)])
    assert summary["events"]["tachycardia"] + summary["events"]["bradycardia"] == 1
    first, *others = build_statements(summary)
    assert first.text == expected
    assert not [item for item in others if item.kind or item.label]


def test_partly_superseded_kind_keeps_its_sentence():
    beats = build_beats("NNVVVNNNVVVVNN")
    sentences = statements(build_summary(beats, [Event("vt", *beats.time_s[[8, 11]], "")]))
    assert sentences[1].startswith("2 ventricular runs (1 of them within a rhythm named above)")


def test_possible_asystole_is_headline_and_nothing_is_denied():
    events = Event("unreadable", 100, 112, "", "beatless"), Event("af", 200, 260, "")
    sentences = describe_events("N" * 500, *events)
    assert sentences[0].startswith("Possible asystole: no beat for 12 s from +0:01:40")
    assert not find_denial(sentences)


def test_beatless_span_between_close_beats_is_no_asystole_and_denies_no_pause():
    sentences = describe_events("N" * 500, Event("unreadable", 100, 105, "", "beatless"))
    assert not any(sentence.startswith("Possible asystole") for sentence in sentences)
    assert any(sentence.startswith("Unreadable for 5") for sentence in sentences)
    assert "pause" not in find_denial(sentences)


def test_long_unreadable_span_prevents_denial_of_pause():
    denial = find_denial(describe_events("N" * 500, Event("unreadable", 100, 130, "", "flat")))
    assert "fibrillation" in denial
    assert "pause" not in denial
    assert "asystole" not in denial


def test_only_examined_kinds_are_denied():
    sentences = describe_events("N" * 37, examined_kinds=["af", "pause", "unreadable"])
    assert find_denial(sentences) == (
        "No atrial fibrillation or flutter, pause of 3 s or more or ectopic beat."
    )


def test_av_block_is_denied_only_with_measured_pr_interval():
    assert "AV block" in find_denial(describe_events("N" * 37, intervals=build_intervals()))
    assert "block" not in find_denial(describe_events("N" * 37, intervals=build_intervals("noise")))


@pytest.mark.parametrize(
    ("pr_cause", "name"), [(None, "Sinus tachycardia"), ("no_p_wave", "Wide-complex tachycardia")]
)
def test_wide_fast_rhythm_is_not_plain_tachycardia(pr_cause, name):
    first = describe_events("N" * 25, rr_s=0.4, intervals=build_intervals(pr_cause, qrs_ms=150))[0]
    assert first.startswith(f"{name} (over 100 bpm and with a wide QRS) at 150 bpm")


def test_two_sentences_never_share_one_name():
    intervals = build_intervals("no_p_wave", qrs_ms=150)
    episode = Event("wide_tachycardia", 2, 8, "")
    first, second, *_ = describe_events("N" * 100, episode, rr_s=0.4, intervals=intervals)
    assert first.startswith("Wide-complex tachycardia at")
    assert second.startswith("Tachycardia (over 100 bpm and with a wide QRS)")


def test_sinus_rhythm_needs_p_wave_or_normal_strip_class():
    intervals = build_intervals("no_p_wave")
    assert (
        describe_events("N" * 12, intervals=intervals)[0]
        == "Rhythm without visible P waves at 75 bpm."
    )
    assert describe_events("N" * 12, intervals=intervals, strip_class="normal")[0].startswith(
        "Sinus"
    )


def test_long_qtc_is_a_finding():
    assert describe_events("N" * 500, intervals=build_intervals(qtc_ms=530))[0].startswith(
        "Long QTc"
    )


def test_long_recording_reports_times_and_coverage():
    sentences = describe_events("N" * 100 + "SSNVVV" + "N" * 100 + "|N", start=time(23, 59))
    denial = find_denial(sentences)
    assert denial.endswith(" in the readable signal.")
    assert sentences == [
        "A ventricular run of 3 beats at 75 bpm at 00:00:22 (day 2).",
        "3 ventricular ectopic beats (1.4% of all beats).",
        "2 supraventricular ectopic beats (1% of all beats), with 1 couplet.",
        "Dominant rhythm: sinus rhythm.",
        denial,
        "Mean heart rate 75 bpm; lowest 75 at 23:59:03, highest 75 at 23:59:03.",
        "The findings cover 97.1% of the recording; 5.0 s could not be read.",
    ]


def test_anomaly_leads_unless_normal():
    abnormal = NORMAL_ANOMALY | {"abnormal": True, "regions": ["V3 to V6, ST-T"]}
    first = describe_events("N" * 12, resting={"anomaly": abnormal})[0]
    assert "differs from normal ECGs (V3 to V6, ST-T)" in first
    first, *others = describe_events("NNNNVNNNNNNN", resting={"anomaly": NORMAL_ANOMALY})
    assert "ventricular" in first
    assert "like that of normal" in others[-1]
    unscored = {"score": None, "abnormal": None, "reason": "V1 is flat"}
    first = describe_events("N" * 12, resting={"anomaly": unscored})[0]
    assert first == "Cannot assess the 12-lead waveform: V1 is flat."


def test_urgent_diagnosis_leads_and_event_is_not_restated():
    diagnoses = [
        build_diagnosis(
            "STE_",
            "ST elevation",
            certainty="probable",
            evidence="0.25 mV in III",
            leads=["III"],
            is_urgent=True,
        ),
        build_diagnosis("AFIB", "atrial fibrillation", event_kind="af"),
        build_diagnosis("LAFB", "left anterior fascicular block"),
    ]
    summary = build_summary(build_beats("N" * 12), [Event("af", 0, 9.8, "")])
    summary |= {"diagnoses": diagnoses, "verdict": "abnormal", "verdict_reason": "a reason"}
    summary |= {"anomaly": NORMAL_ANOMALY, "resting": {"lead_set": "12 leads"}}
    first, *others = build_statements(summary)
    assert (first.text, first.leads) == ("Probable ST elevation: 0.25 mV in III.", ("III",))
    assert [item.kind or item.code for item in others] == ["af", "LAFB"]
    limb_leads = summary | {"resting": {"lead_set": "limb leads"}}
    assert statements(limb_leads)[-1] == "Verdict: abnormal; a reason."


def test_resting_rhythm_follows_headline_and_ectopy_is_stated_once():
    diagnoses = [
        build_diagnosis("SR", "sinus rhythm", evidence="75 bpm", is_abnormal=False),
        build_diagnosis("LAFB", "left anterior fascicular block"),
        build_diagnosis("PVC", "premature ventricular complexes"),
    ]
    assert describe_events("NNNNVNNNNNNN", resting={"diagnoses": diagnoses})[:-1] == [
        "Left anterior fascicular block.",
        "Sinus rhythm at 75 bpm.",
        "Premature ventricular complexes.",
    ]


def test_lead_reversal_is_headline():
    first = describe_events("N" * 12, resting={"lead_reversal": "LA/RA"})[0]
    assert "swapped" in first
    assert first.endswith("record again.")


def test_user_model_is_stated_with_its_figures():
    model = {"name": "resnet", "version": "abc", "figures": ["macro F1 0.41 on DS2"]}
    last = describe_events("N" * 12, user_model=model)[-1]
    assert last.startswith("Made with a user's model (resnet abc)")
    assert last.endswith("macro F1 0.41 on DS2.")


@given(generate_beats())
def test_headline_is_a_finding_if_there_is_one(beats):
    summary = build_summary(beats) | {"anomaly": NORMAL_ANOMALY}
    first = statements(summary)[0]
    event_count = sum(summary["events"].values()) - summary["events"]["unreadable"]
    if event_count or (beats.label != "N").any():
        assert not first.startswith(("No ", "Mean", "Sinus rhythm", "Dominant", "The typical"))


@pytest.mark.parametrize(
    ("name", "expected_bpm"), [("escape_15_bpm.edf", 15), ("bradycardia_with_dropouts.csv", 30)]
)
def test_slow_rhythm_case_reports_its_rate(cases, name, expected_bpm):
    summary = ectopy.analyze(cases / "rhythms" / name).summary
    assert f"at {expected_bpm} bpm" in " ".join(statements(summary))
    assert summary["events"]["bradycardia"] == 1


def test_rounding_preserves_small_fractions_and_carries():
    fractions, durations_s = (0, 1e-5, 0.99999, 1), (9.96, 59.7, 3599.7, 5400)
    assert list(map(format_percent, fractions)) == ["0%", "<0.1%", ">99.9%", "100%"]
    assert list(map(format_duration, durations_s)) == ["10 s", "1 min", "1 h", "1 h 30 min"]
