"""Average a fine-tuned beat classifier with the weights that it started from.

python benchmarks/average_weights.py START RUN OUTPUT

Fine-tuning alone misses more AF with coarse waves. The average recovers that, and keeps most of the
gain on aberrant beats.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch

from ectopy.lab.beats.network import BeatNetwork
from ectopy.lab.beats.onnx_weights import load_onnx_weights
from ectopy.lab.run import Run, write_json
from ectopy.models.card import read_card

RUN_WEIGHT = 0.8


def main(start: Path, run: Path, output: Path) -> None:
    network, tuned = BeatNetwork(), BeatNetwork()
    load_onnx_weights(start / "beats.onnx", network)
    load_onnx_weights(run / "beats.onnx", tuned)
    with torch.no_grad():
        for parameter, target in zip(network.parameters(), tuned.parameters(), strict=True):
            parameter.lerp_(target, RUN_WEIGHT)
    card = read_card(run / "beats.json")
    example = {
        name: np.ones([size if isinstance(size, int) else 2 for size in shape], np.float32)
        for name, shape in card["inputs"].items()
    }
    model = Run("beats", "all", output).export_model(
        network, example, card["inputs"], card["outputs"], {}
    )
    averaging = (
        f"{RUN_WEIGHT:g} of this command's weights, and the rest of the weights "
        f"{read_card(start / 'beats.json')['version']}, by benchmarks/average_weights.py"
    )
    write_json(output / "beats.json", {**card, "version": model.version, "averaging": averaging})
    shutil.copy(run / "metrics.json", output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
