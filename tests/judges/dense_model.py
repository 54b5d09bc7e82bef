"""`python -m judges.dense_model PATH LAYERS WIDTH` writes a chain of square FULLY_CONNECTED ops."""

import sys
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def describe(layers, width, first_offset):
    weight_bytes = width * width * 4
    model = schema.ModelT(version=3, buffers=[schema.BufferT()])
    code = schema.BuiltinOperator.FULLY_CONNECTED
    model.operatorCodes = [schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code)]
    tensors = [schema.TensorT(name="input", shape=[1, width])]
    operators = []
    for layer in range(layers):
        offset = first_offset + layer * weight_bytes
        model.buffers.append(schema.BufferT(offset=offset, size=weight_bytes))
        tensors.append(
            schema.TensorT(name=f"weight{layer}", shape=[width, width], buffer=layer + 1)
        )
        tensors.append(schema.TensorT(name=f"dense{layer}", shape=[1, width]))
        operators.append(
            schema.OperatorT(
                inputs=[2 * layer, 2 * layer + 1, -1],
                outputs=[2 * layer + 2],
                builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
                builtinOptions=schema.FullyConnectedOptionsT(),
            )
        )
    model.subgraphs = [
        schema.SubGraphT(tensors=tensors, operators=operators, inputs=[0], outputs=[2 * layers])
    ]
    model.signatureDefs = [
        schema.SignatureDefT(
            signatureKey="main",
            inputs=[schema.TensorMapT(name="input", tensorIndex=0)],
            outputs=[schema.TensorMapT(name="output", tensorIndex=2 * layers)],
        )
    ]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return builder.Output()


def write(path, layers, width):
    first_offset = 4096 * (1 + layers)
    random = np.random.default_rng(0)
    with Path(path).open("wb") as file:
        file.write(describe(layers, width, first_offset).ljust(first_offset, b"\0"))
        for _ in range(layers):
            file.write(random.standard_normal((width, width), np.float32) * width**-0.5)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
