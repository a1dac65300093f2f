"""The exported graph: the weighted sum of the logits of the network and the feature models."""

import torch
from torch import Tensor, nn

from ectopy.lab.diagnosis.feature_models import Perceptron, fit_discriminant
from ectopy.lab.diagnosis.network import DiagnosisNetwork, pool_crops
from ectopy.lab.diagnosis.task import REVERSAL_COLUMNS
from ectopy.resting.diagnosis.inputs import OUTPUTS

# The weights of the network, the perceptron and the discriminant, chosen on the validation fold.
WAVEFORM_WEIGHTS = (0.65, 0.35, 0.65)
# The feature models see only the median beat and the RR intervals, and no swapped electrodes.
STRIP_WEIGHTS, REVERSAL_WEIGHTS = (0.8, 0.2, 0.2), (1.0, 0.0, 0.0)
STRIP_STATEMENTS = ("PVC", "PAC", "PRC(S)", "SR", "AFIB", "AFLT", "PACE", "BIGU", "TRIGU", "2AVB")


class Ensemble(nn.Module):
    """Gives one logit for each of `OUTPUTS`. The members lose their auxiliary outputs.

    The discriminants are fitted here, one for each lead set, to `table`, which is
    (3, records, features), and `targets`, which is (records, outputs) of 0 and 1.
    """

    def __init__(
        self, network: DiagnosisNetwork, perceptron: Perceptron, table: Tensor, targets: Tensor
    ) -> None:
        super().__init__()
        for member in (network, perceptron):
            member.output_weight = nn.Parameter(member.output_weight[: len(OUTPUTS)].clone())
            member.output_bias = nn.Parameter(member.output_bias[: len(OUTPUTS)].clone())
        self.network, self.perceptron = network, perceptron
        standardized = (table - perceptron.mean[:, None]) * perceptron.scale[:, None]
        fits = [fit_discriminant(features, targets[:, : len(OUTPUTS)]) for features in standardized]
        self.discriminant_weight, self.discriminant_bias = (
            nn.Buffer(torch.stack(tensors)) for tensors in zip(*fits, strict=True)
        )
        weights = torch.tensor(
            [STRIP_WEIGHTS if name in STRIP_STATEMENTS else WAVEFORM_WEIGHTS for name in OUTPUTS]
        )
        weights[REVERSAL_COLUMNS] = torch.tensor(REVERSAL_WEIGHTS)
        self.member_weights = nn.Buffer(weights)

    def forward(
        self, crops: Tensor, beat: Tensor, rr_features: Tensor, features: Tensor, mask: Tensor
    ) -> Tensor:
        # The index into `LEAD_COUNTS`, from whether II and V6 are present.
        lead_set = (2 - mask[:, 1] - mask[:, -1]).long()
        standardized = self.perceptron.standardize_features(features, lead_set)
        scores = (standardized[:, None] @ self.discriminant_weight[lead_set])[:, 0]
        members = [
            pool_crops(self.network(crops, beat, rr_features, mask)),
            self.perceptron(features, lead_set),
            scores + self.discriminant_bias[lead_set],
        ]
        return (torch.stack(members, dim=2) * self.member_weights).sum(dim=2)
