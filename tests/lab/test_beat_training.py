import shutil

import numpy as np
import pytest
import torch

from ectopy import EctopyError
from ectopy.beats.features import build_network_inputs
from ectopy.datasets.databases import list_records
from ectopy.datasets.reference import load_reference
from ectopy.evaluation.holter import find_training_records
from ectopy.evaluation.protocols import evaluate_model
from ectopy.lab import recipes
from ectopy.lab.beats.examples import ExampleSource, build_labeled_page
from ectopy.lab.beats.network import BeatNetwork
from ectopy.lab.beats.onnx_weights import load_onnx_weights
from ectopy.lab.beats.pool import BlockPool, create_executor
from ectopy.lab.corpus.holters import load_holter
from ectopy.lab.loop import convert_to_tensors
from ectopy.models import BUNDLED_DIRECTORY, load_bundled_model, load_run

pytestmark = pytest.mark.usefixtures("use_toy_data")
CPU = torch.device("cpu")


def test_splits_follow_the_patient_number():
    assert list_records("cpsc2021", "test") == ("cpsc2021/Training_set_I/data_3_1",)
    assert [name[-2:] for name in list_records("cinc2017", "test")] == ["03", "08", "13", "18"]
    assert len(list_records("cinc2017", "training")) == 5
    assert list_records("qtdb", "test") == ()


def test_onnx_weights_reproduce_the_shipped_model():
    network, model = BeatNetwork(), load_bundled_model("beats")
    load_onnx_weights(model.weights, network)
    inputs = build_network_inputs(build_labeled_page(load_holter("mitdb/101"), True)[0])
    actual = network(**convert_to_tensors(inputs, CPU)).detach().numpy()
    assert actual[..., :-1] == pytest.approx(model(**inputs)[0][..., :-1], abs=1e-2)
    with pytest.raises(EctopyError, match="another network"):
        load_onnx_weights(load_bundled_model("mlp").weights, network)


def test_resumed_pool_holds_the_same_shards():
    sources = {"toy": ExampleSource([load_holter("mitdb/101")], uses_detector=False)}
    with create_executor(sources, 1) as executor:
        whole, resumed = (BlockPool(executor, "toy", 0, 1, CPU, draw_count=n) for n in (0, 1))
        for pool in (whole, whole, resumed):
            pool.draw_batch(np.random.default_rng(0))
    assert len(whole.shards) == len(resumed.shards)
    assert torch.equal(whole.shards[-1][0]["beats"], resumed.shards[-1][0]["beats"])


def test_renamed_copy_of_a_test_record_cannot_be_scored(toy_data, tmp_path):
    (data := tmp_path / "own").mkdir()
    shutil.copy(toy_data / "mitdb/100.dat", data)
    for suffix in ("hea", "atr"):
        shutil.copy(toy_data / f"mitdb/100.{suffix}", data / f"patient.{suffix}")
    options = {"epochs": 1, "steps": 1, "data": data, "start": BUNDLED_DIRECTORY}
    recipes.train_model("beats", "fold-1", tmp_path / "run", **options)
    references = [load_reference(f"mitdb/{number}") for number in (100, 103)]
    assert find_training_records(load_run(tmp_path / "run"), references) == ["mitdb/100"]
    with pytest.raises(EctopyError, match="was trained on mitdb/100"):
        evaluate_model(str(tmp_path / "run"), "ds2")
