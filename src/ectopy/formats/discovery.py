"""Expansion of directories and archives to one path per recording."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ectopy.core.errors import EctopyError
from ectopy.formats.containers import (
    COMPRESSION_SUFFIXES,
    list_table_members,
    list_zip_members,
    locate_on_disk,
    read_head,
    strip_compression_suffix,
)
from ectopy.formats.identification import (
    ARCHIVE,
    COMPRESSED,
    TABLE_SUFFIXES,
    WFDB_SIGNAL_SUFFIXES,
    describe_unsupported_format,
    find_wfdb_header,
    match_signature,
)
from ectopy.formats.recording_files import HEADER_SUFFIXES, list_recording_files
from ectopy.formats.wfdb_header import MAX_HEADER_BYTES

# Such a file is taken unopened, so that a damaged one gets its error from `read`.
_RECORDING_SUFFIXES = {
    ".csv", ".tsv", ".edf", ".bdf", ".dcm", ".ecg", ".scp", ".npy", ".npz", ".xlsx", ".xls", ".ods",
    ".parquet", ".h5", ".hdf5", ".acq", ".atc", ".jsonl", ".ndjson",
    *HEADER_SUFFIXES, *WFDB_SIGNAL_SUFFIXES,
}  # fmt: skip
# Such a file is never a recording, so it is not reported as skipped.
_IGNORED_SUFFIXES = {
    ".md", ".rst", ".html", ".htm", ".css", ".js", ".py", ".pyc", ".ipynb", ".m", ".r", ".sh",
    ".toml", ".yaml", ".yml", ".ini", ".cfg", ".lock", ".docx", ".pptx", ".gpx", ".atr", ".ect",
}  # fmt: skip
_SYSTEM_NAME = re.compile(r"\._.*|~\$.*|__MACOSX|Thumbs\.db", re.I)
# Such a file is a recording only if its content is a table of samples.
_METADATA_NAME = re.compile(
    r"(readme.*|licen[cs]e.*|(sha\d*|md5|check)sums?|records|annotators|dicomdir|cohort)(\.\w+)?",
    re.I,
)
_RESULT_NAME = re.compile(
    r"summary\.json|(beats|events|waves|intervals)\.csv|(anomaly|median_beats|typical_beat)\.npy"
    r"|edits-.*\.jsonl|backup-\d+"
)
_WITHINGS_NAME = re.compile(r"(.*withings|signal).*\.csv", re.I)
_SEGMENTED_HEADER = re.compile(rb'(?m)^[ \t]*[^#\s/]+/\d|"segments"')
_TABLE_HEAD_BYTES = 64 << 10
_MIN_NUMERIC_FRACTION = 0.45  # of the tokens; a table may have a column of labels
_MIN_METADATA_NUMBER_COUNT = 200  # an index such as RECORDS also lists numbers


class SkippedFile(NamedTuple):
    """A file or directory that may hold a recording but is not analysed, and the reason."""

    path: Path
    reason: str


@dataclass(frozen=True)
class Discovery:
    recordings: list[Path] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)


def discover_recordings(paths: Iterable[Path], exclude: Collection[Path] = ()) -> Discovery:
    """Expand directories and zip archives, and list each recording once.

    Parameters
    ----------
    paths
        Files, directories and archives. One that is missing or holds no recording is listed as a
        recording, so that `read` reports the problem.
    exclude
        Directories that are not entered.
    """
    scanner = _Scanner({os.path.realpath(directory) for directory in exclude})
    real_directories: dict[str, str] = {}

    def get_identity(path: Path) -> tuple[str, str]:
        directory, name = os.path.split(path)
        if directory not in real_directories:
            real_directories[directory] = os.path.realpath(directory)
        return real_directories[directory], name

    recordings: dict[tuple[str, str], Path] = {}
    for path in map(Path, paths):
        for recording in scanner.expand_argument(path):
            recordings.setdefault(get_identity(recording), recording)
    parts = {get_identity(part) for path in recordings.values() for part in _list_parts(path)}
    skipped = {get_identity(file.path): file for file in scanner.skipped}
    return Discovery(
        [path for identity, path in recordings.items() if identity not in parts],
        [file for key, file in skipped.items() if key not in recordings and key not in parts],
    )


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """Return the recordings of `discover_recordings`."""
    return discover_recordings(paths).recordings


def _list_parts(path: Path) -> list[Path]:
    """Return the files of a multi-file recording that could pass for recordings themselves."""
    suffix = path.suffix.lower()
    if suffix not in HEADER_SUFFIXES:
        return []
    try:
        if suffix == ".hea" and not _SEGMENTED_HEADER.search(read_head(path, MAX_HEADER_BYTES)):
            return []
    except (EctopyError, OSError):
        return []
    return list_recording_files(path)[1:]


@dataclass
class _Scanner:
    excluded: set[str]
    skipped: list[SkippedFile] = field(default_factory=list)

    def expand_argument(self, path: Path) -> list[Path]:
        try:
            if os.path.isdir(path):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
                return list(self._scan_directory(path)) or [path]
            if header := find_wfdb_header(path):
                return [header]
            if match_signature(path) == ARCHIVE and locate_on_disk(path) == path:
                return list(self._scan_archive(path)) or [path]
            return list_table_members(path) or [path]
        except (EctopyError, OSError):
            return [path]

    def _record_skipped(self, path: Path, reason: str) -> None:
        self.skipped.append(SkippedFile(path, reason))

    def _scan_directory(self, directory: Path) -> Iterator[Path]:
        try:
            with os.scandir(directory) as iterator:
                entries = {entry.name: entry for entry in iterator}
        except OSError:
            yield directory
            return
        listing = _Listing(directory, entries)
        for name in listing.list_candidates():
            path, entry = directory / name, entries[name]
            if not entry.is_dir():
                yield from self._classify_file(path, listing, is_member=False)
            elif name.startswith(".") or os.path.realpath(path) in self.excluded:
                continue
            elif entry.is_symlink():  # following it could cause a cycle
                self._record_skipped(path, "it is a link to a directory. Give it as an argument")
            else:
                yield from self._scan_directory(path)

    def _scan_archive(self, archive: Path) -> Iterator[Path]:
        members, unsafe_count = list_zip_members(archive)
        if unsafe_count:
            reason = (
                f"the members whose paths lead outside the archive were not read ({unsafe_count:,})"
            )
            self._record_skipped(archive, reason)
        names_by_directory: dict[str, set[str]] = {}
        for member in members:
            directory, _, name = member.rpartition("/")
            names_by_directory.setdefault(directory, set()).add(name)
        for directory, names in names_by_directory.items():
            if not any(
                part[:1] == "." or _SYSTEM_NAME.match(part) for part in directory.split("/")
            ):
                listing = _Listing(archive / directory, names)
                for name in listing.list_candidates():
                    yield from self._classify_file(
                        listing.directory / name, listing, is_member=True
                    )

    def _classify_file(self, path: Path, listing: "_Listing", is_member: bool) -> list[Path]:
        """Return the recordings in a file. If it has none but might have, record it as skipped."""
        stem, suffix = os.path.splitext(path.name)  # noqa: PTH122 (faster than Path)
        suffix = suffix.lower()
        if suffix in _IGNORED_SUFFIXES or listing.is_wfdb_signal(stem, suffix, path.name):
            return []
        if path.name.startswith("."):
            if suffix in _RECORDING_SUFFIXES:
                self._record_skipped(path, "it is a hidden file. Give it as an argument")
            return []
        try:
            if _METADATA_NAME.fullmatch(path.name) and suffix != ".hea":
                is_table = _is_numeric_table(path, _MIN_METADATA_NUMBER_COUNT)
                if is_table or (suffix and match_signature(path)):
                    return [path]
                if suffix in _RECORDING_SUFFIXES and path.name != "cohort.csv":
                    self._record_skipped(path, "it is not a table of samples")
                return []
            has_header = suffix != ".hea" and f"{stem}.hea" in listing.names
            if _WITHINGS_NAME.fullmatch(path.name):
                return list_table_members(path) or [path]
            if suffix in _RECORDING_SUFFIXES and not (has_header and suffix == ".ecg"):
                return [path]
            return self._classify_content(path, has_header, is_member)
        except (EctopyError, OSError):
            return [path]

    def _classify_content(self, path: Path, has_header: bool, is_member: bool) -> list[Path]:
        suffix = path.suffix.lower()
        if not is_member and not path.is_file():
            return []
        file_format = match_signature(path)
        reason = "its format is not recognised. If it is an ECG, give it as an argument"
        if file_format == ARCHIVE and is_member:
            reason = "it is an archive inside an archive. Unpack the outer one"
        elif file_format == ARCHIVE:
            if recordings := list(self._scan_archive(path)):
                return recordings
            reason = "the archive holds no recording"
        elif file_format == COMPRESSED or suffix in COMPRESSION_SUFFIXES:
            inner_suffix = strip_compression_suffix(path).suffix.lower()
            if inner_suffix in {*_RECORDING_SUFFIXES, *TABLE_SUFFIXES, ".xml"}:
                return [path]
        elif file_format or suffix == ".zip":
            return [path]
        elif suffix in TABLE_SUFFIXES:
            if _is_numeric_table(path, 1):
                return [path]
            reason = "it is not a table of samples"
        elif has_header or path.name in ("export.xml", "export_cda.xml"):
            return []  # a WFDB annotation file, or Apple Health's other data
        elif description := describe_unsupported_format(read_head(path)):
            reason = f"it is {description}"
        self._record_skipped(path, reason)
        return []


@dataclass
class _Listing:
    """The names in one directory, on disk or in an archive."""

    directory: Path
    names: Collection[str]
    _wfdb_files: set[str] | None = None

    def list_candidates(self) -> list[str]:
        """Return the sorted names, without system files and ectopy's own results."""
        is_result = "summary.json" in self.names and "beats.csv" in self.names
        return [
            name
            for name in sorted(self.names)
            if not _SYSTEM_NAME.fullmatch(name) and not (is_result and _RESULT_NAME.fullmatch(name))
        ]

    def is_wfdb_signal(self, stem: str, suffix: str, name: str) -> bool:
        """Return whether a header in the directory refers to the file `name`."""
        if suffix not in WFDB_SIGNAL_SUFFIXES:
            return False
        if f"{stem}.hea" in self.names:
            return True
        if self._wfdb_files is None:
            headers = (self.directory / each for each in self.names if each.endswith(".hea"))
            self._wfdb_files = {file.name for h in headers for file in list_recording_files(h)}
        return name in self._wfdb_files


def _is_numeric_table(path: Path, min_number_count: int) -> bool:
    """Return whether a text file holds samples, not prose. Its start may be a long header."""
    head = read_head(path, _TABLE_HEAD_BYTES).replace(b"\0", b"")
    tokens = re.findall(rb"[\w.+-]+", head[len(head) // 2 :])
    number_count = sum(bool(re.fullmatch(rb"[-+.\d]+([eE][-+]?\d+|T\d\d|Z)?", t)) for t in tokens)
    return number_count >= max(min_number_count, _MIN_NUMERIC_FRACTION * len(tokens))
