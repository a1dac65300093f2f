"""Train a single-lead VF detector, and one network for each cross-validation fold."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ectopy.core.arrays import Floats
from ectopy.datasets.databases import CREDITS
from ectopy.datasets.rhythm_records import FOLD_COUNT
from ectopy.evaluation.episodes import compare_episodes
from ectopy.evaluation.figures import Cell, Evaluation, Table, compute_gross_fraction
from ectopy.lab.loop import Batch, fit_network
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.lab.vf.examples import draw_batch
from ectopy.lab.vf.network import VfNetwork
from ectopy.lab.vf.signals import ScoredRecord, SignalCorpus
from ectopy.models import Model
from ectopy.quality.preprocessing import MODEL_FS
from ectopy.rhythm.vf import combine_leads, decode_episodes

SCHEDULE = Schedule(epochs=20, steps_per_epoch=500, learning_rate=8e-3, weight_decay=0.05)
BATCH_SIZE = 64


class VfTask:
    """Train `FOLD_COUNT + 1` networks. Network k omits fold k, so the last one omits none."""

    def __init__(self, corpus: SignalCorpus) -> None:
        self.corpus = corpus

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            yield draw_batch(self.corpus, BATCH_SIZE, rng)

    def compute_loss(self, networks: nn.ModuleList, batch: dict[str, Tensor]) -> Tensor:
        losses = []
        for fold, network in enumerate(networks):
            is_allowed = batch["fold"] != fold
            losses.append(
                _compute_loss(network(batch["signal"][is_allowed]), batch["label"][is_allowed])
            )
        return torch.stack(losses).mean()

    def compute_validation_metrics(
        self, networks: nn.ModuleList, device: torch.device
    ) -> dict[str, float]:
        records = [record for record in self.corpus.records if record.name.startswith("cudb")]
        counts = [
            _compare_with_reference(record, _detect_episodes(record, networks, device))["duration"]
            for record in records
        ]
        detected, marked, correct, called = np.sum(counts, axis=0)
        return {"sensitivity": detected / marked, "predictivity": correct / max(called, 1)}


def train_model(run: Run) -> None:
    corpus = SignalCorpus()
    schedule = run.adjust_schedule(SCHEDULE)
    torch.manual_seed(run.seed)
    networks = nn.ModuleList(VfNetwork() for _ in range(FOLD_COUNT + 1))
    history = fit_network(networks, VfTask(corpus), schedule, run.directory, run.device)
    with torch.no_grad():
        found = [
            _detect_episodes(record, networks, torch.device("cpu")) for record in corpus.records
        ]
    tables = _build_tables(corpus.records, found)
    figures = {table.title: table.to_json() for table in tables[:2]}
    card: dict[str, object] = {
        "training_records": sorted({record.name for record in corpus.records}),
        "training_data": "those records (of nstdb, the first two thirds), single leads of "
        "PTB-XL's folds 1 to 9, and synthetic tachycardias and interference",
        "credits": [CREDITS[name] for name in ("cudb", "mitdb", "svdb", "nstdb", "ptbxl")],
        "figures": figures,
    }
    model = export_network(run, networks[FOLD_COUNT], card)
    evaluation = Evaluation("VF detector", run.command, {model.name: model.version}, tables)
    (run.directory / "figures.md").write_text(evaluation.format_markdown(), encoding="utf-8")
    run.write_results(schedule, history, figures, tables)


def export_network(run: Run, network: nn.Module, card: dict[str, object]) -> Model:
    contract = {
        "signal": f"Conditioned.compute_scaled_signal(), at {MODEL_FS} Hz",
        "classes": ["vf", "beats", "noise"],
    }
    return run.export_model(
        network,
        {"signal": np.zeros((2, 4 * MODEL_FS), np.float32)},
        {"signal": ("leads", "time")},
        {"logits": ("leads", 3, "seconds")},
        contract | card,
    )


def _compute_loss(logits: Tensor, label: Tensor) -> Tensor:
    """Return the negative log probability of the classes that `label` allows."""
    allowed = label[:, None] >> torch.arange(3, device=label.device)[:, None] & 1
    return (
        logits.logsumexp(dim=1) - logits.masked_fill(allowed == 0, -1e4).logsumexp(dim=1)
    ).mean()


def _detect_episodes(record: ScoredRecord, networks: nn.ModuleList, device: torch.device) -> Floats:
    logits = networks[record.fold](
        torch.from_numpy(record.chunk.compute_scaled_signal()).to(device)
    )
    return decode_episodes(*combine_leads(logits.cpu().numpy(), record.chunk), record.chunk)


def _compare_with_reference(record: ScoredRecord, found: Floats) -> dict[str, Floats]:
    return compare_episodes(record.vf_s, found, start_s=0)


def _build_tables(records: list[ScoredRecord], found: list[Floats]) -> list[Table]:
    results = [
        (record, _compare_with_reference(record, spans))
        for record, spans in zip(records, found, strict=True)
    ]
    cudb = {record.name: counts for record, counts in results if record.name.startswith("cudb")}
    gross: list[list[Cell]] = []
    for measure, title in (("duration", "duration (s)"), ("episodes", "episodes")):
        detected, marked, correct, called = np.transpose(
            [counts[measure] for counts in cudb.values()]
        )
        names = list(cudb)
        gross.append(
            [
                title,
                compute_gross_fraction(detected, marked, names, ".1%"),
                compute_gross_fraction(correct, called, names, ".1%"),
            ]
        )
    others: list[list[Cell]] = []
    for database in ("mitdb", "svdb", "nstdb"):
        selected = [
            (record, counts) for record, counts in results if record.name.startswith(database)
        ]
        hours = sum(record.chunk.duration_s for record, _ in selected) / 3600
        detected, marked, correct, called = np.sum(
            [c["episodes"] for _, c in selected], axis=0
        ).tolist()
        others.append([database, f"{hours:.1f}", marked, detected, called - correct])
    by_record: list[list[Cell]] = [
        [name, *(round(counts["duration"][column]) for column in (1, 0, 3))]
        for name, counts in cudb.items()
    ]
    method = f"{FOLD_COUNT}-fold cross-validation by record, on whole records."
    return [
        Table(
            "cudb",
            ["VF", "Se", "+P"],
            gross,
            f"{method} {len(cudb)} of cudb's 35 records. The design and its thresholds were "
            "selected on the same folds, so the figures are optimistic.",
        ),
        Table(
            "Other records",
            ["database", "hours", "episodes", "found", "false"],
            others,
            f"{method} mitdb is DS1 and the paced records; nstdb is noise alone, its first two "
            "thirds cut into folds by time.",
        ),
        Table("cudb by record", ["record", "VF (s)", "found (s)", "called (s)"], by_record),
    ]
