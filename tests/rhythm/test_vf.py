import json

import numpy as np
import pytest
import torch
from ecgs import EXCERPT_FS, load_excerpt, synthesize_ecg
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy import analyze, read
from ectopy.beats.detection import build_network_inputs
from ectopy.core.events import get_event_spans
from ectopy.core.spans import compute_overlap, merge_spans
from ectopy.datasets.databases import DS2
from ectopy.datasets.nstdb import NOISE_FS, load_noise_record
from ectopy.datasets.reference import load_reference
from ectopy.datasets.rhythm_records import FOLD_COUNT
from ectopy.lab.run import Run
from ectopy.lab.vf import recipe, signals
from ectopy.lab.vf.network import VfNetwork
from ectopy.models import load_bundled_model, load_run
from ectopy.quality.preprocessing import preprocess_chunk
from ectopy.rhythm.evidence import collect_evidence
from ectopy.rhythm.vf import combine_leads, decode_episodes, detect_vf, has_steady_beats

FS = 250.0
TIME_S = np.arange(60 * FS) / FS
NOISE = np.random.default_rng(0).normal(size=len(TIME_S))


def find_vf(*leads, fs=FS, vf_model=None):
    chunk = preprocess_chunk(np.column_stack(leads).astype(np.float32), fs)
    evidence = collect_evidence(chunk, build_network_inputs(chunk), load_bundled_model("rhythm"))
    return detect_vf(chunk, evidence, vf_model)


def build_rhythm(bpm=72, label="N"):
    times_s = np.arange(0.5, 59.5, 60 / bpm)
    return synthesize_ecg(times_s, label * len(times_s), fs=FS, duration_s=60)


def build_fibrillation(seed=0):
    """Synthetic: noise in a band around 5 Hz."""
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=len(TIME_S)))
    hz = np.fft.rfftfreq(len(TIME_S), 1 / FS)
    waves = np.fft.irfft(white * (np.exp(-(((hz - 5) / 0.8) ** 2)) + 0.01))
    return 0.3 * waves / waves.std()


def build_arrest(seed=0):
    return np.where((TIME_S > 20) & (TIME_S < 40), build_fibrillation(seed), build_rhythm())


def decode_labels(*leads):
    """Decode seconds that are labelled V(F), b(eats), n(oise) or a flat line."""
    logits = 10.0 * np.array(
        [[[c in kind for c in lead] for kind in ("V", "b", "n_")] for lead in leads]
    )
    size = np.array([[c != "_" for c in lead] for lead in leads]).repeat(FS, axis=1)
    samples = (size * NOISE[: size.shape[1]]).T.astype(np.float32)
    chunk = preprocess_chunk(samples, FS)
    return decode_episodes(*combine_leads(logits, chunk), chunk).tolist()


@pytest.mark.parametrize("vf_model", [None, load_bundled_model("vf")], ids=["rhythm", "vf"])
def test_episode_has_its_onset_and_end(vf_model):
    assert find_vf(build_arrest(), vf_model=vf_model) == pytest.approx(np.array([[20, 40]]), abs=2)


def test_strip_of_vf_is_one_episode():
    assert find_vf(build_fibrillation()[: round(9.3 * FS)]).tolist() == [[0, 9.3]]


@settings(max_examples=10)
@given(
    st.permutations(range(3)), st.lists(st.sampled_from([-1e3, -1, 0.02]), min_size=3, max_size=3)
)
def test_episodes_are_invariant_to_gain_polarity_and_lead_order(order, gains):
    leads = [build_arrest(0), build_arrest(1), NOISE]
    changed = [gain * leads[index] for index, gain in zip(order, gains, strict=True)]
    assert find_vf(*changed).tolist() == find_vf(*leads).tolist() != []


@pytest.mark.parametrize(
    "other", [NOISE, 0 * TIME_S, np.nan * TIME_S], ids=["noise", "flat", "gap"]
)
def test_bad_lead_does_not_hide_vf(other):
    assert find_vf(build_arrest(), other) == pytest.approx(np.array([[20, 40]]), abs=2)


@pytest.mark.parametrize("lead_count", [1, 11])
def test_tremor_beside_a_clean_lead_is_not_vf(lead_count):
    assert not len(find_vf(build_rhythm(), *map(build_fibrillation, range(lead_count))))


CONFUSABLE_SIGNALS = {
    "svt": build_rhythm(220),
    "slow vt": build_rhythm(110, "V"),
    "atrial flutter": build_rhythm(100) + 0.3 * (TIME_S * 5 % 1),
    "tremor": build_rhythm() + build_fibrillation() / 3,
    "breathing": np.sin(2 * np.pi * 0.3 * TIME_S),
    "pulse wave": np.sin(2 * np.pi * 2 * TIME_S) + 0.3 * np.sin(2 * np.pi * 4 * TIME_S),
    "hum": np.sin(2 * np.pi * 50 * TIME_S) + 0.02 * NOISE,
    "railway hum": np.sin(2 * np.pi * 16.7 * TIME_S),
    "square wave": np.sign(np.sin(2 * np.pi * 5 * TIME_S)),
    "white noise": NOISE,
    "drift": NOISE.cumsum(),
    "flat": 0 * TIME_S,
    "a moment": build_fibrillation()[:30],
}


@pytest.mark.parametrize("name", CONFUSABLE_SIGNALS)
def test_confusable_signal_is_not_vf(name):
    assert find_vf(CONFUSABLE_SIGNALS[name]).shape == (0, 2)


def test_frequent_ventricular_beats_are_not_vf():
    assert not len(find_vf(load_excerpt(), fs=EXCERPT_FS))


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ("bbbbVVVbbbbb", []),
        ("nnVVVVbbbbbVVVVb", [[2, 6], [11, 15]]),
        ("nnVVVVbbbbVVVVVb", [[2, 15]]),
        ("VVVVnnnnnnVnbbbb", [[0, 12]]),
        ("VVVV" + "n" * 40, [[0, 7]]),
        ("VVVV________nnnn", [[0, 4]]),
        ("VVVV___bbb", [[0, 4]]),
    ],
)
def test_episode_onset_and_end_rules(seconds, expected):
    assert decode_labels(seconds) == expected


@pytest.mark.parametrize(
    ("rr_s", "expected"),
    [([0.9], True), ([0.55], False), ([0.7, 1.1], False), ([0.9] * 5 + [9], False), ([99], False)],
    ids=["sinus", "compressions", "irregular", "now and then", "no beat"],
)
def test_only_steady_beats_throughout_refute_an_episode(rr_s, expected):
    assert has_steady_beats(np.array([[10.0, 50]]), np.cumsum(rr_s * 100)).tolist() == [expected]


def test_ripple_over_steady_beats_is_not_vf(database):
    recording = read(database("mitdb") / "101", leads=["V1"])
    vf_model = load_bundled_model("vf")
    ripples_s = find_vf(*recording.read().T, fs=recording.fs, vf_model=vf_model)
    assert len(ripples_s)
    assert not len(get_event_spans(analyze(recording).events, "vf"))
    events = analyze(recording, model=vf_model).events
    assert not len(get_event_spans(events, "vf"))
    unreadable_s = compute_overlap(*ripples_s.T, get_event_spans(events, "unreadable"))
    assert unreadable_s == pytest.approx(np.ptp(ripples_s, 1))


def test_real_flutter_is_detected_and_recorded_noise_is_not(database):
    database("mitdb"), database("nstdb")
    reference = load_reference("mitdb/207")
    events = analyze(reference.recording).events
    vf_s = get_event_spans(events, "vf")
    assert compute_overlap(*vf_s.T, reference.vf).sum() > 0.85 * np.diff(vf_s).sum() > 0
    # The slower parts of this flutter are called tachycardia.
    spans_s = merge_spans(get_event_spans(events, "vf", "vt", "wide_tachycardia"))
    assert compute_overlap(*spans_s.T, reference.vf).sum() > 0.85 * np.diff(reference.vf).sum()
    for name in ("em", "ma"):
        assert not any(
            len(find_vf(lead, fs=NOISE_FS)) for lead in load_noise_record(name, "training").T
        )


def test_bundled_vf_model_did_not_train_on_ds2():
    assert set(load_bundled_model("vf").card["training_records"]).isdisjoint(DS2)


def test_onnx_matches_pytorch(tmp_path):
    torch.manual_seed(0)
    signal = preprocess_chunk(
        np.column_stack([build_arrest(), NOISE, build_rhythm()]), FS
    ).compute_scaled_signal()
    network = VfNetwork()
    network(torch.from_numpy(signal))  # moves the running statistics off their defaults
    [logits] = recipe.export_network(Run("vf", "cudb", tmp_path), network, {})(signal=signal)
    assert logits == pytest.approx(network(torch.from_numpy(signal)).detach().numpy(), abs=1e-4)


def test_network_omits_its_own_fold():
    networks = torch.nn.ModuleList(VfNetwork() for _ in range(FOLD_COUNT + 1))
    signal = torch.randn(FOLD_COUNT, 384)
    batch = {"signal": signal, "label": torch.ones(4, 4, dtype=int), "fold": torch.arange(4)}
    for fold, network in enumerate(networks):
        network.register_forward_pre_hook(
            lambda _, rows, fold=fold: inputs_by_fold.update({fold: rows[0]})
        )
    inputs_by_fold = {}
    recipe.VfTask(None).compute_loss(networks, batch)
    for fold, rows in inputs_by_fold.items():
        assert torch.equal(rows, signal[batch["fold"] != fold])
    assert len(inputs_by_fold[FOLD_COUNT]) == FOLD_COUNT


def test_recipe_writes_model_and_figures(database, tmp_path, monkeypatch):
    for name in ("cudb", "mitdb", "svdb", "nstdb", "ptbxl"):
        database(name)
    subset = {"cudb": ["cu01", "cu04", "cu05", "cu07"], "svdb": ["800"]}
    monkeypatch.setattr(signals, "list_records", lambda name: [f"{name}/{r}" for r in subset[name]])
    monkeypatch.setattr(signals, "DS1", ("mitdb/203", "mitdb/205", "mitdb/208", "mitdb/223"))
    monkeypatch.setattr(signals, "PACED", ())
    entries = signals.ptbxl.load_entries()[::40]
    monkeypatch.setattr(signals.ptbxl, "load_entries", lambda: entries)
    recipe.train_model(Run("vf", "cudb", tmp_path, device="cpu", epochs=1, steps=3))
    card = load_run(tmp_path).card
    assert card["figures"]["cudb"]["duration (s)"]["Se"]["counts"][1] == 981
    assert json.loads((tmp_path / "metrics.json").read_text())["cudb"] == card["figures"]["cudb"]
    assert card["version"] in (tmp_path / "figures.md").read_text()
