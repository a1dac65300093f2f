"""cpsc2018 and chapman: 12-lead records with SNOMED CT codes, in the PhysioNet Challenge layout."""

from dataclasses import dataclass
from pathlib import Path

from ectopy.core.recording import Recording
from ectopy.datasets.databases import Split, get_data_directory, list_records, locate_data
from ectopy.formats import read

NORMAL_CODE = "426783006"
_SHARED_CLASSES: dict[str, tuple[str, tuple[str, ...]]] = {
    "164889003": ("atrial fibrillation", ("AFIB",)),
    "270492004": ("first-degree AV block", ("1AVB",)),
    "164909002": ("left bundle branch block", ("CLBBB",)),
    "59118001": ("right bundle branch block", ("CRBBB", "IRBBB")),
    "284470004": ("premature atrial beats", ("PAC",)),
    "429622005": ("ST depression", ("STD_",)),
    "164931005": ("ST elevation", ("STE_",)),
}
SNOMED_CLASSES = {
    "cpsc2018": {
        NORMAL_CODE: ("normal", ("NORM",)),
        **_SHARED_CLASSES,
        "164884008": ("premature ventricular beats", ("PVC",)),
    },
    "chapman": {
        NORMAL_CODE: ("sinus rhythm", ("SR",)),
        "426177001": ("sinus bradycardia", ("SBRAD",)),
        "427084000": ("sinus tachycardia", ("STACH",)),
        "164890007": ("atrial flutter", ("AFLT",)),
        **_SHARED_CLASSES,
        "17338001": ("premature ventricular beats", ("PVC",)),
        "698252002": ("intraventricular block", ("IVCD",)),
        "55827005": ("left ventricular high voltage", ("LVH", "VCLVH", "HVOLT")),
        "251146004": ("low voltage", ("LVOLT",)),
        "164917005": ("abnormal Q waves", ("QWAVE",)),
        "164934002": ("T-wave change", ("NDT", "NT_", "TAB_", "LOWT")),
        "59931005": ("T-wave inversion", ("INVT",)),
        "111975006": ("long QT", ("LNGQT",)),
    },
}
"""By database and SNOMED CT code: the class's name, and the PTB-XL statements that it maps to."""


@dataclass(frozen=True)
class ChallengeEntry:
    """A record's header path, and the SNOMED CT codes of its `#Dx` comment."""

    path: Path
    snomed_codes: frozenset[str]

    @property
    def is_normal(self) -> bool:
        return self.snomed_codes == {NORMAL_CODE}

    def read_recording(self) -> Recording:
        return read(self.path)


def load_challenge_entries(database: str, split: Split) -> list[ChallengeEntry]:
    """Return the records of one split, or an empty list if `database` has not been downloaded."""
    if not (get_data_directory() / database).is_dir():
        return []
    paths = [locate_data(f"{name}.hea") for name in list_records(database, split)]
    return [ChallengeEntry(path, _read_snomed_codes(path)) for path in paths]


def _read_snomed_codes(header: Path) -> frozenset[str]:
    codes = header.read_text(encoding="utf-8").partition("Dx:")[2].partition("\n")[0]
    return frozenset(code.strip() for code in codes.split(","))
