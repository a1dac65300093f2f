"""A damaged file gives a recording or an EctopyError, in bounded time and memory."""

import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from formats import writers
from formats.helpers import format_rows, patch_file, write_table
from formats.writers import WRITERS, build_dicom_group, load_counts, load_millivolts
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.errors import EctopyError
from ectopy.formats import find_recordings, read

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
TOKENS = [
    *b'0 -1 1e999 1e-999 nan 99999999999999999999 2147483647 , ; : . " / ~ x9 +9 :9 ( #'.split(),
    *(b"", b" ", b"\n", b"\t", b"\0", b"\xff\xff\xff\x7f", b"\0\0\0\x80", "−µ²".encode()),
]


def try_read(path, **options):
    """Return whether the file was read. Any failure but a one-line EctopyError propagates."""
    try:
        assert find_recordings([path])
        recording = read(path, **options)
        for start in (0, recording.n_samples - 500):
            samples = recording.read(start, start + 1000)
            assert samples.shape[1] == len(recording.leads)
            assert not np.isinf(samples).any()
    except EctopyError as error:
        assert re.fullmatch(f"{re.escape(str(path))}: .+", str(error))  # noqa: PT017
        return False
    return True


def mutate_bytes(data, random):
    """Change a few bytes or fields, mostly in the header."""
    for _ in range(random.integers(1, 4)):
        offset = int(random.integers(min(len(data), random.choice([200, 800, 10**6])) + 1))
        token = TOKENS[random.integers(len(TOKENS))]
        field = re.compile(rb"[\d.]+").search(data, offset)
        data = [
            data[:offset] + token + data[offset + len(token) :],
            data[:offset] + random.bytes(1) + data[offset + 1 :],
            data[: field.start()] + token + data[field.end() :] if field else data,
            data[:offset] if random.random() < 0.3 else data[:offset] + token + data[offset:],
        ][random.integers(4)]
    return data


def write_segmented_wfdb(directory, samples):
    writers.write_wfdb(directory, samples, "a")
    (directory / "rec.hea").write_text("rec/3 2 360 9999 1:2:3 4/5/2006\na 500\n~ 99\na 720\n")
    return directory / "rec.hea"


def write_edf_d(directory, samples):
    path = writers.write_edf(directory, samples, annotations=[])
    patch_file(path, 192, b"EDF+D")
    return path


def write_timestamped_table(directory, samples):
    timestamps = [f"2024-01-02 03:04:{n / 360:06.3f}" for n in range(len(samples))]
    rows = format_rows(timestamps, *samples.T, separator=";")
    return write_table(directory, "Sampling rate: 360 Hz", "Time;II;V5", "-;uV;uV", *rows)


@pytest.mark.parametrize(
    "write",
    [*WRITERS, write_segmented_wfdb, write_edf_d, write_timestamped_table],
    ids=lambda f: f.__name__,
)
def test_mutated_file_is_read_or_rejected(tmp_path, write):
    path, options = write(tmp_path, load_counts(2)), WRITERS.get(write, {})
    assert try_read(path, **options)
    original, random = path.read_bytes(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(ROUNDS):
        path.write_bytes(mutate_bytes(original, random))
        outcomes.add(try_read(path, **options))
    # gzip's checksum detects every change.
    assert outcomes == ({False} if write is writers.write_gzip else {True, False})


CELLS = st.sampled_from([token.decode("latin-1") for token in TOKENS] + ["time", "ecg", "0:01.5"])
NUMBERS = st.floats().map(str) | st.integers(-3, 12).map(str)


@given(
    st.lists(st.lists(NUMBERS | CELLS, max_size=3), max_size=30),
    st.sampled_from(",;\t "),
    st.sampled_from([None, 250]),
)
def test_arbitrary_small_table_is_read_or_rejected(tmp_path_factory, rows, separator, fs):
    try_read(
        write_table(tmp_path_factory.mktemp("t"), "time,ecg", *map(separator.join, rows)), fs=fs
    )


@given(st.lists(st.floats() | st.integers(0, 20), min_size=3, max_size=40), st.booleans())
def test_arbitrary_timestamps_are_read_or_rejected(tmp_path_factory, increments, with_rate):
    with np.errstate(all="ignore"):
        timestamps = np.cumsum(np.array(increments, float))
    rows = format_rows(timestamps, load_millivolts()[: len(increments), 0])
    try_read(
        write_table(tmp_path_factory.mktemp("t"), "time_ms,ecg", *rows),
        fs=250 if with_rate else None,
    )


LIMITED_READ_SCRIPT = """
import resource, sys
from ectopy.core.errors import EctopyError
from ectopy.formats import read

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        recording = read(path)
        last = recording.read(recording.n_samples - 1_000_000)
        print(f"{recording.duration_s:.0f} s, last {len(last)}")
    except EctopyError as error:
        print(error)
"""


def write_sparse_wfdb(directory, name, days):
    size = days * 86_400 * 2000 * 12 * 2
    path = writers.write_wfdb(directory, load_counts(1), name, [f"ECG{n}" for n in range(12)])
    path.write_text(path.read_text().replace(" 360 360\n", " 2000\n"))
    os.truncate(path.with_suffix(".dat"), size)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits and sparse files")
def test_declared_sizes_and_limits_respect_resource_caps(tmp_path):
    overstated = writers.write_wfdb(tmp_path, load_counts(1), "liar")
    overstated.write_text(overstated.read_text().replace("360 360", "360 999999999999"))
    (tmp_path / "gap.hea").write_text("gap/3 2 360 0\nliar 360\n~ 99999999999\nliar 360\n")
    ishne_path = writers.write_ishne(tmp_path, load_counts(1))
    patch_file(ishne_path, 14, struct.pack("<i", 2**31 - 1))
    dicom_path = writers.write_dicom(
        tmp_path, None, [build_dicom_group(load_counts(1), NumberOfWaveformSamples=2**32 - 1)]
    )
    patch_file(dicom_path, dicom_path.stat().st_size - 4 * 360 - 4, struct.pack("<I", 2**32 - 16))
    table = writers.write_csv(tmp_path, load_counts(120))
    os.truncate(table, 100 << 30)
    far_timestamps = write_table(
        tmp_path,
        "time (s),ecg",
        *format_rows(np.r_[0:500, 10**12 : 10**12 + 500] / 250, load_counts(4)[:1000, 0]),
    )
    expected = {
        overstated: "1 s, last 360",
        ishne_path: "1 s, last 360",
        dicom_path: "1 s, last 360",
        write_sparse_wfdb(tmp_path, "month", 30): "2592000 s, last 1000000",
        write_sparse_wfdb(tmp_path, "longer", 46): "over the limit of 45",
        tmp_path / "gap.hea": "over the limit of 45",
        table: "a line is over the limit",
        far_timestamps: "over the limit of 45",
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", LIMITED_READ_SCRIPT, *expected],
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"},
    )
    for line, words in zip(printed.splitlines(), expected.values(), strict=True):
        assert words in line


def test_wfdb_read_avoids_slow_imports(tmp_path):
    script = "import sys, ectopy.formats as f; f.read(sys.argv[1]).read(); print(*sys.modules)"
    path = writers.write_wfdb(tmp_path, load_counts(1))
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"wfdb", "pandas", "polars", "pydicom", "scipy"} & set(loaded)
