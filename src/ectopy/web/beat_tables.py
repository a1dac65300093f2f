"""Tables of single beats in the format of Kaggle's heartbeat set."""

from pathlib import Path

from ectopy.beats.single import ROW_FORMATS, describe_format_mismatch
from ectopy.core.errors import EctopyError
from ectopy.core.wording import format_sentence
from ectopy.datasets.databases import get_data_directory
from ectopy.formats.beat_rows import BeatRows, parse_beat_rows

ROW_FORMAT = "kaggle"


def find_kaggle_test_set() -> Path | None:
    """Return the path of Kaggle's test set under ECTOPY_DATA, if it is there."""
    return min((get_data_directory() / "kaggle_heartbeat").glob("mitbih_test*.csv"), default=None)


def parse_beat_table(content: bytes) -> BeatRows:
    """Parse `content`. Raise EctopyError unless its rows have that format's width and scale."""
    try:
        rows = parse_beat_rows(content, ROW_FORMATS[ROW_FORMAT].width)
    except EctopyError as error:
        raise EctopyError(f"This table cannot be used: {error}") from error
    if problem := describe_format_mismatch(ROW_FORMAT, rows.values):
        raise EctopyError(format_sentence(problem))
    return rows
