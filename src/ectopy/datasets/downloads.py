"""Download PhysioNet's databases, verifying each file against its published checksum."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ectopy.core.errors import EctopyError

PHYSIONET = "https://physionet.org/files"
CHECKSUM_FILE = "SHA256SUMS.txt"
UNFINISHED = ".unfinished"
CONNECTION_COUNT, TIMEOUT_S = 8, 30


@dataclass(frozen=True)
class Source:
    """A database on PhysioNet, and its layout under the data directory.

    Attributes
    ----------
    path
        The project and version on PhysioNet.
    directory
        The local directory's name.
    files
        A regular expression for the remote paths to download. Its first group is the local path,
        which cannot leave the directory.
    about
        The database's title.
    headers
        A glob for the records' headers in the local directory.
    """

    path: str
    directory: str
    files: str
    about: str
    headers: str = "*.hea"


_RECORD = r"(\w+\.(?:hea|dat|mat|atr|q1c))"
_PTBXL = r"((?:ptbxl_database|scp_statements)\.csv|records{}/\d+/\w+\.(?:hea|dat))"
SOURCES = {
    "mitdb": Source("mitdb/1.0.0", "mitdb", _RECORD, "MIT-BIH Arrhythmia"),
    "svdb": Source("svdb/1.0.0", "svdb", _RECORD, "MIT-BIH Supraventricular Arrhythmia"),
    "nstdb": Source("nstdb/1.0.0", "nstdb", _RECORD, "MIT-BIH Noise Stress Test"),
    "cudb": Source("cudb/1.0.0", "cudb", _RECORD, "Creighton Ventricular Tachyarrhythmia"),
    "ptbxl": Source(
        "ptb-xl/1.0.3", "ptbxl", _PTBXL.format(100), "PTB-XL at 100 Hz", "records100/*/*.hea"
    ),
    "ptbxl-500": Source(
        "ptb-xl/1.0.3", "ptbxl", _PTBXL.format(500), "PTB-XL at 500 Hz", "records500/*/*.hea"
    ),
    "vfdb": Source("vfdb/1.0.0", "vfdb", _RECORD, "MIT-BIH Malignant Ventricular Ectopy"),
    "ludb": Source(
        "ludb/1.0.1", "ludb", r"(ludb\.csv|data/\d+\.\w+)", "Lobachevsky University", "data/*.hea"
    ),
    "qtdb": Source("qtdb/1.0.0", "qtdb", _RECORD, "QT Database"),
    "cpsc2021": Source(
        "cpsc2021/1.0.0",
        "cpsc2021",
        r"(Training_set_II?/\w+\.(?:hea|dat|atr))",
        "CPSC 2021: paroxysmal AF",
        "Training_set_I*/*.hea",
    ),
    "cinc2017": Source(
        "challenge-2017/1.0.0",
        "cinc2017",
        r"(?:training/A\d\d/)?(A\d+\.(?:hea|mat)|REFERENCE-v3\.csv)",
        "CinC 2017: single-lead strips",
    ),
    "cinc2015": Source(
        "challenge-2015/1.0.0", "cinc2015", f"training/{_RECORD}", "CinC 2015: ICU alarms"
    ),
    "cpsc2018": Source(
        "challenge-2020/1.0.2",
        "cpsc2018",
        rf"training/cpsc_2018/g\d+/{_RECORD}",
        "CPSC 2018: 12-lead ECGs",
    ),
    "chapman": Source(
        "ecg-arrhythmia/1.0.0",
        "chapman",
        rf"WFDBRecords/\d+/\d+/{_RECORD}",
        "Chapman-Shaoxing and Ningbo 12-leads",
    ),
}


def download_database(name: str, data_directory: Path) -> int:
    """Download the files of database `name` that `data_directory` lacks, and return their count."""
    source, mirror = SOURCES[name], os.environ.get("ECTOPY_MIRROR", PHYSIONET).rstrip("/")
    directory, url = data_directory / source.directory, f"{mirror}/{source.path}"
    manual_fix = (
        f"Put the tables and records (.hea, signals and any .atr) of {PHYSIONET}/{source.path}/ "
        f"into it, as {source.headers}, or point ECTOPY_DATA at the directory that holds it."
    )
    if mirror == "off":
        raise EctopyError(f"{directory}: files are missing, and downloads are off. {manual_fix}")
    try:
        files = _fetch_file_list(url, source.files)
        missing = {path: file for path, file in files.items() if not (directory / path).exists()}
        directory.mkdir(parents=True, exist_ok=True)
        (directory / UNFINISHED).write_text(name)
        _fetch_files(name, directory, missing)
        (directory / UNFINISHED).unlink()
    except (OSError, ValueError) as error:
        # pooch raises ValueError for a checksum mismatch; the errors of requests are OSErrors.
        cause = type(error).__name__ if isinstance(error, OSError) else "a file is not as published"
        raise EctopyError(
            f"{directory}: could not be downloaded ({cause}). Try again. Or: {manual_fix}"
        ) from error
    return len(missing)


def _fetch_file_list(url: str, pattern: str) -> dict[str, tuple[str, str]]:
    """Return the URL and SHA-256 of each published file that matches `pattern`, by local path."""
    import requests

    response = requests.get(f"{url}/{CHECKSUM_FILE}", timeout=TIMEOUT_S)
    response.raise_for_status()
    files = {
        match[1]: (f"{url}/{remote_path}", digest)
        for digest, remote_path in re.findall(r"(?m)^([0-9a-f]{64}) [ *]?(\S+)\s*$", response.text)
        if (match := re.fullmatch(pattern, remote_path))
    }
    if not files:
        raise ValueError(f"{CHECKSUM_FILE} lists no records")
    return files


def _fetch_files(name: str, directory: Path, files: Mapping[str, tuple[str, str]]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import pooch
    from rich.console import Console
    from rich.progress import track

    pooch.get_logger().setLevel("ERROR")

    def fetch_file(path: Path, url: str, digest: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_S)
        pooch.retrieve(url, digest, path.name, path.parent, None, downloader)

    pool = ThreadPoolExecutor(CONNECTION_COUNT)
    try:
        jobs = [pool.submit(fetch_file, directory / path, *file) for path, file in files.items()]
        for job in track(jobs, f"Downloading {name}", console=Console(stderr=True), transient=True):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
