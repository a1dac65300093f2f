"""Delineate every beat."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.beats import Beats
from ectopy.core.recording import Recording
from ectopy.core.threads import create_thread_pool, map_lazily
from ectopy.core.waves import BOUNDARIES, QRS_ONSET, Waves
from ectopy.models import Model, load_bundled_model
from ectopy.waves.boundaries import combine_leads, match_waves
from ectopy.waves.leads import select_independent_leads
from ectopy.waves.segmentation import WAVE_FS, prepare_signal, segment_signal

BATCH_S, CONTEXT_S = 240, 2.0


def delineate_waves(
    recording: Recording,
    beats: Beats,
    model: Model | None = None,
    is_usable: Bools | None = None,
    thread_count: int = 1,
) -> Waves:
    """Find the boundaries of each beat's waves, over all usable leads.

    Parameters
    ----------
    beats
        Any of the recording's beats, in time order. Only the signal near them is read.
    model
        By default the bundled `waves`.
    is_usable
        (beats, leads): whether each beat is readable in each lead. By default all are.
    """
    delineator = model or load_bundled_model("waves")
    usable = np.ones((len(beats), len(recording.leads)), bool) if is_usable is None else is_usable
    batches = np.split(np.arange(len(beats)), np.flatnonzero(np.diff(beats.time_s // BATCH_S)) + 1)
    with create_thread_pool(min(thread_count, len(batches))) as pool:
        parts = map_lazily(
            pool,
            lambda rows: _delineate_batch(recording, beats.sample[rows], usable[rows], delineator),
            batches,
            thread_count,
        )
        return Waves(beats.sample, np.concatenate(list(parts)))


def remove_p_waves(waves: Waves, is_removed: Bools) -> Waves:
    """Return `waves` without the P waves of the beats of `is_removed`."""
    boundaries_s = waves.boundaries_s.copy()
    boundaries_s[is_removed, :QRS_ONSET] = np.nan
    return Waves(waves.sample, boundaries_s)


def _delineate_batch(recording: Recording, sample: Ints, is_usable: Bools, model: Model) -> Floats:
    if not len(sample):
        return np.empty((0, len(BOUNDARIES)))
    fs, leads = recording.fs, select_independent_leads(recording)
    first = max(int(sample[0] - CONTEXT_S * fs), 0)
    samples = recording.read(first, int(sample[-1] + CONTEXT_S * fs))[:, leads]
    is_usable = is_usable[:, leads] & np.isfinite(samples[sample - first])
    probabilities = segment_signal(prepare_signal(samples, fs), model)
    by_lead = match_waves(probabilities, (sample - first) * (WAVE_FS / fs)).transpose(1, 0, 2)
    by_lead[~is_usable] = np.nan
    return combine_leads(by_lead) + first / fs
