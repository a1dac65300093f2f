"""The result of analysing one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from ectopy.core.arrays import Floats
from ectopy.core.beats import Beats
from ectopy.core.dataframes import DataFrame, FrameLibrary
from ectopy.core.event_table import EventTable
from ectopy.core.metadata import Metadata
from ectopy.core.recording import Recording
from ectopy.core.resting_summary import RestingResult
from ectopy.core.summary import StripClass, Summary
from ectopy.core.waves import IntervalTable, Waves
from ectopy.findings.episodes import EventIndex
from ectopy.findings.hrv import compute_hrv_table
from ectopy.findings.nn_intervals import NnSeries
from ectopy.resting.anomaly import Anomaly

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    """The results for one recording.

    Attributes
    ----------
    beats, events, summary
        The content of beats.csv, events.csv and summary.json.
    metadata
        The inputs of `summary` other than the beats and events.
    af_probability
        (beats,) probability that each beat lies in atrial fibrillation or flutter.
    waves
        The content of waves.csv. None for a recording of over an hour, unless it was requested.
    intervals
        The content of intervals.csv, with the median beats. None in a version 1 result.
    strip_class
        The strip model's class for up to 2 minutes, before it is reconciled with the events.
    anomaly
        The score and map of a resting 12-lead; None for any other recording.
    resting
        The diagnosis model's output and the electrode check; None unless it is a resting ECG.
    recording
        The signal. None in a loaded analysis.
    stored_report
        The report.html of a loaded analysis.
    """

    beats: Beats
    events: EventTable = field(repr=False)
    summary: Summary = field(repr=False)
    metadata: Metadata = field(repr=False)
    af_probability: Floats = field(repr=False)
    waves: Waves | None = field(default=None, repr=False)
    intervals: IntervalTable | None = field(default=None, repr=False)
    strip_class: StripClass | None = field(default=None, repr=False)
    anomaly: Anomaly | None = field(default=None, repr=False)
    resting: RestingResult | None = field(default=None, repr=False)
    recording: Recording | None = None
    stored_report: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "events", EventTable(self.events))

    def replace_metadata(self, **changes: Any) -> Self:
        """Return a copy with `changes` to metadata on which no total depends, such as `source`."""
        metadata = replace(self.metadata, **changes)
        old_keys = self.metadata.to_summary()
        totals = {key: value for key, value in self.summary.items() if key not in old_keys}
        summary: Any = {**metadata.to_summary(), **totals}
        return replace(self, metadata=metadata, summary=summary)

    def compute_hrv(
        self,
        window_s: float | None = None,
        *,
        spans_s: ArrayLike | None = None,
        library: FrameLibrary | None = None,
    ) -> DataFrame:
        """Compute heart rate variability by window, by span, or for the whole recording.

        Parameters
        ----------
        window_s
            Length of consecutive windows, in seconds. The last one ends with the recording.
        spans_s
            (spans, 2) start and stop times in seconds.
        library
            "pandas" or "polars"; by default pandas if it is installed.

        Returns
        -------
        DataFrame
            One row per window or span. docs/findings.md defines the columns.
        """
        range_s = self.metadata.start_s, self.metadata.end_s
        series = NnSeries.from_beats(self.beats, EventIndex.from_events(self.events), range_s)
        return compute_hrv_table(series, window_s=window_s, spans_s=spans_s, library=library)

    # The report layer depends on this class, so the display methods import it when called.

    def plot_strip(
        self,
        start_s: float | None = None,
        stop_s: float | None = None,
        *,
        leads: Sequence[str] | None = None,
    ) -> "Figure":
        """Plot the signal without baseline wander, with its beat labels and events.

        Parameters
        ----------
        start_s, stop_s
            The range in seconds, of at most 10 minutes. By default 10 s from the start.
        leads
            Lead names; by default the three most usable leads.

        Returns
        -------
        matplotlib.figure.Figure
            One axes per lead, with time in seconds and amplitude in mV.
        """
        from ectopy.report.plots import plot_strip

        return plot_strip(self, start_s, stop_s, leads)

    def plot_trend(self) -> "Figure":
        """Plot the heart rate of the whole recording above a timeline of its events."""
        from ectopy.report.plots import plot_trend

        return plot_trend(self)

    def _repr_html_(self) -> str:
        from ectopy.report.document import render_overview

        return render_overview(self)
