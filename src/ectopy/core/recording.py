"""The recording type: named ECG leads in mV at one sampling rate, read in slices."""

import math
import operator
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, time
from importlib import import_module
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import EctopyError, sanitize_text
from ectopy.core.sample_sources import (
    ArraySource,
    SampleSource,
    ShiftedSource,
    select_probe_spans,
)
from ectopy.core.units import (
    COUNTS,
    MILLIVOLTS_PER_UNIT,
    describe_inferred_unit,
    infer_unit,
    parse_unit_argument,
)

MIN_FS, MAX_FS = 50.0, 20_000.0
MAX_LEADS = 32
MAX_DAYS = 45


class DeviceMeasurements(TypedDict, total=False):
    """The recording device's own results. A key is absent where the file has no value.

    `qtc_ms` uses the device's correction formula. `classification` is a watch's rhythm label, in
    the language of its export.
    """

    heart_rate_bpm: float
    pr_ms: float
    qrs_ms: float
    qt_ms: float
    qtc_ms: float
    p_axis_deg: float
    qrs_axis_deg: float
    t_axis_deg: float
    classification: str


@dataclass(frozen=True, init=False, eq=False)
class Recording:
    """An ECG.

    Parameters
    ----------
    samples
        Shape (time,) or (time, leads). NaN or a mask marks a missing sample, so an index is
        proportional to time. A data frame is interpreted as by `ectopy.read`, unless `leads`
        names all its columns.
    fs
        Sampling rate in Hz. There is no default.
    leads
        One name per lead.
    unit
        The unit of an array: V, mV, uV or counts. The default is mV, unless no ECG can have that
        amplitude; then the unit is inferred, or the recording is uncalibrated, with an assumption.
    calibrated
        False if the scale in volts is unknown, as for ADC counts.
    name
        The recording's name in reports and annotation files.
    start
        Clock time of the first sample, with its date if known.
    assumptions
        One sentence for each inference or repair made by a reader.
    device_measurements
        The recording device's own measurements and classification.
    present_spans
        Sample spans, shape (n, 2), outside which every sample is NaN. By default the whole length.

    Attributes
    ----------
    offset_samples
        The index of the first sample in the uncropped recording; 0 unless made by `crop_time`.
    """

    fs: float
    leads: tuple[str, ...]
    calibrated: bool
    name: str
    start: datetime | time | None
    assumptions: tuple[str, ...]
    device_measurements: DeviceMeasurements
    offset_samples: int
    _source: SampleSource
    _present_spans: Ints

    def __init__(
        self,
        samples: ArrayLike | SampleSource,
        fs: float,
        leads: Sequence[str] | None = None,
        *,
        unit: str | None = None,
        calibrated: bool = True,
        name: str = "recording",
        start: datetime | time | None = None,
        assumptions: Sequence[str] = (),
        device_measurements: DeviceMeasurements | None = None,
        present_spans: Ints | None = None,
    ) -> None:
        unit = unit if calibrated else COUNTS
        source = samples if isinstance(samples, SampleSource) else None
        leads = [leads] if isinstance(leads, str) else leads
        # Column inference belongs to the readers, a higher layer, so it is imported by name.
        if hasattr(samples, "columns") and len(leads or ()) != len(samples.columns):
            frame: Recording = import_module("ectopy.formats").read(samples, fs=fs, unit=unit)
            source, calibrated, present_spans = (
                frame._source,
                frame.calibrated,
                frame._present_spans,
            )
            leads, start = leads or frame.leads, start or frame.start
            assumptions = [*assumptions, *frame.assumptions]
        elif source is None:
            source, calibrated, unit_assumptions = _build_array_source(samples, fs, unit)
            assumptions = [*assumptions, *unit_assumptions]
        sample_count, lead_count = source.shape
        validate_size(sample_count, lead_count, fs)
        if leads is None:
            leads = [f"ECG{index + 1}" for index in range(lead_count)]
        if len(leads) != lead_count:
            raise EctopyError(
                f"leads has {len(leads)} names for {lead_count} leads. Give one name per lead."
            )
        if present_spans is None:
            present_spans = np.array([[0, sample_count]])
        self.__dict__.update(
            fs=float(fs),
            leads=tuple(sanitize_text(str(lead)) for lead in leads),
            calibrated=calibrated,
            name=sanitize_text(name),
            start=start,
            assumptions=tuple(map(sanitize_text, assumptions)),
            device_measurements=device_measurements or {},
            offset_samples=0,
            _source=source,
            _present_spans=present_spans,
        )

    @property
    def n_samples(self) -> int:
        return self._source.shape[0]

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.fs

    @property
    def offset_s(self) -> float:
        """The time of the first sample in the uncropped recording."""
        return self.offset_samples / self.fs

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        """Read a range of samples.

        Parameters
        ----------
        start, stop
            Integer sample indices, not seconds. They are clipped to the recording's length.

        Returns
        -------
        numpy.ndarray
            float32, shape (time, leads), in mV if `calibrated`, with NaN for missing samples.
        """
        try:
            first = max(operator.index(start), 0)
            last = self.n_samples if stop is None else min(operator.index(stop), self.n_samples)
        except TypeError:
            raise EctopyError(
                f"start and stop must be integer sample indices, got {start!r} and {stop!r}. "
                "For seconds, use recording.crop_time(start_s, stop_s).read()."
            ) from None
        if first >= last:
            return np.empty((0, len(self.leads)), np.float32)
        return self._source.read(first, last)

    def find_present_spans(self) -> Ints:
        """Return sorted, disjoint sample spans, shape (n, 2), outside which every sample is NaN.

        They come from the file's timestamps, so no sample is decoded. A span may contain NaN.
        """
        spans = self._present_spans.clip(0, self.n_samples)
        return np.asarray(spans[spans[:, 0] < spans[:, 1]])

    def crop_time(self, start_s: float | None = None, stop_s: float | None = None) -> "Recording":
        """Return a time range as a Recording, without decoding or copying samples.

        Parameters
        ----------
        start_s, stop_s
            Seconds from this recording's first sample. None selects its start or its end.
            `stop_s` is clipped to the end.

        Returns
        -------
        Recording
            Its `offset_s` makes an analysis report times of the uncropped recording. `start`
            remains the clock time of the uncropped recording's first sample.
        """
        start_s = 0.0 if start_s is None else start_s
        stop_s = math.inf if stop_s is None else stop_s
        first = last = 0
        if 0 <= start_s < self.duration_s and start_s < stop_s:
            first, last = round(start_s * self.fs), round(min(stop_s, self.duration_s) * self.fs)
        if first >= last:
            raise EctopyError(
                f"the range from {start_s:g} s to {stop_s:g} s holds no samples of a recording of "
                f"{self.duration_s:g} s. Give a start from 0 that is before the stop and the end."
            )
        return self._shift_samples(first, last - first)

    def restore_timeline(self) -> "Recording":
        """Return a crop on the uncropped time axis, with NaN before `offset_samples`."""
        if not self.offset_samples:
            return self
        return self._shift_samples(-self.offset_samples, self.offset_samples + self.n_samples)

    def _shift_samples(self, shift: int, sample_count: int) -> "Recording":
        shifted = copy(self)
        shifted.__dict__.update(
            offset_samples=self.offset_samples + shift,
            _source=ShiftedSource(self._source, shift, (sample_count, len(self.leads))),
            _present_spans=self.find_present_spans() - shift,
        )
        return shifted

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {self.duration_s:g} s, {self.fs:g} Hz, {self.leads}>"


def validate_size(sample_count: int, lead_count: int, fs: float) -> None:
    """Raise EctopyError if a recording is empty or exceeds a limit. Call it before allocating."""
    if not MIN_FS <= fs <= MAX_FS:
        raise EctopyError(
            f"the sampling rate is {fs:g} Hz, outside {MIN_FS:g} to {MAX_FS:g} Hz. "
            "Give the true rate in samples per second."
        )
    if not sample_count or not lead_count:
        raise EctopyError("there are no samples. Export the recording again.")
    if lead_count > MAX_LEADS:
        raise EctopyError(
            f"there are {lead_count} leads, over the limit of {MAX_LEADS}. "
            "Use one row per sample and one column per lead, or select some leads."
        )
    if (duration_days := sample_count / fs / 86_400) > MAX_DAYS:
        raise EctopyError(
            f"the duration is {duration_days:,.0f} days, over the limit of {MAX_DAYS}. "
            "Check the sampling rate and the timestamps, or split the recording."
        )


def _build_array_source(
    samples: object, fs: float, unit: str | None
) -> tuple[SampleSource, bool, list[str]]:
    """Return the source, whether it is calibrated, and the assumptions made about its unit."""
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise EctopyError(
            f"samples has dtype {array.dtype} and shape {array.shape}. "
            "Give numbers of shape (time,) or (time, leads)."
        )
    # The attribute avoids importing numpy.ma.
    if hasattr(samples, "filled"):
        array = np.where(np.ma.asarray(samples).mask, np.nan, array)
    source = ArraySource(array[:, None] if array.ndim == 1 else array)
    validate_size(source.shape[0], source.shape[1], fs)
    assumptions = []
    if unit is None:
        spans = select_probe_spans(np.array([[0, len(array)]]), fs)
        voltage_unit = infer_unit(np.concatenate([source.read(*span) for span in spans]), fs, "mV")
        if voltage_unit != "mV":
            assumptions.append(describe_inferred_unit(voltage_unit))
    else:
        voltage_unit = parse_unit_argument(unit)
    scale = MILLIVOLTS_PER_UNIT[voltage_unit or "mV"]
    return ArraySource(source.samples, scale), bool(voltage_unit), assumptions
