"""Identification of a file's format, from its first bytes where the format has a signature."""

import os
import re
from pathlib import Path

from ectopy.core.errors import EctopyError
from ectopy.formats.containers import (
    ZIP_SIGNATURES,
    find_compression,
    is_file,
    open_binary,
    read_head,
)
from ectopy.formats.wfdb_header import read_header_if_valid

# A format is named after the module that reads it, except for these two containers.
ARCHIVE, COMPRESSED = "archive", "compressed"
TEXT, WFDB = "text.reader", "wfdb_record"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
WFDB_SIGNAL_SUFFIXES = (".dat", ".mat")

_SIGNATURES = {
    "edf": re.compile(rb"(0 {7}|\xffBIOSEMI)[^\n]{160}[ \d]\d\D[^\n]{13}"),
    "ishne": re.compile(rb"ISHNE1\.0"),
    "npy": re.compile(rb"\x93NUMPY"),
    "dicom": re.compile(rb".{128}DICM", re.S),
    "vendor_formats": re.compile(rb".{8}\0\0.{12}\0\0.{4}\x07\0\0\0", re.S),  # SCP-ECG section 0
    "kardia": re.compile(rb"ALIVE\0\0\0"),
    "parquet": re.compile(rb"PAR1[\0-\x08\x15]"),
    "hdf5": re.compile(rb"(.{512})?\x89HDF\r\n", re.S),  # MATLAB 7.3 has a 512-byte prefix
    "matlab": re.compile(rb"MATLAB 5\.0 MAT-file"),
    "mne_raw": re.compile(rb"\0\0\0\x64\0\0\0\x1f|(\xef\xbb\xbf)?Brain ?Vision[ \w-]* Header"),
}
# AcqKnowledge has no signature, an EEGLAB file is a MATLAB file, and .xls shares Word's signature.
_FORMAT_BY_SUFFIX = {".acq": "acqknowledge", ".set": "mne_raw", ".xls": "spreadsheet"}
_VENDOR_XML = re.compile(rb"<(\w{1,32}:)?(AnnotatedECG|RestingECG|restingecgdata)\b")
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\[\s*)?\{\s*"')
_UNSUPPORTED_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": "an Office document. Save it as CSV or .xlsx",
    rb"(?s)\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar": (
        "an archive in an unsupported format. Unpack it first"
    ),
    rb"%PDF|\x89PNG|\xff\xd8\xff": "a PDF or an image. Export the ECG's samples instead",
    rb"(\xef\xbb\xbf)?\s*<[?!]": "XML or HTML, but not aECG, MUSE or Sierra. Export one of those",
}


def identify_format(path: Path) -> tuple[str, Path]:
    """Return the format of the recording that `path` names, and its main file."""
    if header := find_wfdb_header(path):
        return WFDB, header
    if os.path.isdir(path):  # noqa: PTH112
        raise EctopyError("this is a directory, and no recording was found. Give an ECG file.")
    if not is_file(path):
        raise EctopyError(
            "this is a pipe or a device. Save the recording to a file first."
            if path.exists()
            else "not found. Check the path."
        )
    if file_format := match_signature(path):
        return file_format, path
    head = read_head(path)
    if not head:
        raise EctopyError("the file is empty. Export the recording again.")
    if description := describe_unsupported_format(head):
        raise EctopyError(f"this is {description}.")
    if path.suffix.lower() == ".mat" and b"\0" in head:  # version 4 has no signature
        return "matlab", path
    if path.suffix.lower() == ".dat" and not head.isascii():
        raise EctopyError(f"a WFDB signal needs its header. Put {path.stem}.hea beside it.")
    return "text.json_lines" if _JSON.match(head.replace(b"\0", b"")) else TEXT, path


def match_signature(path: Path) -> str | None:
    """Return the format of a binary, XML or container file, or None for any other file."""
    head = read_head(path)
    if head.startswith(ZIP_SIGNATURES):
        return _identify_zip(path)
    if find_compression(head):
        return COMPRESSED
    if path.suffix.lower() in _FORMAT_BY_SUFFIX and b"\0" in head:
        return _FORMAT_BY_SUFFIX[path.suffix.lower()]
    if _VENDOR_XML.search(head.replace(b"\0", b"")):  # also in UTF-16
        return "vendor_formats"
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


def describe_unsupported_format(head: bytes) -> str | None:
    """Return the kind of file and the fix, if `head` starts a known but unsupported format."""
    return next(
        (text for form, text in _UNSUPPORTED_SIGNATURES.items() if re.match(form, head)), None
    )


def find_wfdb_header(path: Path) -> Path | None:
    """Return the header of the WFDB record that `path` names by any of its files or its name."""
    suffix = path.suffix.lower()
    if suffix == ".hea":
        return path if is_file(path) else None
    if not is_file(path):
        return named if is_file(named := Path(f"{path}.hea")) else None
    if suffix in TABLE_SUFFIXES or (suffix != ".mat" and match_signature(path)):
        return None
    if is_file(sibling := path.with_suffix(".hea")):
        return sibling
    if suffix in WFDB_SIGNAL_SUFFIXES:
        for candidate in sorted(path.parent.glob("*.hea")):
            header = read_header_if_valid(candidate)
            if header and any(signal.file == path.name for signal in header.signals):
                return candidate
    return None


def _identify_zip(path: Path) -> str:
    """Distinguish the formats that are zip files from an archive of other files."""
    from zipfile import BadZipFile, ZipFile

    if path.suffix.lower() == ".zip":
        return ARCHIVE
    with open_binary(path) as file:
        try:
            names = ZipFile(file).namelist()
        except (BadZipFile, ValueError, NotImplementedError):
            return ARCHIVE  # whose reader reports the damage
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(names):
        return "spreadsheet"
    return "npz" if names and all(name.endswith(".npy") for name in names) else ARCHIVE
