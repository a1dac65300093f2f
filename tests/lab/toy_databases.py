"""Tiny stand-ins for PhysioNet's databases, in their layout, so that any clone can train."""

import csv

import numpy as np
import soxr
from ecgs import draw_beat_times, load_twelve_lead, synthesize_ecg
from lab import toy_strips, toy_waves

from ectopy.datasets.databases import DS1, DS2, PACED, VALIDATION
from ectopy.formats.annotations import Annotations, write_annotations

FS = 360
HOLTER_BEATS = "NNNNNVNNNNNNSNNN" * 3 + "VVVNNN"
STATEMENTS = {"NORM": "NORM", "IMI": "MI", "AMI": "MI", "NDT": "STTC", "PVC": "", "AFIB": ""}


def write_databases(directory):
    for seed, name in enumerate(dict.fromkeys([*DS1, *DS2, *PACED, *VALIDATION])):
        _write_holter(directory / name, seed)
    for seed in range(4):
        _write_holter(directory / f"cudb/cu0{seed}", seed, vf=True)
    for seed, name in enumerate(("bw", "em", "ma")):
        _write_record(
            directory / "nstdb" / name, np.random.default_rng(seed).normal(size=(200 * FS, 2))
        )
    _write_ptbxl(directory / "ptbxl")
    toy_strips.write_strip_databases(directory)
    toy_waves.write_ludb(directory)
    for header in directory.glob("qtdb/*.hea"):
        toy_waves.write_wave_annotations(header.with_suffix(".q1c"), draw_beat_times(5), FS)


def _write_record(path, mv):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.rint(200 * mv).astype("<i2").tofile(path.with_suffix(".dat"))
    signals = "".join(f"{path.name}.dat 16 200 12 0 0 0 0 ECG{n}\n" for n in range(mv.shape[1]))
    path.with_suffix(".hea").write_text(f"{path.name} {mv.shape[1]} {FS} {len(mv)}\n{signals}")


def _write_holter(path, seed, vf=False):
    early = np.cumsum([label != "N" for label in HOLTER_BEATS])
    times_s = draw_beat_times(len(HOLTER_BEATS), seed=seed) - 0.28 * early
    lead = synthesize_ecg(times_s, HOLTER_BEATS, fs=FS, seed=seed)
    samples, symbols = np.rint(times_s * FS), list(HOLTER_BEATS)
    samples, symbols = np.append(samples, samples[-2]), [*symbols, "~"]
    if vf:
        samples, symbols = np.append(samples, len(lead)), [*symbols, "["]
        lead = np.append(lead, np.sin(2 * np.pi * 5 * np.arange(30 * FS) / FS))
    subtype = [symbol == "~" for symbol in symbols]
    _write_record(path, np.column_stack([lead, -lead / 2]))
    write_annotations(path.with_suffix(".atr"), Annotations(samples, symbols, subtype=subtype))


def _write_ptbxl(directory):
    directory.mkdir()
    rng = np.random.default_rng(0)
    with (directory / "scp_statements.csv").open("w", newline="") as file:
        rows = [(code, "1.0" if kind else "", kind) for code, kind in STATEMENTS.items()]
        csv.writer(file).writerows([("", "diagnostic", "diagnostic_class"), *rows])
    base = soxr.resample(load_twelve_lead().copy(), 1000, 100)
    cases = [(fold, ["NORM"]) for fold in range(1, 11) for _ in range(4)]
    cases += [(fold, [code, "NDT"]) for fold in (9, 10) for code in ("IMI", "AMI", "PVC", "AFIB")]
    cases += [(1, [code]) for code in ("AFIB", "STACH") for _ in range(4)]
    columns = "ecg_id patient_id strat_fold scp_codes age sex filename_lr filename_hr"
    rows = [columns.split()]
    for number, (fold, codes) in enumerate(cases):
        mv = base * rng.uniform(0.9, 1.1, 12) + rng.normal(0, 0.005, base.shape)
        mv *= 1 if codes == ["NORM"] else -2
        np.rint(1000 * mv).astype("<i2").tofile(directory / f"{number}_lr.dat")
        (directory / f"{number}_lr.hea").touch()
        names = [f"{number}_lr", f"{number}_hr"]
        rows.append([number, number, fold, dict.fromkeys(codes, 100), 50, number % 2, *names])
    with (directory / "ptbxl_database.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
