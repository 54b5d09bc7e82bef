"""How long AI Edge Quantizer takes to calibrate."""

import time

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer
from flatbuffers import Builder

from judges import litert

opened = {}


def with_signature(model):
    """The peer calibrates only through a signature."""
    tree = schema.ModelT.InitFromPackedBuf(model, 0)
    if tree.signatureDefs:
        return model

    def ports(tensors):
        return [schema.TensorMapT(f"port_{index}", int(index)) for index in tensors]

    main = tree.subgraphs[0]
    tree.signatureDefs = [schema.SignatureDefT(ports(main.inputs), ports(main.outputs), "main")]
    builder = Builder(len(model))
    builder.Finish(tree.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def open_model(model, samples):
    """`samples` is the path of an .npy file for the model's one input."""
    model = with_signature(model)
    ((key, signature),) = litert.load(model).get_signature_list().items()
    opened.update(
        peer=quantizer.Quantizer(model, "static_wi8_ai8"),
        key=key,
        samples=[{signature["inputs"][0]: values[None]} for values in np.load(samples)[:8]],
    )


def calibration_ms(count):
    """What one more sample adds to a whole call, on one thread."""

    def seconds(length):
        samples = [opened["samples"][i % len(opened["samples"])] for i in range(length)]
        start = time.perf_counter()
        opened["peer"].calibrate({opened["key"]: samples}, num_threads=1)
        return time.perf_counter() - start

    return (seconds(count + 2) - seconds(2)) / count * 1000
