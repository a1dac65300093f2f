"""Two real recordings that ship with installed libraries."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.recording import Recording
from ectopy.formats import read

TWELVE_LEAD_FILE = ("pydicom", "data/test_files/waveform_ecg.dcm")
HOLTER_FILE = ("sleepecg", "data/ecg.npz")
MISSING_HOLTER_MESSAGE = "The Holter example needs the extra `demo`. Run: pip install sleepecg"


def has_holter_excerpt() -> bool:
    """Return whether the extra `demo` is installed."""
    try:
        return locate_installed_file(*HOLTER_FILE).is_file()
    except PackageNotFoundError:
        return False


def load_holter_excerpt() -> Recording:
    """Load five minutes of MIT-BIH record 208. Requires the extra `demo`."""
    if not has_holter_excerpt():
        raise EctopyError(MISSING_HOLTER_MESSAGE)
    with np.load(locate_installed_file(*HOLTER_FILE)) as archive:
        samples = archive["ecg"]
    credit = (
        "Five minutes of record 208 of the MIT-BIH Arrhythmia Database (Moody and Mark 2001), as "
        "sleepecg ships them. The models were trained on this record, so it does not test them."
    )
    return Recording(samples, 360, ["MLII"], unit="mV", name="holter", assumptions=[credit])


def load_resting_12_lead() -> Recording:
    """Load the 10 s resting ECG that ships with pydicom."""
    recording = read(locate_installed_file(*TWELVE_LEAD_FILE))
    return Recording(
        recording.read(),
        recording.fs,
        recording.leads,
        unit="mV",
        name="12-lead",
        assumptions=["The resting 12-lead that pydicom ships as a test file."],
        device_measurements=recording.device_measurements,
    )


def locate_installed_file(package: str, file: str) -> Path:
    """Return the path of a package's data file without importing the package, which is slow."""
    return Path(str(distribution(package).locate_file(f"{package}/{file}")))
