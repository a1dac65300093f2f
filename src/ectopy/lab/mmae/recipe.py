"""Train the masked autoencoder, on normal records alone."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from ectopy.datasets.ptbxl import DESIGN_FOLDS, VALIDATION_FOLD, load_normal_protocol
from ectopy.lab.anomaly.calibration import calibrate_thresholds
from ectopy.lab.loop import fit_network
from ectopy.lab.mmae.network import WINDOWS, MaskedAutoencoder, Scorer
from ectopy.lab.mmae.task import VALIDATION_RECORD_COUNT, RestorationTask, load_segments
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.models import Model
from ectopy.resting.anomaly.mmae import FS, SEGMENT_SAMPLES, WINDOW_SAMPLES


@dataclass(frozen=True)
class Settings:
    """The schedule's steps follow from the record count. `window_count` local views are scored."""

    batch_size: int
    schedule: Schedule
    max_shift: int
    window_count: int


SETTINGS = {
    None: Settings(48, Schedule(5, 1, 8e-3, 0.05, optimizer="muon"), SEGMENT_SAMPLES - 1, 1),
    "paper": Settings(256, Schedule(300, 1, 1e-3, 0.05, warmup_share=40 / 300), 0, WINDOWS),
}


def train_model(run: Run) -> None:
    selection = load_normal_protocol()
    training = selection.list_normals(DESIGN_FOLDS)
    validation = selection.list_normals([VALIDATION_FOLD])[:VALIDATION_RECORD_COUNT]
    settings = SETTINGS[run.variant]
    steps_per_epoch = max(len(training) // settings.batch_size, 1)
    schedule = run.adjust_schedule(replace(settings.schedule, steps_per_epoch=steps_per_epoch))
    segments = load_segments(training + validation, selection.fs)
    torch.manual_seed(run.seed)
    network = MaskedAutoencoder()
    task = RestorationTask(segments, len(training), settings.batch_size, settings.max_shift)
    history = fit_network(network, task, schedule, run.directory, run.device)
    model = export_scorer(run, Scorer(network, settings.window_count))
    run.write_results(schedule, history, calibrate_thresholds(model, selection))


def export_scorer(run: Run, scorer: Scorer) -> Model:
    window = (WINDOW_SAMPLES, 12)
    return run.export_model(
        scorer,
        {"signal": np.zeros(window, np.float32)},
        inputs={"signal": window},
        outputs={"score": (), "errors": window},
        card={
            "purpose": "Scores a resting 12-lead by the restoration error of its masked segments.",
            "input_contract": f"ectopy.resting.anomaly.mmae.preprocess_window, at {FS} Hz",
        },
    )
