"""Time and memory, beside the peers. Writes speed.md. Needs Linux, Chromium and the databases.

python benchmarks/speed.py PEERS_PYTHON
"""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inputs
import numpy as np
import page
import soxr
from cohorts import build_cohort_table
from stages import build_holter_stage_table, build_resting_stage_table
from streams import build_stream_table
from timing import REPEATS, measure_analyze, measure_process

import ectopy
from ectopy.core.arrays import Ints
from ectopy.datasets.databases import list_records, locate_data
from ectopy.evaluation.figures import Cell, Evaluation, Table
from ectopy.formats.examples import load_resting_12_lead

HERE = Path(__file__).parent
HALF_HOUR_S = 1800
ANALYZE = "import sys, ectopy; ectopy.save(ectopy.analyze(sys.argv[1]), sys.argv[2])"
READ = """
import sys, ectopy
recording = ectopy.read(sys.argv[1])
for start in range(0, recording.n_samples, 650_000):
    recording.read(start, start + 650_000)
"""


def iterate_inputs(day: Ints, directory: Path) -> Iterator[tuple[str, Path, bool]]:
    """Yield (name, header, whether the peer runs). Each written input replaces the one before."""
    resting = np.rint(soxr.resample(load_resting_12_lead().read(), 1000, inputs.FS) * inputs.GAIN)
    resting = resting.astype(np.int16)
    yield "30 s strip", inputs.write_wfdb_16(day[: 30 * inputs.FS, :1], directory), True
    yield "10 s, 12 leads", inputs.write_wfdb_16(resting, directory), True
    yield "5 min of cinc2015", locate_data(f"{list_records('cinc2015')[0]}.hea"), True
    yield "30 min", inputs.write_wfdb_16(day[: HALF_HOUR_S * inputs.FS], directory), True
    longest = max(
        list_records("cpsc2021", "test"), key=lambda n: locate_data(f"{n}.dat").stat().st_size
    )
    path = locate_data(f"{longest}.hea")
    yield f"{ectopy.read(path).duration_s / 3600:.1f} h of cpsc2021", path, True
    yield "24 h", inputs.write_wfdb_16(day, directory), True
    noise = np.random.default_rng(0).integers(-200, 200, day.shape, np.int16)
    yield "24 h of noise", inputs.write_wfdb_16(noise, directory), False
    yield (
        "24 h, 12 leads",
        inputs.write_wfdb_16(np.resize(resting, (len(day), 12)), directory),
        False,
    )
    yield "10 days", inputs.write_wfdb_16(np.tile(day, (10, 1)), directory), False


def build_analysis_table(day: Ints, directory: Path, peers_python: str) -> Table:
    rows: list[list[Cell]] = []
    for number, (name, path, has_peer) in enumerate(iterate_inputs(day, directory)):
        output_directory = directory / f"out-{number}"
        command = measure_analyze(path, output_directory, repeats=REPEATS if has_peer else 1)
        rows.append([name, str(command), "", "", "", ""])
        if has_peer:
            script = [sys.executable, "-c", ANALYZE, path, output_directory / "python"]
            peer = measure_process(peers_python, HERE / "peer.py", "sleepecg", path)
            rows[-1][2:] = [
                str(measure_process(*script, repeats=1)),
                f"{page.time_first_opening_s(path, output_directory / 'page'):.2f} s",
                str(peer),
                f"{command.seconds / peer.seconds:.2f}",
            ]
    note = (
        "Whole processes that write every output. Unless named otherwise, the signal is two leads "
        "of the joined MIT-BIH records at 360 Hz, and the 12 leads are pydicom's. The page's time "
        "runs from the request to the drawn trace, analysis included. The peer is a script that "
        "reads the record with wfdb and runs sleepecg's detector on each lead, so it only finds "
        "beats. Python, the page and the last three rows run once."
    )
    columns = ["recording", "`ectopy analyze`", "Python", "page", "peer", "command / peer"]
    return Table("Whole analyses", columns, rows, note)


def build_interval_table(day: Ints, directory: Path, peers_python: str) -> Table:
    path = inputs.write_wfdb_16(day[: HALF_HOUR_S * inputs.FS, :1], directory)
    own = measure_analyze(path, directory / "intervals")
    rows = [["`ectopy analyze`, every output", str(own), ""]]
    for tool, name in (
        ("ecg_process", "NeuroKit2's `ecg_process`"),
        ("openecg", "`openecg.report`"),
    ):
        cost = measure_process(peers_python, HERE / "peer.py", tool, path, repeats=1)
        rows.append([name, str(cost), f"{cost.seconds / own.seconds:.0f}"])
    note = "Whole processes that delineate every beat of one lead. The peers run once."
    return Table("Waves of 30 minutes", ["tool", "cost", "times as long"], rows, note)


def build_reading_table(day: Ints, directory: Path) -> Table:
    writers = {
        "WFDB, format 16": inputs.write_wfdb_16,
        "WFDB, format 212": inputs.write_wfdb_212,
        "EDF": inputs.write_edf,
        "ISHNE": inputs.write_ishne,
        "CSV with a time column": inputs.write_csv,
    }
    rows = [
        [name, str(measure_process(sys.executable, "-c", READ, write(day, directory)))]
        for name, write in writers.items()
    ]
    note = "Every sample, as a whole process. [Other formats](readers.md)."
    return Table("Reading", ["format", "24 h"], rows, note)


def iterate_tables(directory: Path, peers_python: str) -> Iterator[Table]:
    day = inputs.join_mitdb()
    yield build_analysis_table(day, directory, peers_python)
    yield build_interval_table(day, directory, peers_python)
    yield build_reading_table(day, directory)
    day_path = inputs.write_wfdb_16(day, directory)
    yield build_holter_stage_table(ectopy.read(day_path))
    yield build_resting_stage_table()
    yield build_stream_table()
    yield build_cohort_table(day_path, directory)
    yield page.build_page_table(day_path, directory)


def main(peers_python: str) -> None:
    tables = []
    with tempfile.TemporaryDirectory() as directory:
        for table in iterate_tables(Path(directory), peers_python):
            print(table.format_markdown(), flush=True)
            tables.append(table)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()}"
    title = f"Speed and memory: medians of {REPEATS} runs on {machine}"
    (HERE / "speed.md").write_text(
        Evaluation(title, "make bench", {}, tables).format_markdown(), "utf-8"
    )


if __name__ == "__main__":
    main(sys.argv[1])
