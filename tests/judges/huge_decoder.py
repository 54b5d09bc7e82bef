"""Gives a decoder's graph random weights on disk, however large, a slice at a time."""

import math
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SLICE_VALUES = 2**22
ALIGNMENT = 4096


def write(graph, weights, path):
    """`weights` gives the "shape", "mean" and "deviation" of `graph`'s buffers 1, 2 and so on."""
    model = schema.ModelT.InitFromPackedBuf(graph, 0)
    offset = start = ALIGNMENT * (1 + 2 * len(graph) // ALIGNMENT)
    for index, weight in enumerate(weights, 1):
        size = 4 * math.prod(weight["shape"])
        model.buffers[index] = schema.BufferT(offset=offset, size=size)
        offset += size
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    random = np.random.default_rng(0)
    with Path(path).open("wb") as file:
        file.write(builder.Output().ljust(start, b"\0"))
        for weight in weights:
            count = math.prod(weight["shape"])
            for done in range(0, count, SLICE_VALUES):
                uniform = random.random(min(SLICE_VALUES, count - done), np.float32)
                file.write((uniform - 0.5) * (12**0.5 * weight["deviation"]) + weight["mean"])
