"""Read an input as its `source` describes."""

from collections.abc import Sequence
from pathlib import Path

from ectopy.core.recording import Recording
from ectopy.core.source import ReadOptions, Source
from ectopy.formats import read
from ectopy.formats.assemble import prefix_errors


def read_cropped_recording(
    path: Path, read_options: ReadOptions, crop_s: Sequence[float | None] | None
) -> Recording:
    """Read `path`, and crop it to `crop_s` (start, stop) if that is given."""
    recording = read(path, **read_options)
    if crop_s is None:
        return recording
    start_s, stop_s = crop_s
    with prefix_errors(path):
        return recording.crop_time(start_s=start_s or 0.0, stop_s=stop_s)


def read_source_recording(path: Path, source: Source) -> Recording:
    """Return the recording at `path` as the analysis with `source` held it."""
    return read_cropped_recording(path, source["read"], source.get("crop_s")).restore_timeline()
