"""The examples and recipes of the QRS detector and the rhythm network, and their evaluation."""

from functools import partial

import numpy as np
import pytest
import torch
from ecgs import draw_beat_times, synthesize_ecg

from ectopy import Recording, analyze
from ectopy.core.events import Event
from ectopy.datasets.databases import is_test_record
from ectopy.datasets.rhythm_records import FOLD_COUNT, assign_folds
from ectopy.evaluation import rhythm_tables
from ectopy.evaluation.rhythm import load_fold_models
from ectopy.lab.corpus.strip import FS, UNKNOWN, N, Q, Strip, V
from ectopy.lab.qrs import recipe as qrs_recipe
from ectopy.lab.rhythm import labels, pool, recipe, sources
from ectopy.lab.rhythm.examples import draw_examples
from ectopy.lab.rhythm.network import RhythmNetwork
from ectopy.lab.run import Run
from ectopy.models import load_bundled_model, load_run


def build_source(symbol, label):
    time_s = draw_beat_times(12)
    signal = np.stack(
        [synthesize_ecg(time_s, symbol * 12, fs=FS, duration_s=10, seed=seed) for seed in range(4)]
    )
    strip = Strip("ptbxl/1", signal, time_s, np.full(12, label), np.zeros(12, int))
    return [sources.Source(labels.label_uniformly(strip, labels.OTHER))]


def load_template_sources():
    return {
        "sinus": build_source("N", N),
        "ventricular donor": build_source("V", V),
        "paced donor": build_source("V", Q),
    }


@pytest.fixture
def small_corpus(database, monkeypatch):
    for name in ("mitdb", "cudb", "nstdb"):
        database(name)
    loaders = [
        load_template_sources,
        partial(sources.load_holter_sources, ["mitdb/223"]),
        partial(sources.load_ventricular_sources, "cudb/cu01", 2),
    ]
    monkeypatch.setattr(pool, "list_loaders", lambda protocol: loaders)
    for module in (recipe, qrs_recipe):
        monkeypatch.setattr(module, "count_cores", lambda: 1)
        monkeypatch.setattr(module, "BATCH_SIZE", 16)


def test_examples_cover_every_class_and_asystole_has_no_qrs(small_corpus):
    examples = draw_examples(pool.load_sources("all", 1), 500, np.random.default_rng(0))
    assert np.isfinite(examples["signal"]).all()
    assert {1 << bit for bit in range(labels.ANY.bit_length())} <= set(examples["allowed"].flat)
    qrs_by_second = examples["qrs"].reshape(500, 10, -1)
    assert np.mean((qrs_by_second[examples["allowed"] == labels.ASYSTOLE] == 1).any(axis=1)) < 0.02
    assert set(examples["fold"]) == {labels.NO_FOLD, 2}
    assert (examples["qrs"][examples["fold"] == 2] == UNKNOWN).all()


def test_padded_leads_do_not_change_the_output():
    network, signal, usable = RhythmNetwork().eval(), torch.randn(2, 3, 384), torch.ones(2, 3, 64)
    usable[:, 2] = 0
    expected = network(signal[:, :2], usable[:, :2])[0]
    assert torch.allclose(network.run_padded(signal, usable)[0], expected, atol=1e-5)


def test_fold_network_never_draws_its_fold(small_corpus, tmp_path, monkeypatch):
    folds_by_network = []

    def fit_network(network, task, *arguments):
        folds_by_network.append(set(task.tensors["fold"][task.candidates].tolist()))
        return original(network, task, *arguments)

    original = recipe.fit_network
    monkeypatch.setattr(recipe, "fit_network", fit_network)
    recipe.train_model(Run("rhythm", "all", tmp_path, device="cpu", epochs=1, steps=3))
    assert [2 in folds for folds in folds_by_network] == [False, True, True, False, True, True]
    model = load_run(tmp_path)
    assert len(load_fold_models(model)) == FOLD_COUNT
    analysis = analyze(Recording(synthesize_ecg(draw_beat_times(12)), 250), model=tmp_path)
    assert analysis.summary["models"]["rhythm"] == model.version


def test_detector_continues_from_exported_weights(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(qrs_recipe, "load_run", lambda directory: load_bundled_model("qrs"))
    qrs_recipe.train_model(
        Run("qrs", "all", tmp_path, device="cpu", epochs=1, steps=3, start=tmp_path)
    )
    assert load_run(tmp_path).card["training_records"] == "mitdb/223"
    assert (
        len(analyze(Recording(synthesize_ecg(draw_beat_times(12)), 250), model=tmp_path).beats)
        == 12
    )


@pytest.mark.parametrize("name", ["qrs", "rhythm"])
def test_bundled_model_trained_on_no_test_record(name):
    records = load_bundled_model(name).card["training_records"].split()
    assert records
    assert not any(map(is_test_record, records))


def test_cut_table_counts_only_events_of_the_right_kind(database):
    database("mitdb")
    table = rhythm_tables.build_cut_table(
        ["mitdb/112"], lambda recording: [Event("asystole", 0, 999, "")]
    )
    counts = {row[0]: row[1].counts for row in table.rows}
    assert (counts["standstill, all"], counts["2:1 block of 60 s"]) == ((4, 4), (0, 1))


def test_each_record_is_scored_by_the_network_of_its_fold(database):
    for name in ("cudb", "vfdb"):
        database(name)
    scored = {}

    def detect_peaks(fold, recording):
        scored[recording.name] = fold
        return [Event("vf", 0, recording.duration_s, "")]

    table = rhythm_tables.build_ventricular_table(
        [partial(detect_peaks, fold) for fold in range(FOLD_COUNT)]
    )
    folds = assign_folds("cudb") | assign_folds("vfdb")
    assert scored == {name.partition("/")[2]: fold for name, fold in folds.items()}
    values = {title: figure.value for title, figure in table.rows}
    assert values["cudb: VF, Se"] == values["vfdb: VT called `vf`"] == pytest.approx(1)
    assert values["cudb: VF, +P"] < 0.3
