"""Store an exported model's weights in half precision, which halves its file."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ectopy.lab.run import write_json
from ectopy.models import Model, compute_version

MIN_CONVERTED_VALUES = 4096


def convert_to_half_precision(model: Model) -> Model:
    """Rewrite `model`'s large matrices and its card's version, and return the new model.

    The graph casts them back, which onnxruntime does once at load, so it still computes in float32.
    """
    proto = onnx.load(model.weights)
    for initializer in proto.graph.initializer:
        array, name = numpy_helper.to_array(initializer), initializer.name
        if array.dtype == np.float32 and array.ndim > 1 and array.size >= MIN_CONVERTED_VALUES:
            initializer.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [initializer.name], [name], to=TensorProto.FLOAT)
            proto.graph.node.insert(0, cast)
    onnx.save(proto, model.weights)
    card = {**model.card, "version": compute_version(model.weights)}
    write_json(model.weights.with_suffix(".json"), card)
    return Model(model.weights)
