"""Train the diagnosis ensemble on PTB-XL and, if it has been downloaded, cpsc2018."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ectopy.core.arrays import concatenate_fields
from ectopy.datasets import ptbxl
from ectopy.datasets.challenge import ChallengeEntry, load_challenge_entries
from ectopy.datasets.databases import CREDITS
from ectopy.lab.diagnosis.calibration import calibrate_model
from ectopy.lab.diagnosis.ensemble import Ensemble
from ectopy.lab.diagnosis.examples import build_targets, load_example
from ectopy.lab.diagnosis.feature_models import Perceptron, PerceptronTask, build_feature_table
from ectopy.lab.diagnosis.network import DiagnosisNetwork
from ectopy.lab.diagnosis.task import DiagnosisTask, compute_prior_logits
from ectopy.lab.half_precision import convert_to_half_precision
from ectopy.lab.loop import choose_device, fit_network
from ectopy.lab.run import Run, write_json
from ectopy.lab.schedule import Schedule
from ectopy.models import Model
from ectopy.models.card import Shapes
from ectopy.resting.diagnosis.inputs import BEAT_SAMPLES, CROP_SAMPLES, OUTPUTS, RR_FEATURE_COUNT

# The network trains in two cosine cycles.
FIRST_SCHEDULE = Schedule(2, 850, 6e-3, weight_decay=0.1, optimizer="muon")
SECOND_SCHEDULE = Schedule(4, 800, 5e-3, weight_decay=0.15, optimizer="muon")
PERCEPTRON_SCHEDULE = Schedule(2, 2000, 4e-3, weight_decay=0.5)


def train_model(run: Run) -> None:
    entries = [entry for entry in ptbxl.load_entries() if entry.fold != ptbxl.TEST_FOLD]
    ptbxl_training = [entry for entry in entries if entry.fold in ptbxl.DESIGN_FOLDS]
    cpsc_training = load_challenge_entries("cpsc2018", "training")
    selection = ptbxl.select_entries(entries, [ptbxl.VALIDATION_FOLD])
    splits: list[Sequence[ptbxl.Entry | ChallengeEntry]] = [
        [*ptbxl_training, *cpsc_training],
        selection.list_fold(ptbxl.VALIDATION_FOLD),
    ]
    training, validation = (concatenate_fields([*map(load_example, split)]) for split in splits)
    targets, validation_targets = map(build_targets, splits)
    prior_logits = compute_prior_logits(targets)

    torch.manual_seed(run.seed)
    table = build_feature_table(training)
    network, perceptron = (
        DiagnosisNetwork(prior_logits),
        Perceptron(torch.tensor(table), prior_logits),
    )
    feature_task = PerceptronTask(
        table, targets, build_feature_table(validation), validation_targets
    )
    directory = run.directory / "perceptron"
    fit_network(
        perceptron, feature_task, run.adjust_schedule(PERCEPTRON_SCHEDULE), directory, run.device
    )
    task = DiagnosisTask(
        training, targets, validation, validation_targets, choose_device(run.device)
    )
    fit_network(
        network,
        task,
        run.adjust_schedule(FIRST_SCHEDULE),
        run.directory / "first-cycle",
        run.device,
    )
    schedule = replace(run.adjust_schedule(SECOND_SCHEDULE), seed=run.seed + 1)
    history = fit_network(network, task, schedule, run.directory, run.device)

    # Only PTB-XL's records have a label for every statement.
    rows = slice(len(ptbxl_training))
    ensemble = Ensemble(
        network, perceptron, torch.from_numpy(table[:, rows]), torch.from_numpy(targets[rows] == 1)
    )
    model = export_ensemble(run, ensemble, has_cpsc=bool(cpsc_training))
    run.write_results(schedule, history, store_calibration(model, selection))


def export_ensemble(run: Run, ensemble: Ensemble, *, has_cpsc: bool) -> Model:
    """Write the uncalibrated model."""
    inputs: Shapes = {
        "crops": (1, "crops", CROP_SAMPLES, 12),
        "beat": (1, BEAT_SAMPLES, 12),
        "rr_features": (1, RR_FEATURE_COUNT),
        "features": (1, ensemble.perceptron.first.in_features),
        "mask": (1, 12),
    }
    example = {
        name: np.ones([2 if isinstance(size, str) else size for size in shape], np.float32)
        for name, shape in inputs.items()
    }
    cpsc_note = ", and the training split of cpsc2018" if has_cpsc else ""
    card = {
        "purpose": "Gives the probability of each of PTB-XL's statements for a resting ECG.",
        "input_contract": "ectopy.resting.diagnosis.inputs.build_network_inputs",
        "output_names": OUTPUTS,
        "training_records": f"folds 1 to 8 of PTB-XL{cpsc_note}",
        "synthetic": "swapped limb electrodes, computed from the training records",
        "credits": [CREDITS["ptbxl"], *([CREDITS["cpsc2018"]] if has_cpsc else [])],
    }
    outputs: Shapes = {"logits": (1, len(OUTPUTS))}
    return convert_to_half_precision(run.export_model(ensemble, example, inputs, outputs, card))


def store_calibration(model: Model, selection: ptbxl.Selection) -> dict[str, float]:
    """Add the calibration to the card of `model`, and return its validation figures."""
    entries = selection.list_fold(ptbxl.VALIDATION_FOLD)
    calibration, figures = calibrate_model(model, entries, selection.fs)
    write_json(model.weights.with_suffix(".json"), {**model.card, "calibration": calibration})
    return figures
