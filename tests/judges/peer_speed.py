"""How long AI Edge Quantizer takes to calibrate."""

import time
from pathlib import Path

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


def open_model(model: str, samples: str) -> int:
    """Takes the paths of a model and of an .npy or .npz file. Gives the number of samples there."""
    content = with_signature(Path(model).read_bytes())
    ((key, signature),) = litert.load(content).get_signature_list().items()
    loaded = np.load(samples)
    arrays = dict(loaded) if samples.endswith(".npz") else {signature["inputs"][0]: loaded}
    opened.update(
        peer=quantizer.Quantizer(content, "static_wi8_ai8"),
        key=key,
        samples=[{name: rows[i : i + 1].copy() for name, rows in arrays.items()} for i in range(8)],
    )
    return len(next(iter(arrays.values())))


def calibration_ms(count: int) -> float:
    """The CPU time of a whole call, on one thread."""
    samples = [opened["samples"][i % len(opened["samples"])] for i in range(count)]
    start = time.process_time()
    opened["peer"].calibrate({opened["key"]: samples}, num_threads=1)
    return (time.process_time() - start) * 1000


def sample_ms() -> float:
    """Roughly what a sample takes, for choosing how many to time."""
    return calibration_ms(8) / 8
