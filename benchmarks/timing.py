"""Measure the time and the memory of whole processes."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

REPEATS = 3
ECTOPY = [sys.executable, "-m", "ectopy"]
# An intermediate process, since a child's peak memory would start from that of this large one.
_MEASURE = """
import resource, subprocess, sys, time
start_s = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    """The elapsed time, and the peak memory of the largest process."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure_process(
    *command: object, repeats: int = REPEATS, env: Mapping[str, str] | None = None
) -> Cost:
    """Return the median cost of `command`."""
    wrapped = [sys.executable, "-c", _MEASURE, *map(str, command)]
    runs = [subprocess.check_output(wrapped, env=env).split() for _ in range(repeats)]
    return Cost(*np.median(np.array(runs, float), axis=0))


def measure_analyze(
    path: Path, output_directory: Path, *options: str, repeats: int = REPEATS
) -> Cost:
    command = [*ECTOPY, "analyze", path, "-o", output_directory, "--force", *options]
    return measure_process(*command, repeats=repeats)
