"""Writes the trained network as a float32 .tflite."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from drawing import CLASSES, SIDE
from network import KERNEL, Convolution, Network
from numpy.typing import NDArray


def to_bfloat16_precision(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Every visitor downloads the file, and so it compresses to half."""
    return ((values.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


class Graph:
    def __init__(self) -> None:
        self.tensors: list[schema.TensorT] = []
        self.operators: list[schema.OperatorT] = []
        self.buffers = [schema.BufferT()]
        self.codes: list[int] = []

    def tensor(self, name: str, shape: list[int]) -> int:
        self.tensors.append(schema.TensorT(name=name, shape=shape, hasRank=True))
        return len(self.tensors) - 1

    def constant(self, name: str, values: NDArray) -> int:
        if values.dtype == np.float32:
            values = to_bfloat16_precision(values)
        index = self.tensor(name, list(values.shape))
        self.tensors[index].type = getattr(schema.TensorType, values.dtype.name.upper())
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def op(self, kind: str, inputs: list[int], name: str, shape: list[int], options: object) -> int:
        code = getattr(schema.BuiltinOperator, kind)
        if code not in self.codes:
            self.codes.append(code)
        output = self.tensor(name, shape)
        self.operators.append(
            schema.OperatorT(
                opcodeIndex=self.codes.index(code),
                inputs=inputs,
                outputs=[output],
                builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__[:-1]),
                builtinOptions=options,
            )
        )
        return output

    def convolution(self, source: int, name: str, layer: Convolution) -> int:
        weights, bias = layer.dense.weights.value, layer.dense.bias.value
        side = self.tensors[source].shape[1] // layer.stride
        inputs = [
            source,
            self.constant(f"{name}/weights", weights.reshape(len(bias), KERNEL, KERNEL, -1)),
            self.constant(f"{name}/bias", bias),
        ]
        options = schema.Conv2DOptionsT(
            strideW=layer.stride,
            strideH=layer.stride,
            fusedActivationFunction=schema.ActivationFunctionType.RELU,
        )
        return self.op("CONV_2D", inputs, name, [1, side, side, len(bias)], options)

    def serialize(self, source: int, output: int) -> bytes:
        def ports(index: int) -> list[schema.TensorMapT]:
            return [schema.TensorMapT(name=self.tensors[index].name, tensorIndex=index)]

        subgraph = schema.SubGraphT(
            name="main",
            tensors=self.tensors,
            operators=self.operators,
            inputs=[source],
            outputs=[output],
        )
        signature = schema.SignatureDefT(
            signatureKey="serving_default", inputs=ports(source), outputs=ports(output)
        )
        model = schema.ModelT(
            version=3,
            description=f"Tells apart: {', '.join(CLASSES)}",
            operatorCodes=[
                schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code)
                for code in self.codes
            ],
            subgraphs=[subgraph],
            buffers=self.buffers,
            signatureDefs=[signature],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def to_tflite(network: Network) -> bytes:
    graph = Graph()
    image = trunk = graph.tensor("image", [1, SIDE, SIDE, 3])
    for number, layer in enumerate(network.stem, 1):
        trunk = graph.convolution(trunk, f"stem/conv{number}", layer)
    branch = trunk
    for number, layer in enumerate(network.branch, 1):
        branch = graph.convolution(branch, f"block/conv{number}", layer)

    shape = graph.tensors[trunk].shape
    total = graph.op("ADD", [trunk, branch], "block/sum", shape, schema.AddOptionsT())
    axes = graph.constant("pool/axes", np.array([1, 2], np.int32))
    pooled = graph.op("MEAN", [total, axes], "pool", [1, shape[3]], schema.ReducerOptionsT())
    inputs = [
        pooled,
        graph.constant("logits/weights", network.classifier.weights.value),
        graph.constant("logits/bias", network.classifier.bias.value),
    ]
    shape = [1, len(CLASSES)]
    logits = graph.op("FULLY_CONNECTED", inputs, "logits", shape, schema.FullyConnectedOptionsT())
    scores = graph.op("SOFTMAX", [logits], "scores", shape, schema.SoftmaxOptionsT(beta=1.0))
    return graph.serialize(image, scores)
