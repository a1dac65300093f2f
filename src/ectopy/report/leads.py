"""Select the leads to display, and read them without baseline wander."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import EctopyError
from ectopy.core.recording import Recording
from ectopy.pipeline.analysis import Analysis
from ectopy.report.paper import MM_PER_MV

PREFERRED_LEADS = ("II", "MLII", "V1", "V5")
MAX_LEAD_COUNT = 3
# Relative to the most usable lead: equally good from the first, not displayed under the second.
GOOD_USABLE_RATIO, MIN_USABLE_RATIO = 0.9, 0.1
BASELINE_WINDOW_S = 2.0
BASELINE_FS = 50  # the baseline is estimated from the signal decimated to about this rate
MAX_BEAT_WINDOW_COUNT = 24
BEAT_WINDOW_S = np.linspace(-0.35, 0.55, 120)
UNCALIBRATED_HEIGHT_MM = 14.0


@dataclass(frozen=True)
class LeadView:
    """The displayed leads of a recording.

    Attributes
    ----------
    recording
        The signal.
    leads
        Column indices, the best lead first.
    factors
        (leads,) gain of each lead: 1 where the recording is calibrated.
    """

    recording: Recording
    leads: tuple[int, ...]
    factors: Floats

    @classmethod
    def from_analysis(cls, analysis: Analysis, leads: Sequence[int] | None = None) -> Self:
        """Display the columns `leads`, by default the three most usable ones."""
        recording, metadata = analysis.recording, analysis.metadata
        if recording is None:
            raise EctopyError("a loaded analysis has no signal. Analyse the recording again.")
        leads = tuple(rank_leads(analysis)[:MAX_LEAD_COUNT] if leads is None else leads)
        view = cls(recording, leads, np.ones(len(leads)))
        if recording.calibrated:
            return view
        # One gain for the whole report: fitted strip by strip, a pause's noise would resemble VF.
        times_s = analysis.beats.time_s
        if not len(times_s):
            times_s = np.array([metadata.start_s, metadata.end_s])
        sampled_s = times_s[np.linspace(0, len(times_s) - 1, 9).astype(int)]
        windows = (np.nan_to_num(view.read_window(time_s - 1, 2)) for time_s in sampled_s)
        amplitude = np.median([np.ptp(window, axis=0) for window in windows], axis=0)
        factors = UNCALIBRATED_HEIGHT_MM / MM_PER_MV / np.where(amplitude, amplitude, 1)
        return cls(recording, leads, factors)

    def keep_first_lead(self) -> Self:
        return replace(self, leads=self.leads[:1], factors=self.factors[:1])

    @property
    def names(self) -> list[str]:
        return [self.recording.leads[lead] for lead in self.leads]

    def read_beat_windows(self, samples: Ints) -> Floats:
        """Read up to 24 evenly spaced beats of `samples`, less each one's median.

        Returns
        -------
        ndarray
            (beats, 120, leads), at the times `BEAT_WINDOW_S` from each QRS.
        """
        recording, count = self.recording, min(len(samples), MAX_BEAT_WINDOW_COUNT)
        offsets = np.rint(BEAT_WINDOW_S * recording.fs).astype(int)
        windows = np.empty((count, len(offsets), len(self.leads)))
        for row, window in enumerate(windows):
            sample = samples[int((row + 0.5) * len(samples) / count)]
            index = (sample + offsets).clip(0, recording.n_samples - 1)
            window[:] = recording.read(index[0], index[-1] + 1)[index - index[0]][:, self.leads]
            window -= np.median(np.nan_to_num(window), axis=0)
        return np.asarray(windows * self.factors)

    def read_window(self, start_s: float, duration_s: float) -> Floats:
        """Return (time, leads) without baseline wander; NaN beyond the recording's ends."""
        fs = self.recording.fs
        margin = round(BASELINE_WINDOW_S / 2 * fs)
        start = round(start_s * fs) - margin
        signal = np.full((round(duration_s * fs) + 2 * margin, len(self.leads)), np.nan, order="F")
        samples = self.recording.read(start, start + len(signal))[:, self.leads]
        signal[max(-start, 0) :][: len(samples)] = np.where(np.isfinite(samples), samples, np.nan)
        remove_baseline(signal, fs)
        return np.asarray(signal[margin:-margin] * self.factors)


def rank_leads(analysis: Analysis) -> list[int]:
    """Return the column indices of the usable leads, the best rhythm lead first."""
    usable, names = analysis.metadata.lead_usable_share, analysis.metadata.leads
    preference = {name: rank for rank, name in enumerate(PREFERRED_LEADS)}
    good = GOOD_USABLE_RATIO * max(usable)
    return sorted(
        (
            lead
            for lead, fraction in enumerate(usable)
            if fraction >= MIN_USABLE_RATIO * max(usable)
        ),
        key=lambda lead: (-min(usable[lead], good), preference.get(names[lead], math.inf)),
    )


def remove_baseline(signal: Floats, fs: float) -> None:
    """Subtract a running median from (time, leads) in place. Unlike a filter, it does not ring."""
    step = int(fs // BASELINE_FS)
    half_width = round(BASELINE_WINDOW_S / 2 * fs / step)
    is_known = np.isfinite(signal)
    # Leads with the same gaps share one median computation.
    is_uniform = (is_known == is_known[:, :1]).all()
    for leads in [signal.T] if is_uniform else signal.T[:, None]:
        known = np.flatnonzero(np.isfinite(leads[0]))[::step]
        if not len(known):
            continue
        knots = np.arange(0, len(known), half_width // 2)
        mirrored = np.arange(-half_width, len(known) + half_width) % (2 * len(known))
        padded = leads[:, known[np.minimum(mirrored, 2 * len(known) - 1 - mirrored)]]
        windows = sliding_window_view(padded, 2 * half_width + 1, axis=1)[:, knots]
        index = np.arange(len(signal), dtype=float)
        for lead, baseline in zip(leads, np.sort(windows)[..., half_width], strict=True):
            lead -= np.interp(index, known[knots], baseline)
