"""Real recordings in which sinus rhythm, AV block or ventricular ectopy was called S or AF."""

import numpy as np
import pytest

from ectopy import Recording, analyze, read


def test_exercise_has_no_s_beat(cases):
    analysis = analyze(cases / "rhythms/exercise_sinus.csv")
    assert analysis.beats.counts() == {"N": 344, "S": 0, "V": 0, "F": 0, "Q": 0}


@pytest.mark.parametrize("record", ["sel16539", "sel308", "sel310", "sele0409"])
def test_sinus_arrhythmia_and_tachycardia_have_no_s_run(database, record):
    summary = analyze(database("qtdb") / f"{record}.hea").summary
    assert summary["events"]["s_run"] == summary["events"]["af"] == 0


def test_sinus_arrhythmia_has_under_1_percent_s(database):
    counts = analyze(database("qtdb") / "sel16539.hea").beats.counts()
    assert counts["S"] < 0.01 * counts["N"]


def test_very_regular_sinus_tachycardia_is_not_flutter(samples):
    assert analyze(samples / "edf/holter_2ch_edfplus.edf").summary["events"]["af"] == 0


@pytest.mark.parametrize("ecg_id", [959, 1222, 2047])
def test_av_block_is_not_af(database, ecg_id):
    path = database("ptbxl") / f"records100/{ecg_id // 1000:02}000/{ecg_id:05}_lr.hea"
    summary = analyze(path).summary
    assert summary["events"]["af"] == summary["events"]["af_burst"] == 0


def test_frequent_v_in_10_s_strips_is_rarely_af(database):
    recording = read(database("mitdb") / "200")
    strips = recording.read()[: 1800 * 360, 0].reshape(180, -1)[::3]
    summaries = [analyze(Recording(strip, recording.fs)).summary for strip in strips]
    assert np.mean([summary["events"]["af"] > 0 for summary in summaries]) <= 0.15
