"""Train the shipped 12-lead detector, on normal records alone."""

from collections.abc import Sequence

import numpy as np
import torch

from ectopy.datasets.ptbxl import (
    AF_STATEMENTS,
    DESIGN_FOLDS,
    VALIDATION_FOLD,
    Entry,
    load_normal_protocol,
)
from ectopy.evaluation.resting_windows import build_window
from ectopy.lab.anomaly.calibration import calibrate_thresholds
from ectopy.lab.anomaly.network import Detector, LesionClassifier, NeighbourIndex
from ectopy.lab.anomaly.task import LesionTask, NormalBeats
from ectopy.lab.half_precision import convert_to_half_precision
from ectopy.lab.loop import fit_network
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.models import Model
from ectopy.resting.beat_grid import GRID_POINTS

SCHEDULE = Schedule(epochs=10, steps_per_epoch=400, learning_rate=2e-3, weight_decay=0.1)
# Records with a normal waveform whose rhythm is not.
EXCLUDED_STATEMENTS = {*AF_STATEMENTS, "PACE", "BIGU", "TRIGU"}


def train_model(run: Run) -> None:
    selection = load_normal_protocol()
    training, validation = (
        load_normals(selection.list_normals(folds), selection.fs)
        for folds in (DESIGN_FOLDS, [VALIDATION_FOLD])
    )
    torch.manual_seed(run.seed)
    classifier, schedule = (
        LesionClassifier(*_build_tensors(training)),
        run.adjust_schedule(SCHEDULE),
    )
    history = fit_network(
        classifier, LesionTask(training, validation), schedule, run.directory, run.device
    )
    model = export_detector(run, assemble_detector(classifier, training, validation), validation)
    run.write_results(schedule, history, calibrate_thresholds(model, selection))


def load_normals(entries: Sequence[Entry], fs: int) -> NormalBeats:
    entries = [entry for entry in entries if not entry.statements & EXCLUDED_STATEMENTS]
    beats, rr_s = [], []
    for entry in entries:
        median = build_window(entry.read(fs).read(), fs).median
        beats.append(median.beat)
        rr_s.append(median.rr_s)
    ages = np.array([entry.age for entry in entries], float)
    return NormalBeats(np.stack(beats), np.array(rr_s), ages)


def assemble_detector(
    classifier: LesionClassifier, training: NormalBeats, held_out: NormalBeats
) -> Detector:
    return Detector(
        classifier.eval(), NeighbourIndex(_build_tensors(training)[0]), *_build_tensors(held_out)
    )


def export_detector(run: Run, detector: Detector, normals: NormalBeats) -> Model:
    example = {name: array[:2] for name, array in normals.build_inputs().items()}
    grid = ("beats", GRID_POINTS, 12)
    model = run.export_model(
        detector,
        example,
        inputs={"outline": grid, "measurements": ("beats", example["measurements"].shape[1])},
        outputs={"score": ("beats",), "normal": grid, "deviation": grid},
        card={
            "purpose": "Scores a resting 12-lead's median beat against normal ones.",
            "input_contract": "ectopy.resting.anomaly.detector.build_network_inputs",
            "synthetic": "copies of the training beats, edited as textbooks describe disease",
        },
    )
    return convert_to_half_precision(model)


def _build_tensors(normals: NormalBeats) -> list[torch.Tensor]:
    return [torch.from_numpy(array) for array in normals.build_inputs().values()]
