"""Write the demo recordings as files, so that they open like any upload."""

import shutil
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from ectopy.formats.examples import TWELVE_LEAD_FILE, load_holter_excerpt, locate_installed_file

DemoName: TypeAlias = Literal["holter", "12-lead"]


def write_demo_file(name: DemoName, directory: Path) -> None:
    """Write the demo recording `name` into `directory`."""
    if name == "12-lead":
        shutil.copy(locate_installed_file(*TWELVE_LEAD_FILE), directory / "demo-12-lead.dcm")
        return
    excerpt = load_holter_excerpt()
    header = f"Sampling rate,{excerpt.fs:g} Hz\n{excerpt.leads[0]} (mV)"
    np.savetxt(directory / "demo-holter.csv", excerpt.read(), "%.3f", header=header, comments="")
