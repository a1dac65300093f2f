"""The public databases: their location, records, splits and credits."""

import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

import platformdirs

from ectopy.core.errors import EctopyError
from ectopy.datasets.downloads import SOURCES, UNFINISHED, download_database

# de Chazal's split of the MIT-BIH Arrhythmia Database by patient. 201 and 202 are one person.
DS1 = tuple(
    f"mitdb/{number}"
    for number in (101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122,
                   124, 201, 203, 205, 207, 208, 209, 215, 220, 223, 230)
)  # fmt: skip
DS2 = tuple(
    f"mitdb/{number}"
    for number in (100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210,
                   212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234)
)  # fmt: skip
PACED = tuple(f"mitdb/{number}" for number in (102, 104, 107, 217))

# Protocol `validation` trains without these records, so that a design can be checked on them.
VALIDATION = (
    *(f"mitdb/{number}" for number in (108, 118, 201, 209, 217, 223)),
    *(f"svdb/{number}" for number in (801, 809, 822, 828, 845, 851, 859, 865, 869, 878, 887, 892)),
)

# Protocols that together cross-validate DS1, svdb and qtdb by record.
FOLDS = ("fold-1", "fold-2", "fold-3", "fold-4")

# Each has a large part of its set's S beats, so the S figures are also given without it.
DOMINANT_IN_S = ("mitdb/232", "svdb/865")

# Sinus arrhythmia in a healthy person, and three sinus tachycardias: the hardest cases for false S.
QTDB_SINUS_RECORDS = ("qtdb/sel16539", "qtdb/sel308", "qtdb/sel310", "qtdb/sele0409")

CREDITS = {
    "mitdb": "MIT-BIH Arrhythmia Database (Moody and Mark 2001, doi:10.13026/C2F305), ODC-By 1.0",
    "svdb": "MIT-BIH Supraventricular Arrhythmia Database (Greenwald 1990, doi:10.13026/C2V30W), "
    "ODC-By 1.0",
    "nstdb": "MIT-BIH Noise Stress Test Database (Moody, Muldrow and Mark 1984, "
    "doi:10.13026/C2HS3T)",
    "cudb": "Creighton University Ventricular Tachyarrhythmia Database (Nolle et al. 1986, "
    "Computers in Cardiology 13:515)",
    "ptbxl": "PTB-XL (Wagner et al. 2020, Scientific Data 7:154), CC BY 4.0",
    "vfdb": "MIT-BIH Malignant Ventricular Ectopy Database (Greenwald 1986), ODC-By 1.0",
    "ludb": "Lobachevsky University Electrocardiography Database (Kalyakulina et al. 2020), "
    "ODC-By 1.0",
    "qtdb": "QT Database (Laguna et al. 1997), ODC-By 1.0",
    "cpsc2021": "The 4th China Physiological Signal Challenge 2021, CC BY 4.0",
    "cinc2017": "PhysioNet/CinC Challenge 2017 (Clifford et al. 2017), ODC-By 1.0",
    "cinc2015": "PhysioNet/CinC Challenge 2015 (Clifford et al. 2015), ODC-By 1.0",
    "cpsc2018": "China Physiological Signal Challenge 2018 (Liu et al. 2018), CC BY 4.0",
    "chapman": "Chapman-Shaoxing 12-lead ECG database (Zheng et al. 2020), CC BY 4.0",
}

Split: TypeAlias = Literal["all", "training", "test"]
# In these databases, a patient is in the test split if its number modulo 5 is 3.
NUMBERED_DATABASES = ("cpsc2021", "cinc2017", "cpsc2018")
SPLIT_MODULUS, TEST_REMAINDER = 5, 3
VALIDATION_MODULUS = 10


def get_data_directory() -> Path:
    """Return the directory of the databases: ECTOPY_DATA, or else the user's cache directory."""
    return Path(os.environ.get("ECTOPY_DATA") or platformdirs.user_cache_dir("ectopy"))


def locate_data(name: str) -> Path:
    """Return the path of a database or of a file such as `mitdb/100.hea`; download it if absent."""
    path, database = get_data_directory() / name, name.partition("/")[0]
    unfinished = get_data_directory() / database / UNFINISHED
    if database in SOURCES and (not path.exists() or unfinished.exists()):
        download_database(
            unfinished.read_text() if unfinished.exists() else database, get_data_directory()
        )
    return path


def list_user_records(directory: Path) -> list[str]:
    """Return the annotated WFDB records in `directory`, as names that `locate_data` accepts."""
    annotation_paths = sorted(directory.resolve().glob("*.atr"))
    names = [
        str(path.with_suffix("")) for path in annotation_paths if path.with_suffix(".hea").exists()
    ]
    if not names:
        raise EctopyError(
            f"{directory}: holds no WFDB record with its .atr. Give a directory that does."
        )
    return names


def get_held_out_records(protocol: str) -> tuple[str, ...]:
    """Return the records outside DS2 that `protocol` excludes from training, for scoring."""
    if protocol in FOLDS:
        names = (*DS1, *list_records("svdb"), *list_annotated_records("qtdb"))
        return names[FOLDS.index(protocol) :: len(FOLDS)]
    if protocol == "qtdb":
        return list_annotated_records("qtdb")
    return VALIDATION if protocol == "validation" else ()


def list_records(database: str, split: Split = "all") -> tuple[str, ...]:
    """Return the names of the records that are present, in sorted order.

    Parameters
    ----------
    database
        A key of `SOURCES`.
    split
        "training" or "test" selects by `is_test_record`.

    Returns
    -------
    tuple of str
        Paths under the data directory without a suffix, such as `svdb/800`, `ludb/data/10` or
        `cpsc2021/Training_set_I/data_0_1`.
    """
    directory = locate_data(database)
    names = (
        f"{database}/{path.relative_to(directory).with_suffix('').as_posix()}"
        for path in sorted(directory.glob(SOURCES[database].headers))
    )
    return tuple(
        name for name in names if split == "all" or is_test_record(name) == (split == "test")
    )


def list_annotated_records(database: str) -> tuple[str, ...]:
    """Return the records of `database` that have beat annotations."""
    directory = get_data_directory()
    return tuple(name for name in list_records(database) if (directory / f"{name}.atr").exists())


def is_validation_record(name: str) -> bool:
    """Return whether a record of `NUMBERED_DATABASES` is among those on which to tune."""
    return get_patient_number(name) % VALIDATION_MODULUS == 0


def get_patient_id(name: str) -> str:
    """Return a name that all records of one patient share."""
    return f"cpsc2021/{get_patient_number(name)}" if name.startswith("cpsc2021/") else name


def is_test_record(name: str) -> bool:
    """Return whether no shipped model may train on the record `name`.

    Databases that are too small to split are cross-validated, and have no test records. PTB-XL is
    split by its own folds.
    """
    database = name.partition("/")[0]
    if database in NUMBERED_DATABASES:
        return get_patient_number(name) % SPLIT_MODULUS == TEST_REMAINDER
    return database == "chapman" or name in DS2


def get_patient_number(name: str) -> int:
    """Return the first number in a record's stem: 25 for `cpsc2021/Training_set_I/data_25_3`."""
    return int(re.findall(r"\d+", name.rpartition("/")[2])[0])
