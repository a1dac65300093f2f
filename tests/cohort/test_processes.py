"""What an analysis leaves behind: files outside its output directory, and processes."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from ecgs import write_csv
from stored_results import read_cohort_rows

PROCESS_TIMEOUT_S = 60
LIBRARY_CALL = "import ectopy; ectopy.save(ectopy.analyze('study/0.csv'), 'out/0')"
COMMAND = ["-m", "ectopy", "analyze", "study", "-o", "out"]


@pytest.mark.parametrize(
    "arguments",
    [["-c", LIBRARY_CALL], COMMAND, [*COMMAND, "--jobs", "2"]],
    ids=["library", "command", "workers"],
)
def test_analysis_writes_only_to_its_output_directory(tmp_path, arguments):
    for index in range(2):
        write_csv(tmp_path / "study" / f"{index}.csv", 10)
    for name in ("home", "temporary", "out"):
        (tmp_path / name).mkdir()
    # Importing ectopy in this process set ORT_DISABLE_TELEMETRY, which must not be inherited.
    environment = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "temporary")}
    paths_before = set(tmp_path.rglob("*"))
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, check=True)
    new_paths = set(tmp_path.rglob("*")) - paths_before
    assert {path.relative_to(tmp_path).parts[0] for path in new_paths} == {"out"}


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_exit_with_their_parent(tmp_path, signal_number):
    content = write_csv(tmp_path / "study" / "0.csv", 10).read_bytes()
    for index in range(1, 200):
        (tmp_path / "study" / f"{index}.csv").write_bytes(content)
    arguments = [sys.executable, *COMMAND, "--jobs", "2"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        parent.stderr.readline()
        children = psutil.Process(parent.pid).children()
        parent.send_signal(signal_number)
        try:
            # The children share the pipe, so it reaches its end when the last one has exited.
            parent.communicate(timeout=PROCESS_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            for child in children:
                child.kill()
            raise
    assert len(children) >= 2
    assert parent.returncode != 0
    if signal_number == signal.SIGTERM:
        result_count = len(list((tmp_path / "out").glob("*/summary.json")))
        assert 0 < len(read_cohort_rows(tmp_path / "out")) == result_count < 200
