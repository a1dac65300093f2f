"""Train the beat classifier on the shipped detector's detections."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, groupby, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.beats.classification import merge_blocks
from ectopy.beats.features import RHYTHM_FEATURE_COUNT, build_network_inputs
from ectopy.beats.windows import WINDOW_SAMPLES, BeatWindows
from ectopy.core.arrays import Ints
from ectopy.core.errors import EctopyError
from ectopy.core.threads import count_cores
from ectopy.datasets.databases import (
    CREDITS,
    DS1,
    get_held_out_records,
    get_patient_id,
    is_validation_record,
    list_annotated_records,
    list_records,
    list_user_records,
)
from ectopy.datasets.ptbxl import TEST_FOLD
from ectopy.datasets.record_ids import compute_record_id
from ectopy.lab.beats.examples import ExampleSource, build_labeled_page
from ectopy.lab.beats.network import LOGIT_COUNT, BeatNetwork
from ectopy.lab.beats.onnx_weights import load_onnx_weights
from ectopy.lab.beats.pool import BlockPool, create_executor
from ectopy.lab.checkpoint import Checkpoint
from ectopy.lab.corpus.holters import list_training_records, load_holter
from ectopy.lab.corpus.parallel import map_in_processes
from ectopy.lab.corpus.resting import load_cinc2017, load_cpsc2018, load_resting
from ectopy.lab.corpus.strip import UNKNOWN, F, Q, S, Strip, V
from ectopy.lab.loop import (
    choose_device,
    compute_masked_cross_entropy,
    convert_to_tensors,
    fit_network,
    has_bfloat16,
)
from ectopy.lab.run import Run
from ectopy.lab.schedule import History, Schedule
from ectopy.models import Model, load_bundled_model
from ectopy.models.card import Shapes, read_card

# The first stage sees no cross-validated record, so one serves every protocol.
FIRST_STAGE = Schedule(100, 500, learning_rate=4e-3, weight_decay=0.05, optimizer="muon")
SECOND_STAGE = replace(FIRST_STAGE, epochs=9, learning_rate=1.2e-3)
STEP_COUNTS = {"first": 2, "second": 1}  # by source, in each cycle of the second stage
FIRST_STAGE_DIRECTORY = "first-stage"
SHARDS_PER_EPOCH, MAX_WORKER_COUNT = 6, 4
MAX_RECORDS_PER_PATIENT, COMMON_RESTING_STRIDE = 12, 7
AF_LOSS_WEIGHT, FIRST_PASS_LOSS_WEIGHT = 0.4, 0.3
# For the logits N, S, V, F, Q, not a beat and AF. On unseen patients the network is overconfident,
# and calls V beats fusions.
CALIBRATION = {"scale": 0.7, "offset": [0, 0, 0, -0.5, 0, 0, 0]}
DATABASES = ("mitdb", "svdb", "qtdb", "cpsc2021", "cinc2017", "ptbxl", "cpsc2018", "nstdb")
INPUTS: Shapes = {
    "beats": ("blocks", "beats", "leads", WINDOW_SAMPLES),
    "usual": ("blocks", "leads", 2, WINDOW_SAMPLES),
    "usable": ("blocks", "beats", "leads"),
    "late": ("blocks", "beats"),
    "rhythm": ("blocks", "beats", RHYTHM_FEATURE_COUNT),
}


@dataclass
class BeatTask:
    """One stage. Its steps draw from `pools` in turn, in which a pool may be repeated."""

    pools: Sequence[BlockPool]
    validation: Sequence[tuple[BeatWindows, Ints, Ints]] = ()

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[dict[str, Tensor]]:
        return (pool.draw_batch(rng) for pool in cycle(self.pools))

    def compute_loss(self, network: BeatNetwork, batch: dict[str, Tensor]) -> Tensor:
        # On a GPU this network is limited by kernel launches, which autocast adds to.
        device = batch["beats"].device
        with torch.autocast("cpu", enabled=device.type == "cpu" and has_bfloat16(device)):
            passes = network.compute_pass_logits(*(batch[name] for name in INPUTS))
        label = batch["label"].flatten().long()
        second, first = (
            functional.cross_entropy(
                logits[..., :-1].flatten(0, 1), label, ignore_index=UNKNOWN, reduction="none"
            ).mean()
            + AF_LOSS_WEIGHT * compute_masked_cross_entropy(logits[..., -1], batch["af"])
            for logits in map(Tensor.float, passes)
        )
        return second + FIRST_PASS_LOSS_WEIGHT * first

    def compute_validation_metrics(
        self, network: BeatNetwork, device: torch.device
    ) -> dict[str, float]:
        if not self.validation:
            return {}

        def predict_labels(page: BeatWindows) -> Ints:
            logits = network(**convert_to_tensors(build_network_inputs(page), device))
            return np.asarray(merge_blocks(logits.cpu().numpy(), len(page))[:, :-1].argmax(axis=1))

        predicted = np.concatenate([predict_labels(page) for page, _, _ in self.validation])
        expected = np.concatenate([label for _, label, _ in self.validation])
        is_scored = ~np.isin(expected, (UNKNOWN, F, Q))
        labels = np.stack([expected, predicted])[:, is_scored]
        return {
            name: 2 * (labels == index).all(axis=0).sum() / (labels == index).sum()
            for name, index in (("s_f1", S), ("v_f1", V))
        }


def train_model(run: Run) -> None:
    """Train both stages, or the second alone if `run.start` or a checkpoint gives the first."""
    torch.manual_seed(run.seed)
    network, has_second_stage = BeatNetwork(), Checkpoint.read_directory(run.directory) is not None
    if run.start and not has_second_stage:
        _load_first_stage(run.start, network)
    names = list_second_stage_records(run.protocol)
    names += list_user_records(run.data) if run.data else ()
    # Protocol ds1 trains as the papers do: on DS1 alone, at the reference's marks.
    uses_detector = run.protocol != "ds1"
    sources = {"second": ExampleSource(load_holters(names), uses_detector=uses_detector)}
    if uses_detector:
        sources["first"] = load_first_stage_source()
    if uses_detector and not run.start and not has_second_stage:
        first_directory = run.directory / FIRST_STAGE_DIRECTORY
        _fit_stage(run, network, {"first": sources["first"]}, FIRST_STAGE, first_directory)
    held_out = load_holters(get_held_out_records(run.protocol))
    # A shorter stage has less time to recover from a high learning rate.
    scale = math.sqrt(min((run.epochs or math.inf) / SECOND_STAGE.epochs, 1))
    schedule = replace(SECOND_STAGE, learning_rate=scale * SECOND_STAGE.learning_rate)
    history = _fit_stage(run, network, sources, schedule, run.directory, held_out)
    export_model(run, network, list(sources.values()))
    run.write_results(run.adjust_schedule(schedule), history, {})


def list_second_stage_records(protocol: str) -> list[str]:
    """Return the Holters that the first stage does not see, less those `protocol` holds out."""
    if protocol == "ds1":
        return list(DS1)
    held_out = get_held_out_records(protocol)
    names = [name for name in list_annotated_records("qtdb") if name not in held_out]
    if protocol == "all":
        names += filter(is_validation_record, _list_cpsc2021_records())
    return list_training_records(protocol) + names


def load_first_stage_source() -> ExampleSource:
    """Load the databases that have a test split, less their validation patients."""
    detector = load_bundled_model("qrs")
    holter_names, strip_names = (
        [name for name in names if not is_validation_record(name)]
        for names in (_list_cpsc2021_records(), list_records("cinc2017", "training"))
    )
    resting = load_resting(detector, range(1, TEST_FOLD), COMMON_RESTING_STRIDE)
    resting += load_cpsc2018(detector)
    return ExampleSource(load_holters(holter_names), resting, load_cinc2017(detector, strip_names))


def _list_cpsc2021_records() -> list[str]:
    """Return up to `MAX_RECORDS_PER_PATIENT` evenly spaced training records of each patient."""
    names = []
    for _, group in groupby(list_records("cpsc2021", "training"), get_patient_id):
        records = list(group)
        names += records[:: math.ceil(len(records) / MAX_RECORDS_PER_PATIENT)]
    return names


def load_holters(names: Sequence[str]) -> list[Strip]:
    """Load the annotated records `names`, in parallel."""
    return map_in_processes(load_holter, names)


def _fit_stage(
    run: Run,
    network: BeatNetwork,
    sources: dict[str, ExampleSource],
    schedule: Schedule,
    directory: Path,
    held_out: Sequence[Strip] = (),
) -> History:
    checkpoint = Checkpoint.read_directory(directory)
    schedule = checkpoint.schedule if checkpoint else run.adjust_schedule(schedule)
    steps_per_shard = math.ceil(schedule.steps_per_epoch / SHARDS_PER_EPOCH)
    validation = [build_labeled_page(strip, uses_detector=True) for strip in held_out]
    executor = create_executor(sources, max(min(count_cores() - 1, MAX_WORKER_COUNT), 1))
    # The stages differ in their number of sources, which keeps their shards distinct.
    seed, device = 2 * run.seed + len(sources) % 2, choose_device(run.device)
    pools: list[BlockPool] = []
    for name in sources:
        pools += [BlockPool(executor, name, seed, steps_per_shard, device)] * STEP_COUNTS[name]
    for pool in islice(cycle(pools), schedule.steps_per_epoch):
        pool.draw_count += len(checkpoint.history) if checkpoint else 0
    try:
        return fit_network(network, BeatTask(pools, validation), schedule, directory, run.device)
    finally:
        executor.shutdown(cancel_futures=True)


def _load_first_stage(start: Path, network: BeatNetwork) -> None:
    stage = Checkpoint.read_directory(start / FIRST_STAGE_DIRECTORY)
    if stage and stage.matches_network(network) and stage.schedule.is_over(stage.history):
        network.load_state_dict(stage.tensors["network"])
    elif (start / "beats.onnx").exists():
        load_onnx_weights(start / "beats.onnx", network)
    else:
        raise EctopyError(
            f"{start}: holds no finished first stage and no beats.onnx. "
            "Give the directory of an `ectopy train beats`."
        )


def export_model(run: Run, network: BeatNetwork, sources: Sequence[ExampleSource]) -> Model:
    """Write the ONNX weights and the card of a network trained on `sources`."""
    holters = [strip for source in sources for strip in source.holters]
    uses_detector = sources[0].uses_detector
    page, _, _ = build_labeled_page(holters[0].crop_time(0, 300), uses_detector)
    resting_count = sum(len(source.resting) for source in sources)
    single_lead_count = sum(len(source.single_leads) for source in sources)
    patients = [get_patient_id(strip.name) for strip in holters]
    record_ids = [compute_record_id(strip.time_s) for strip in holters]
    start = run.start.resolve().name if run.start else None
    if run.start and not (run.start / FIRST_STAGE_DIRECTORY).exists():
        card = read_card(run.start / "beats.json")
        start = f"the weights {card['version']}, from `{card['command']}`"
        patients += card["training_records"].split()
        record_ids += card.get("training_record_ids", [])
    return run.export_model(
        network,
        build_network_inputs(page),
        inputs=INPUTS,
        outputs={"logits": ("blocks", "beats", LOGIT_COUNT)},
        card={
            "purpose": "Labels detected beats. The logits: N, S, V, F, Q, not a beat, and AF.",
            "input_contract": "ectopy.beats.features.build_network_inputs",
            "detector": load_bundled_model("qrs").version if uses_detector else None,
            "training_records": " ".join(dict.fromkeys(patients)),
            "training_record_ids": sorted(set(record_ids)),
            "start": start,
            "calibration": CALIBRATION,
            "model_labelled_records": f"{resting_count} of PTB-XL's folds 1 to 9 and cpsc2018's "
            f"training split, and {single_lead_count} of cinc2017's",
            "synthetic": "those patients' waves, resynthesized into other rhythms",
            "noise": "the first two thirds of nstdb's bw, em and ma, and synthetic noise",
            "credits": [CREDITS[name] for name in DATABASES],
        },
    )
