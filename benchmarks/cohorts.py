"""Many 12-leads on local processes, and Holters on Dask workers."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from timing import ECTOPY, measure_analyze, measure_process

from ectopy.datasets import ptbxl
from ectopy.evaluation.figures import Table

FILE_COUNT, HOLTER_COUNT = 2000, 4
BASELINE_COMMIT = "9f7ecf3"  # Version 0.4.0, which gave no intervals or diagnoses.
DASK_START_S = 5


def copy_twelve_leads(directory: Path, count: int) -> Path:
    directory.mkdir()
    for entry in [entry for entry in ptbxl.load_entries() if entry.fold != ptbxl.TEST_FOLD][:count]:
        for path in (entry.path, entry.path.with_suffix(".dat")):
            (directory / path.name).write_bytes(path.read_bytes())
    return directory


def extract_baseline(directory: Path) -> dict[str, str]:
    """Return an environment in which `python -m ectopy` runs `BASELINE_COMMIT`."""
    directory.mkdir()
    archive = ["git", "-C", Path(__file__).parents[1], "archive", BASELINE_COMMIT, "src"]
    subprocess.run(["tar", "-xC", directory], input=subprocess.check_output(archive), check=True)
    return os.environ | {"PYTHONPATH": str(directory / "src"), "ORT_DISABLE_TELEMETRY": "1"}


def measure_dask_s(
    files: Path, small_files: Path, output_directory: Path, worker_count: int
) -> float:
    """Time `files` on workers that each have a core of their own and have loaded the models."""
    scheduler_file = output_directory.with_suffix(f".{worker_count}.json")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start_dask(*arguments: str) -> subprocess.Popen:
        command = [sys.executable, "-m", "dask", *arguments, *local]
        command += ["--scheduler-file", scheduler_file]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    processes = [start_dask("scheduler", "--port", "0")]
    try:
        for core in sorted(os.sched_getaffinity(0))[:worker_count]:
            processes.append(start_dask("worker", "--nthreads", "1", "--no-nanny"))
            os.sched_setaffinity(processes[-1].pid, {core})
        time.sleep(DASK_START_S)
        scheduler = ["--scheduler", json.loads(scheduler_file.read_text())["address"]]
        first, *others = sorted(small_files.glob("*.hea"))[:8]
        measure_analyze(first, output_directory, *others, *scheduler, repeats=1)
        return measure_analyze(files, output_directory, *scheduler, repeats=1).seconds
    finally:
        for process in processes:
            process.kill()


def build_cohort_table(day_path: Path, directory: Path) -> Table:
    files = copy_twelve_leads(directory / "12-leads", FILE_COUNT)
    command = [*ECTOPY, "analyze", files, "-o"]
    first, again = (measure_process(*command, directory / "cohort", repeats=1) for _ in range(2))
    environment = extract_baseline(directory / "baseline")
    baseline = measure_process(*command, directory / "baseline/out", repeats=1, env=environment)
    days = directory / "days"
    days.mkdir()
    for number in range(HOLTER_COUNT):
        (days / f"{number}.hea").write_text(day_path.read_text())
    (days / "day.dat").hardlink_to(day_path.with_suffix(".dat"))
    one_s, two_s = (measure_dask_s(days, files, directory / "dask", count) for count in (1, 2))
    rows = [
        [f"{FILE_COUNT:,} 12-leads, all outputs", str(first)],
        [
            "the same by version 0.4.0, without intervals or diagnoses",
            f"{baseline}: now {first.seconds / baseline.seconds:.2f} times as long",
        ],
        ["a rerun, with nothing changed", str(again)],
        [f"{HOLTER_COUNT} Holters of 24 h on one Dask worker", f"{one_s:.1f} s"],
        ["on two", f"{two_s:.1f} s: {one_s / two_s:.2f} times the throughput"],
    ]
    note = "One run each. The scheduler and the command share the workers' cores."
    return Table("Cohorts", ["job", "cost"], rows, note)
