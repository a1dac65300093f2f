from dataclasses import replace

import numpy as np
import pytest
import wfdb
from ecgs import draw_beat_times, synthesize_ecg
from hypothesis import given
from hypothesis import strategies as st

from ectopy.datasets.databases import DS2, VALIDATION
from ectopy.evaluation.figures import compute_auc
from ectopy.evaluation.localization import _compute_point_auc
from ectopy.lab.corpus.atria import Atria
from ectopy.lab.corpus.fibrillation import extract_fibrillation_waves, is_donor
from ectopy.lab.corpus.flutter import Flutter
from ectopy.lab.corpus.holters import list_training_records, load_holter, mask_unreliable_labels
from ectopy.lab.corpus.leads import extract_beat_windows
from ectopy.lab.corpus.rhythms import Origin, Rhythm
from ectopy.lab.corpus.scenarios import draw_rhythm
from ectopy.lab.corpus.strip import FS, UNKNOWN, N, S, Strip
from ectopy.lab.corpus.synthesis import synthesize_strip
from ectopy.lab.corpus.templates import extract_templates
from ectopy.lab.replay import replay_batches

TIMES_S = draw_beat_times(20)
ZEROS = np.zeros(len(TIMES_S), int)
WIDE = (Origin.VENTRICULAR, Origin.BUNDLE, Origin.PACED)
SOURCE = Strip(
    "toy", synthesize_ecg(TIMES_S, fs=FS)[None].astype(np.float32), TIMES_S, ZEROS, ZEROS
)


@pytest.mark.usefixtures("use_toy_data")
def test_synthetic_strip_has_qrs_at_every_mark_and_no_s_in_af():
    for seed in range(60):
        strip = synthesize_strip("toy", extract_templates(SOURCE), 60, np.random.default_rng(seed))
        assert (np.ptp(extract_beat_windows(strip.signal, strip.time_s, 6), axis=2) > 0.4).all()
        assert np.diff(strip.time_s).min() > 0.23
        assert not strip.af[strip.label == S].any()


@given(st.integers(0, 2**32 - 1), st.sets(st.sampled_from(WIDE)))
def test_rhythm_uses_only_given_shapes_and_s_beats_are_premature(seed, shapes):
    rhythm = draw_rhythm(150, shapes, np.random.default_rng(seed))
    origin, rr_s = np.array(rhythm.origin), np.array(rhythm.rr_s)
    assert len(origin) == len(rr_s) == len(rhythm.extra_pr_s) == 150
    assert set(origin) & set(WIDE) <= shapes
    if set(origin) == {Origin.SINUS, Origin.ATRIAL}:
        early = (origin[1:] == Origin.ATRIAL) & (origin[:-1] == Origin.SINUS)
        assert early.sum() < 8 or np.median(rr_s[1:][early] / rr_s[:-1][early]) < 1.05


def test_fibrillation_waves_exclude_donor_qrs():
    rng = np.random.default_rng(0)
    times_s = np.cumsum(rng.uniform(0.55, 1.1, 12))
    signal = synthesize_ecg(times_s, "V" * 12, fs=FS)
    signal += 0.1 * np.sin(2 * np.pi * 6 * np.arange(len(signal)) / FS)
    donor = Strip("toy", signal[None], times_s, ZEROS[:12], ZEROS[:12] + 1)
    assert is_donor(donor)
    assert not is_donor(replace(donor, time_s=np.linspace(1, 9, 12)))
    assert not is_donor(replace(donor, af=ZEROS[:12]))
    (waves,) = extract_fibrillation_waves(donor, 60 * FS, rng)
    power = np.abs(np.fft.rfft(waves)) ** 2
    assert power[np.abs(np.fft.rfftfreq(len(waves), 1 / FS) - 6) < 1].sum() > 0.6 * power.sum()
    assert 0.03 < np.abs(waves).max() < 0.25


@given(st.integers(0, 2**32 - 1), st.floats(0.25, 0.9))
def test_flutter_beats_are_phase_locked_to_flutter_waves(seed, refractory_s):
    rng = np.random.default_rng(seed)
    flutter = replace(Flutter.draw_parameters(rng), variability=0)
    rr_s, delay_s = np.array([*flutter.generate_beats(40, refractory_s, 0.2, rng)]).T
    waves = (np.cumsum(rr_s) - delay_s) / flutter.cycle_s
    assert waves == pytest.approx(waves.round())
    assert np.diff(waves.round()).min() >= 1
    assert 0 <= delay_s.min() <= delay_s.max() <= flutter.max_delay_s


@pytest.mark.usefixtures("use_toy_data")
def test_af_waves_are_confined_to_af_beats():
    waves, rng = extract_templates(SOURCE).average_examples(), np.random.default_rng(0)
    rhythm = Rhythm(rng, 1.0, ())
    rhythm.add_sinus(5)
    rhythm.add_flutter(10, 0.6, 0.2)
    rhythm.add_sinus(5)
    positions, af = (
        np.cumsum(np.multiply(rhythm.rr_s, FS), dtype=int),
        np.repeat([0, 1, 0], [5, 10, 5]),
    )
    (signal,) = Atria.draw_foci(waves, rng).synthesize_af_waves(
        rhythm, positions, af == 1, positions[-1], rng
    )
    assert np.ptp(signal[positions[5] : positions[14]]) > 0.03
    assert not signal[: positions[4]].any()
    assert not signal[positions[15] - 30 :].any()


@given(st.integers(0, 2**32 - 1), st.integers(1, 4))
def test_replay_repeats_each_example_in_batches_of_one_shape(seed, uses):
    examples = ({"usable": np.full(1 + index % 2, index)} for index in range(48))
    batches = list(replay_batches(examples, lambda _: 4, uses, np.random.default_rng(seed)))
    assert {batch["usable"].shape for batch in batches} == {(4, 1), (4, 2)}
    drawn = np.concatenate([batch["usable"][:, 0] for batch in batches])
    assert np.bincount(drawn).tolist() == [uses] * 48


@pytest.mark.parametrize("rhythm_marks", [True, False])
def test_user_records_keep_labels_and_af_annotations(tmp_path, rhythm_marks):
    times_s = np.cumsum(np.r_[[0.8] * 20, 0.55, 0.9, [0.8] * 38])
    signal = synthesize_ecg(times_s)[:, None]
    wfdb.wrsamp("own", 250, ["mV"], ["II"], signal, fmt=["16"], write_dir=str(tmp_path))
    marks = [(round(250 * time_s), "N", "") for time_s in times_s]
    marks += [(round(250 * times_s[40]) - 20, "+", "(AFIB")] * rhythm_marks
    sample, symbol, note = map(list, zip(*sorted(marks), strict=True))
    wfdb.wrann("own", "atr", np.array(sample), symbol, aux_note=note, write_dir=str(tmp_path))
    strip = load_holter(str(tmp_path / "own"))
    assert set(strip.label) == {N}
    assert (strip.af == 1).sum() == 20 * rhythm_marks


def test_premature_n_and_s_in_af_are_masked():
    rng = np.random.default_rng(0)
    rr_s = np.r_[
        [0.8] * 20, 0.55, 0.9, [0.8] * 20, 0.55, 0.9, [0.8] * 20, rng.uniform(0.4, 1.2, 80)
    ]
    label = np.where(np.isin(np.arange(len(rr_s)), (42, 110)), S, N)
    masked, af = mask_unreliable_labels(np.cumsum(rr_s), label, 0.9)
    assert np.flatnonzero(masked != label).tolist() == [20, 110]
    assert set(af[:55]) == {0}
    assert set(af[90:]) == set(masked[[20, 110]]) == {UNKNOWN}


def test_training_records_exclude_test_patients(database):
    database("svdb")
    assert set(list_training_records("all")).isdisjoint(DS2)
    assert set(list_training_records("validation")).isdisjoint(DS2 + VALIDATION)


def test_binned_point_auc_matches_exact_auc():
    rng = np.random.default_rng(0)
    truth = rng.random((5, 1000, 12)) < 0.1
    maps = rng.normal(truth)
    assert (
        abs(
            _compute_point_auc(maps, truth, range(5)).value
            - compute_auc(truth.ravel(), maps.ravel())
        )
        < 1e-4
    )
