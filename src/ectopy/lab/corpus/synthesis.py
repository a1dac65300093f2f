"""Resynthesize one patient's real P, QRS and T waves into a synthetic rhythm."""

from dataclasses import replace

import numpy as np

from ectopy.lab.corpus.atria import Atria
from ectopy.lab.corpus.noise import draw_recorded_noise
from ectopy.lab.corpus.rhythms import Origin
from ectopy.lab.corpus.scenarios import draw_rhythm
from ectopy.lab.corpus.strip import FS, N, Strip
from ectopy.lab.corpus.templates import HALF_WIDTH, LABELS, WaveTemplates
from ectopy.lab.corpus.ventricles import add_bundle_branch_block, synthesize_qrst_waves

_BLOCKED = (Origin.BLOCKED_SINUS, Origin.BLOCKED_ATRIAL)


def synthesize_strip(
    name: str, waves: WaveTemplates, count: int, rng: np.random.Generator
) -> Strip:
    """Return a strip of `count` impulses in a random rhythm."""
    if Origin.BUNDLE not in waves.wide and rng.random() < 0.4:
        blocked = add_bundle_branch_block(waves.qrst, rng)
        waves = replace(waves, wide=waves.wide | {Origin.BUNDLE: blocked})
    rhythm = draw_rhythm(count, waves.wide, rng)
    origin = np.array(rhythm.origin)
    conducted = ~np.isin(origin, _BLOCKED)
    beats = synthesize_qrst_waves(waves, rhythm, rng) * conducted[:, None, None]
    atria = Atria.draw_foci(waves, rng)
    beats += atria.synthesize_p_waves(rhythm, rng)

    positions = np.round(np.cumsum(rhythm.rr_s) * FS).astype(int) + HALF_WIDTH
    signal = np.zeros((beats.shape[1], positions[-1] + HALF_WIDTH + 1), np.float32)
    for position, beat in zip(positions.tolist(), beats, strict=True):
        signal[:, position - HALF_WIDTH : position + HALF_WIDTH + 1] += beat
    for lead, level in zip(signal, waves.noise, strict=True):
        lead += level * rng.uniform(0.4, 1.1) * draw_recorded_noise("ma", len(lead), rng)
    if rhythm.dissociated_pp_s:
        pp_s = rhythm.dissociated_pp_s
        signal += atria.synthesize_dissociated_p_waves(pp_s, signal.shape[1], rng)
    af = np.isin(origin, (Origin.AF, Origin.ABERRANT_AF, Origin.FLUTTER))
    if af.any():
        # AF continues through ventricular and paced beats.
        is_supraventricular = ~np.isin(
            origin, (Origin.VENTRICULAR, Origin.PACED, Origin.PACED_FUSION)
        )
        af = np.interp(positions, positions[is_supraventricular], af[is_supraventricular]) > 0.5
        signal += atria.synthesize_af_waves(rhythm, positions, af, signal.shape[1], rng)
    label = np.array([LABELS.get(each, N) for each in rhythm.origin])
    return Strip(
        name, signal, positions[conducted] / FS, label[conducted], af[conducted].astype(int)
    )
