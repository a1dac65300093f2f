"""The recordings that the benchmarks time, in each long-recording format."""

import struct
from pathlib import Path

import numpy as np
import polars as pl

from ectopy.core.arrays import Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.datasets.databases import list_records, locate_data
from ectopy.formats import read

FS, GAIN = 360, 200


def join_mitdb() -> Ints:
    """Return (time, 2) counts: the 48 records end to end, which last 24 h 4 min."""
    records = (read(locate_data(f"{name}.hea")).read() for name in list_records("mitdb"))
    counts = np.concatenate([np.rint(GAIN * mv).astype(np.int16) for mv in records])
    return counts[: len(counts) // FS * FS]  # EDF needs whole seconds


def write_wfdb_16(counts: Ints, directory: Path) -> Path:
    counts.astype("<i2").tofile(directory / "day.dat")
    return _write_wfdb_header(directory, 16, *counts.shape)


def write_wfdb_212(counts: Ints, directory: Path) -> Path:
    first, second = counts.T & 0xFFF
    packed = np.column_stack([first & 0xFF, first >> 8 | second >> 8 << 4, second & 0xFF])
    packed.astype(np.uint8).tofile(directory / "day.dat")
    return _write_wfdb_header(directory, 212, *counts.shape)


def _write_wfdb_header(directory: Path, code: int, sample_count: int, lead_count: int) -> Path:
    leads = STANDARD_LEADS if lead_count == len(STANDARD_LEADS) else ("II", "V5")[:lead_count]
    signals = "".join(f"day.dat {code} {GAIN} 12 0 0 0 0 {lead}\n" for lead in leads)
    (directory / "day.hea").write_text(f"day {lead_count} {FS} {sample_count}\n{signals}")
    return directory / "day.hea"


def write_edf(counts: Ints, directory: Path) -> Path:
    import edfio

    signals = [
        edfio.EdfSignal(lead / GAIN, FS, label=f"ECG {name}", physical_dimension="mV")
        for name, lead in zip(("II", "V5"), counts.T, strict=True)
    ]
    edfio.Edf(signals).write(directory / "day.edf")
    return directory / "day.edf"


def write_ishne(counts: Ints, directory: Path) -> Path:
    header = bytearray(b"ISHNE1.0".ljust(522, b"\0"))
    struct.pack_into("<4i", header, 10, 0, len(counts), 522, 522)
    struct.pack_into("<3h", header, 156, 2, 6, 15)
    struct.pack_into("<2h", header, 206, *[10**6 // GAIN] * 2)
    struct.pack_into("<h", header, 272, FS)
    (directory / "day.ecg").write_bytes(header + counts.astype("<i2").tobytes())
    return directory / "day.ecg"


def write_csv(counts: Ints, directory: Path) -> Path:
    columns = {"time (s)": np.arange(len(counts)) / FS}
    columns |= {"II (mV)": counts[:, 0] / GAIN, "V5 (mV)": counts[:, 1] / GAIN}
    pl.DataFrame(columns).write_csv(directory / "day.csv", float_precision=3)
    return directory / "day.csv"
