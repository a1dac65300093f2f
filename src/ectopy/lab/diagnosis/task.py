"""The diagnosis network's augmentation, loss and validation, all on the training device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.core.arrays import Floats
from ectopy.core.standard_leads import FROM_INDEPENDENT, INDEPENDENT
from ectopy.evaluation.figures import compute_auc
from ectopy.lab.diagnosis.examples import Examples
from ectopy.lab.diagnosis.network import DiagnosisNetwork, pool_crops
from ectopy.lab.loop import Batch, enable_mixed_precision
from ectopy.resting.diagnosis.inputs import (
    BEAT_SAMPLES,
    BEAT_START,
    CROP_SAMPLES,
    DECIMATION,
    OUTPUTS,
    list_crop_starts,
)
from ectopy.resting.diagnosis.statements import CODES
from ectopy.resting.lead_reversal import REVERSALS, build_reversal_matrix

BATCH_SIZE = 128
REVERSAL_COLUMNS = slice(len(OUTPUTS) - len(REVERSALS), len(OUTPUTS))
AUXILIARY_WEIGHT, LOSS_SCALE = 0.2, 0.1
# An output's loss is weighted by (its prevalence / REFERENCE_PREVALENCE) ** -RARITY_EXPONENT.
REFERENCE_PREVALENCE, RARITY_EXPONENT = 0.02, 0.2

# Mixup adds a fraction u ** MIXUP_EXPONENT / 2 of another example, for u uniform in [0, 1).
MIXUP_EXPONENT = 3.0
LIMB_FRACTION, LEAD_I_FRACTION = 0.15, 0.17
ARM_REVERSAL_FRACTION, ANY_REVERSAL_FRACTION = 0.04, 0.09
LOG_GAIN_SD, CROSSTALK_SD, SHARPNESS_SD = 0.036, 0.009, 0.036
MAX_NOISE_MV, MEDIAN_BEAT_NOISE_RATIO = 0.018, 0.3
MAX_WANDER_RADIANS_PER_SAMPLE = 0.05


def compute_prior_logits(targets: Floats) -> Tensor:
    """Return the log-odds of each output among the known `targets`."""
    prevalence = ((targets == 1).sum(axis=0) + 1) / ((targets >= 0).sum(axis=0) + 2)
    prevalence[REVERSAL_COLUMNS] = REFERENCE_PREVALENCE
    return torch.from_numpy(prevalence).float().logit()


def compute_weighted_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return the cross-entropy of (records, outputs), with less weight on auxiliary outputs."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
    main, auxiliary = losses[:, : len(OUTPUTS)].sum(), losses[:, len(OUTPUTS) :].sum()
    return (main + AUXILIARY_WEIGHT * auxiliary) * LOSS_SCALE / len(logits)


def compute_statement_auc(scores: Floats, targets: Floats) -> float:
    """Return the mean AUC of (records, outputs) over the statements that have both labels."""
    areas = [compute_auc(targets[:, index] == 1, scores[:, index]) for index in range(len(CODES))]
    return float(np.nanmean(areas))


class DiagnosisTask:
    """The targets come from `build_targets`."""

    def __init__(
        self,
        training: Examples,
        targets: Floats,
        validation: Examples,
        validation_targets: Floats,
        device: torch.device,
    ) -> None:
        def move_to_device(*arrays: Floats) -> list[Tensor]:
            return [torch.from_numpy(array).to(device) for array in arrays]

        self.device, self.validation_targets = device, validation_targets
        self.strips, self.beats, self.rr_features, self.targets = move_to_device(
            training.strips, training.beats, training.rr_features, targets
        )
        self.validation = move_to_device(
            validation.strips, validation.beats, validation.rr_features
        )
        reversals = np.stack([np.eye(12, dtype="f4"), *map(build_reversal_matrix, REVERSALS)])
        self.reversals, self.from_independent = move_to_device(reversals, FROM_INDEPENDENT)
        prevalence = compute_prior_logits(targets).sigmoid().to(device)
        self.output_weights = (prevalence / REFERENCE_PREVALENCE).pow(-RARITY_EXPONENT)
        self.output_weights[len(OUTPUTS) :] = 1

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield record indices. `loss` augments them on the device, with the loop's seed."""
        while True:
            yield {"rows": rng.integers(len(self.strips), size=BATCH_SIZE)}

    def compute_loss(self, network: DiagnosisNetwork, batch: dict[str, Tensor]) -> Tensor:
        inputs, targets, weights = self._augment_batch(batch["rows"])
        with enable_mixed_precision(self.device):
            logits = network(*inputs)[:, 0]
        return compute_weighted_loss(logits, targets, weights * self.output_weights)

    def compute_validation_metrics(
        self, network: DiagnosisNetwork, device: torch.device
    ) -> dict[str, float]:
        parts, batches = [], (torch.split(tensor, BATCH_SIZE) for tensor in self.validation)
        for strips, beats, rr_features in zip(*batches, strict=True):
            starts = list_crop_starts(strips.shape[1])
            crops = torch.stack([strips[:, start : start + CROP_SAMPLES] for start in starts], 1)
            beat = beats[:, BEAT_START::DECIMATION][:, :BEAT_SAMPLES]
            mask = torch.ones(len(beat), 12, device=device)
            parts.append(pool_crops(network(crops.float(), beat.float(), rr_features, mask)))
        logits = torch.cat(parts).cpu().numpy()
        return {"validation_auc": compute_statement_auc(logits, self.validation_targets)}

    def _draw_uniform(self, *shape: int) -> Tensor:
        return torch.rand(BATCH_SIZE, *shape, device=self.device)

    def _draw_normal(self, *shape: int) -> Tensor:
        return torch.randn(BATCH_SIZE, *shape, device=self.device)

    def _augment_batch(self, rows: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """Return the network's inputs, the targets, and the weights, which are 0 where unknown."""
        fraction = self._draw_uniform(1).pow(MIXUP_EXPONENT) / 2

        def mix_examples(values: Tensor) -> Tensor:
            flat = values.flatten(1)
            return flat.lerp(flat.roll(1, dims=0), fraction).view_as(values)

        labels, mask = self.targets[rows], self._draw_mask()
        weights = mix_examples((labels >= 0).float())
        targets = (mix_examples(labels.clamp(min=0)) / weights.clamp(min=1e-6)).clamp(max=1)
        # An example with swapped electrodes trains only the reversal outputs.
        reversal = self._draw_reversal(has_lead_ii=mask[:, 1] > 0)
        weights = weights * (reversal == 0)[:, None]
        weights[:, REVERSAL_COLUMNS] = 1
        targets[:, REVERSAL_COLUMNS] = functional.one_hot(reversal, len(self.reversals))[:, 1:]
        signal = self._perturb_signal(mix_examples(self._draw_signal(rows)))
        crop, beat = torch.split(signal @ self.reversals[reversal], CROP_SAMPLES, dim=1)
        return [crop[:, None], beat, mix_examples(self.rr_features[rows]), mask], targets, weights

    def _draw_signal(self, rows: Tensor) -> Tensor:
        """Return a random crop followed by the slightly shifted median beat: (batch, time, 12)."""
        crop_start = (self._draw_uniform(1) * (self.strips.shape[1] - CROP_SAMPLES)).long()
        beat_start = (self._draw_uniform(1) * (2 * BEAT_START + 1)).long()
        offsets = torch.arange(CROP_SAMPLES, device=self.device)
        crop = self.strips[rows[:, None], crop_start + offsets]
        beat = self.beats[rows[:, None], beat_start + DECIMATION * offsets[:BEAT_SAMPLES]]
        return torch.cat([crop, beat], dim=1).float()

    def _draw_mask(self) -> Tensor:
        draw = self._draw_uniform(1)
        lead_count = torch.where(draw < LIMB_FRACTION, 6, 12)
        lead_count = torch.where(draw > 1 - LEAD_I_FRACTION, 1, lead_count)
        return (torch.arange(12, device=self.device) < lead_count).float()

    def _draw_reversal(self, has_lead_ii: Tensor) -> Tensor:
        """Return indices into `self.reversals`: 0 for none and 1 for swapped arms."""
        draw = self._draw_uniform()
        other = torch.randint_like(draw, 2, len(self.reversals), dtype=torch.long)
        other = other * (draw < ANY_REVERSAL_FRACTION) * has_lead_ii
        return torch.where(draw < ARM_REVERSAL_FRACTION, 1, other)

    def _perturb_signal(self, signal: Tensor) -> Tensor:
        """Vary gain, electrode positions, bandwidth, noise and baseline of (batch, time, 12)."""
        length, count = signal.shape[1], len(INDEPENDENT)
        gain = (LOG_GAIN_SD * (self._draw_normal(1, 1) + self._draw_normal(1, count))).exp()
        leads = signal[..., INDEPENDENT] * gain
        leads = leads + leads @ (CROSSTALK_SD * self._draw_normal(count, count))
        curvature = leads.roll(1, dims=1) + leads.roll(-1, dims=1) - 2 * leads
        leads = leads + SHARPNESS_SD * self._draw_normal(1, 1) * curvature
        level_mv = MAX_NOISE_MV * self._draw_uniform(1, 1).pow(3)
        noise = level_mv * self._draw_normal(length, count)
        noise[:, -BEAT_SAMPLES:] *= MEDIAN_BEAT_NOISE_RATIO
        frequency = MAX_WANDER_RADIANS_PER_SAMPLE * self._draw_uniform(1, count)
        phase = torch.arange(length, device=self.device)[:, None] * frequency
        phase = phase + 2 * torch.pi * self._draw_uniform(1, count)
        wander = 2 * level_mv * self._draw_normal(1, count) * phase.sin()
        return (leads + noise + wander) @ self.from_independent
