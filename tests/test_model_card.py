"""Cards of earlier releases are migrated when they are read."""

import json

from ectopy.models import load_bundled_model
from ectopy.models.card import read_card


def test_beats_card_without_task_keeps_its_fusion_offset(tmp_path):
    card = dict(load_bundled_model("beats").card)
    del card["task"], card["calibration"]
    (tmp_path / "beats.json").write_text(json.dumps(card))
    migrated = read_card(tmp_path / "beats.json")
    assert migrated["task"] == "beats"
    assert migrated["calibration"] == {"scale": 1, "offset": [0, 0, 0, -0.8, 0, 0, 0]}
