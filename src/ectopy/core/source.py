"""The `source` key of summary.json: which input and options produced a stored result."""

from typing import NotRequired, TypedDict


class ReadOptions(TypedDict):
    """The keyword arguments that were passed to `ectopy.read`."""

    fs: float | None
    leads: list[str] | None
    unit: str | None


class Source(TypedDict):
    """Hashes and options that let a rerun skip an unchanged input. It holds no path.

    Attributes
    ----------
    id
        Hash of the input's resolved path.
    files
        Hash of the sizes and modification times of the input's files.
    content
        Hash of the input's bytes; see `storage.identity.compute_content_id`.
    header
        Hash of a WFDB or BrainVision header, which `content` leaves out.
    settings
        Hash of the package version, the models and the options.
    read
        The options with which the input was read.
    own_model
        Whether a user's model was given.
    waves
        Whether `--waves` was given.
    crop_s
        The `--start` and `--stop` values, if either was given.
    """

    id: str
    files: str
    content: str
    header: NotRequired[str]
    settings: str
    read: ReadOptions
    own_model: bool
    waves: NotRequired[bool]
    crop_s: NotRequired[list[float | None]]
