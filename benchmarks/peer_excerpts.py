"""ectopy and its peers on excerpts of the larger test sets. Prints docs/figures/peer-excerpts.md.

python benchmarks/peer_excerpts.py PEERS_PYTHON RUNS

openecg needs a CPU second for each minute of signal, so all tools get the same excerpts.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

import ectopy
from ectopy.datasets.cinc2017 import load_strip_classes
from ectopy.datasets.databases import get_patient_id, list_records, locate_data
from ectopy.datasets.labeling import Labeling
from ectopy.datasets.reference import load_reference
from ectopy.evaluation.ec57 import count_matches
from ectopy.evaluation.ec57_tables import Comparison, compute_beat_figures
from ectopy.evaluation.figures import Cell, Evaluation, Table, compute_gross_fraction

BEAT_TOOLS = {"sleepecg": "sleepecg", "neurokit2": "NeuroKit2", "openecg": "openecg"}
EXCERPT_S, STRIPS_PER_CLASS = 150, 25


def build_peer_table(title: str, tools: Mapping[str, Comparison], note: str) -> Table:
    """Return each tool's QRS Se and +P, and its F1 for the classes that it labels."""
    rows: list[list[Cell]] = []
    for name, comparison in tools.items():
        confusions = comparison.compute_confusions()
        qrs, v, s = (count_matches(confusions, kind) for kind in ("QRS", "V", "S"))
        f1 = [
            compute_beat_figures(counts)[2] if counts[:, 2].any() else "no such label"
            for counts in (v, s)
        ]
        rows.append([name, *compute_beat_figures(qrs)[:2], *f1])
    return Table(title, ["tool", "QRS Se", "QRS +P", "V F1", "S F1"], rows, note)


def run_peer(
    python: str, tool: str, recordings: Mapping[str, ectopy.Recording], directory: Path
) -> list[dict[str, list[float]]]:
    """Return the tool's JSON output for each recording. `directory` caches them."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{Path(name).name}.npz" for name in recordings]
    for path, recording in zip(paths, recordings.values(), strict=True):
        np.savez(path, signal=recording.read()[:, 0].astype(float), fs=recording.fs)
    script = Path(__file__).with_name("peer_batch.py")
    subprocess.run([python, script, tool, directory], check=True, capture_output=True)
    return [json.loads(path.with_suffix(f".{tool}.json").read_bytes()) for path in paths]


def compare_beats(python: str, database: str, names: list[str], runs: Path) -> Table:
    """Compare the tools on the start of the last lead of each of `names`."""
    recordings, references = {}, []
    for reference in map(load_reference, names):
        fs, labeling = reference.recording.fs, reference.build_labeling()
        lead = reference.recording.read(0, round(EXCERPT_S * fs))[:, -1]
        recordings[reference.name] = ectopy.Recording(lead, fs, unit="mV")
        is_kept = labeling.time_s < EXCERPT_S
        references.append(Labeling(fs, labeling.time_s[is_kept], labeling.label[is_kept]))
    own = [ectopy.analyze(recording).beats for recording in recordings.values()]
    results = {"ectopy": [(beats.time_s, beats.label) for beats in own]}
    for tool, title in BEAT_TOOLS.items():
        outputs = run_peer(python, tool, recordings, runs / database)
        results[title] = [
            (np.array(each["time_s"]), np.array(each["label"], str)) for each in outputs
        ]
    tools = {
        title: Comparison(
            {
                name: (expected, replace(expected, time_s=time_s, label=label))
                for name, expected, (time_s, label) in zip(names, references, beats, strict=True)
            },
            0,
        )
        for title, beats in results.items()
    }
    note = (
        f"The first {EXCERPT_S} s of lead II of one record of each of {len(names)} test patients."
    )
    return build_peer_table(database, tools, note)


def compare_af(python: str, runs: Path) -> Table:
    """Compare how often each tool reports AF in cinc2017's test strips of each class."""
    classes, test_names = load_strip_classes(), list_records("cinc2017", "test")
    rows: list[list[Cell]] = []
    for strip_class in ("af", "normal", "other", "noisy"):
        names = [name for name in test_names if classes[name] == strip_class][:STRIPS_PER_CLASS]
        recordings = {name: ectopy.read(locate_data(f"{name}.hea")) for name in names}
        own = [ectopy.analyze(each).summary["events"]["af"] > 0 for each in recordings.values()]
        peer = [
            each["is_af"] for each in run_peer(python, "openecg-af", recordings, runs / "strips")
        ]
        ones = np.ones(len(names), int)
        figures = (
            compute_gross_fraction(np.array(found, int), ones, names, ".0%")
            for found in (own, peer)
        )
        rows.append([strip_class, *figures])
    note = (
        f"The fraction reported as AF, of the first {STRIPS_PER_CLASS} test strips of each class. "
        "openecg's is its `afib_check`; the other tools do not detect AF."
    )
    return Table("cinc2017", ["reference", "ectopy", "openecg"], rows, note)


def main(python: str, runs: Path) -> None:
    by_patient = {get_patient_id(name): name for name in reversed(list_records("cpsc2021", "test"))}
    tables = [
        compare_beats(python, "cpsc2021", sorted(by_patient.values()), runs / "peers"),
        compare_af(python, runs / "peers"),
    ]
    print(
        Evaluation("Other tools on excerpts", "make comparisons", {}, tables).format_markdown(),
        end="",
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
