"""The rhythm classes of the CinC 2017 single-lead strips."""

import csv

from ectopy.core.summary import StripClass
from ectopy.datasets.databases import locate_data

CLASS_NAMES: dict[str, StripClass] = {"N": "normal", "A": "af", "O": "other", "~": "noisy"}


def load_strip_classes() -> dict[str, StripClass]:
    """Return each record's class by its name, such as `{"cinc2017/A00004": "af"}`."""
    with locate_data("cinc2017/REFERENCE-v3.csv").open(newline="") as file:
        return {
            f"cinc2017/{record.rpartition('/')[2]}": CLASS_NAMES[symbol]
            for record, symbol in csv.reader(file)
        }
