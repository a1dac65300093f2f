"""Time each reader against the library that it is built on, and print a Markdown table.

Usage: python benchmarks/readers.py [FRACTION] [FORMAT ...], where FRACTION scales every duration.
"""

import gzip
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import bioread
import edfio
import fastexcel
import h5py
import mne
import numpy as np
import polars as pl
from scipy.io import loadmat

import ectopy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from formats import writers

REPEATS = 3
CHUNK_SAMPLES = 1 << 17
DAY_S, HOUR_S = 86_400, 3600


def read_zipped_wfdb(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        return np.frombuffer(archive.read("inner/rec.dat"), "<i2") / np.float32(writers.GAIN)


def read_gzipped_edf(path: Path) -> object:
    return [signal.data for signal in edfio.read_edf(gzip.decompress(path.read_bytes())).signals]


def read_npz(path: Path) -> object:
    with np.load(path) as archive:
        return archive["signal"]


def read_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["session/signal"][()]


def read_mne(path: Path) -> object:
    return mne.io.read_raw(path, verbose="error").get_data(list(writers.LEADS))


def read_tab_separated(header_line_count: int) -> Callable[[Path], object]:
    options = {"separator": "\t", "has_header": False, "skip_lines": header_line_count}
    return lambda path: pl.read_csv(path, **options).to_numpy()


def read_packets(path: Path) -> object:
    lists = pl.exclude("time (s)").str.json_decode(pl.List(pl.Float64))
    return pl.read_csv(path).select(lists).explode(pl.all()).to_numpy()


def read_json_lines(path: Path) -> object:
    return pl.read_ndjson(path).explode("II_mV", "V5_mV").to_numpy()


# Format: (writer, duration in seconds, library, the library's call that gives physical values).
FORMATS: dict[str, tuple[Callable[..., Path], int, str, Callable[[Path], object]]] = {
    "EDF": (
        writers.write_edf,
        DAY_S,
        "edfio",
        lambda p: [s.data for s in edfio.read_edf(p).signals],
    ),
    ".zip": (writers.write_zip, DAY_S, "zipfile", read_zipped_wfdb),
    ".gz": (writers.write_gzip, DAY_S, "gzip, edfio", read_gzipped_edf),
    "Parquet": (
        writers.write_parquet,
        8 * HOUR_S,
        "polars",
        lambda p: pl.read_parquet(p).to_numpy(),
    ),
    ".npz": (writers.write_npz, DAY_S, "numpy", read_npz),
    "MATLAB": (writers.write_matlab, DAY_S, "scipy", loadmat),
    "HDF5": (writers.write_hdf5, DAY_S, "h5py", read_hdf5),
    ".acq": (
        writers.write_acqknowledge,
        DAY_S,
        "bioread",
        lambda p: [c.data for c in bioread.read(p).channels],
    ),
    "FIF": (writers.write_fif, 8 * HOUR_S, "MNE", read_mne),
    "BrainVision": (writers.write_brainvision, 8 * HOUR_S, "MNE", read_mne),
    "EEGLAB": (writers.write_eeglab, 8 * HOUR_S, "MNE", read_mne),
    "LabChart": (writers.write_labchart, 2 * HOUR_S, "polars", read_tab_separated(3)),
    "BIOPAC": (writers.write_biopac, 2 * HOUR_S, "polars", read_tab_separated(9)),
    "packets": (writers.write_packets, HOUR_S, "polars", read_packets),
    "JSON lines": (writers.write_json_lines, HOUR_S, "polars", read_json_lines),
    ".xlsx": (
        writers.write_xlsx,
        600,
        "fastexcel",
        lambda p: pl.DataFrame(fastexcel.read_excel(p).load_sheet(1, header_row=1)).to_numpy(),
    ),
}


def read_with_ectopy(path: Path) -> None:
    """Open the file and decode all of it, in chunks as an analysis does."""
    recording = ectopy.read(path)
    for start in range(0, recording.n_samples, CHUNK_SAMPLES):
        recording.read(start, start + CHUNK_SAMPLES)


def measure_cpu_s(read: Callable[[Path], object], path: Path) -> float:
    """Return the least CPU time of `REPEATS` calls, which excludes imports."""
    times_s = []
    for _ in range(REPEATS):
        start_s = time.process_time()
        read(path)
        times_s.append(time.process_time() - start_s)
    return min(times_s)


def main() -> None:
    fraction = float(sys.argv[1]) if sys.argv[1:] else 1.0
    print("# Readers beside their libraries\n")
    print(
        "Written by `python benchmarks/readers.py`. CPU seconds to open a two-lead, "
        f"{writers.FS} Hz file and decode all of it to physical values; the least of {REPEATS} "
        "runs, without imports. ectopy's time includes inference and gap detection.\n"
    )
    print("| format | minutes | ectopy | library | its time | ratio |\n" + "| --- " * 6 + "|")
    for name in sys.argv[2:] or FORMATS:
        write, duration_s, library, read_with_library = FORMATS[name]
        minute_count = max(round(duration_s * fraction / 60), 1)
        with TemporaryDirectory() as directory:
            samples = np.resize(writers.load_counts(300), (minute_count * 60 * writers.FS, 2))
            path = write(Path(directory), samples)
            own_s, library_s = (
                measure_cpu_s(f, path) for f in (read_with_ectopy, read_with_library)
            )
        cells = [name, f"{minute_count:,}", f"{own_s:.3f}", library, f"{library_s:.3f}"]
        print(f"| {' | '.join(cells)} | {own_s / library_s:.2f} |", flush=True)


if __name__ == "__main__":
    main()
