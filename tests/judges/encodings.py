"""Compares how two quantized forms of one model encode each operand."""

from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from judges import litert

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPE_NAMES = {code: name for name, code in vars(schema.TensorType).items() if name.isupper()}
CONVERSIONS = {"QUANTIZE", "DEQUANTIZE"}


@dataclass
class Encoding:
    type: str
    scales: np.ndarray
    zero_points: np.ndarray
    stored: bytes
    unread: bool


class Graph:
    def __init__(self, model, subgraph):
        self.model = model
        self.subgraph = subgraph
        self.read = {index for op in subgraph.operators for index in op.inputs}
        self.widened = {
            op.outputs[0]: op.inputs[0]
            for op in subgraph.operators
            if self.name_of(op) == "DEQUANTIZE" and self.stored(op.inputs[0])
        }

    def name_of(self, op):
        code = self.model.operatorCodes[op.opcodeIndex]
        return OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]

    def stored(self, index):
        data = self.model.buffers[self.subgraph.tensors[index].buffer].data
        return b"" if data is None else bytes(data)

    def encoding(self, index):
        """A weight-only constant is seen through its DEQUANTIZE."""
        index = self.widened.get(index, index)
        tensor = self.subgraph.tensors[index]
        scales = zero_points = ()
        if quantization := tensor.quantization:
            if quantization.details:
                scales = np.frombuffer(self.stored(quantization.details.scales), np.float16)
            elif quantization.scale is not None:
                scales, zero_points = quantization.scale, quantization.zeroPoint
        return Encoding(
            TYPE_NAMES[tensor.type],
            np.array(scales, np.float32),
            np.array(zero_points, np.int64),
            self.stored(index),
            index not in self.read,
        )

    def unfused_activations(self):
        """Bitpress writes the activation of a FULLY_CONNECTED in blocks as an op of its own."""
        quantizations = [tensor.quantization for tensor in self.subgraph.tensors]
        products = {
            op.outputs[0]
            for op in self.subgraph.operators
            if self.name_of(op) == "FULLY_CONNECTED"
            and getattr(quantizations[op.inputs[1]], "details", None)
        }
        return [
            op
            for op in self.subgraph.operators
            if self.name_of(op).startswith("RELU") and op.inputs[0] in products
        ]

    def is_guard(self, op):
        """Bitpress adds an op to keep the operand of a root or a quotient in its domain."""
        name = self.subgraph.tensors[op.outputs[0]].name
        return self.name_of(op) in ("MAXIMUM", "MINIMUM") and b"_bounded" in name

    def operands(self):
        """By (position, op, role). Conversions are left out: only their effect is compared."""
        ops = [op for op in self.subgraph.operators if self.name_of(op) not in CONVERSIONS]
        unfused = self.unfused_activations()
        ops = [op for op in ops if op not in unfused and not self.is_guard(op)]
        sides = [(-1, "INPUT", "output", self.subgraph.inputs)]
        for position, op in enumerate(ops):
            sides.append((position, self.name_of(op), "input", op.inputs))
            sides.append((position, self.name_of(op), "output", op.outputs))
        sides.append((-1, "OUTPUT", "input", self.subgraph.outputs))
        return {
            (position, name, f"{side} {slot}"): self.encoding(index)
            for position, name, side, indices in sides
            for slot, index in enumerate(indices)
            if index >= 0
        }


def operands_of(file):
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(file))
    return {
        (number, *key): encoding
        for number, subgraph in enumerate(model.subgraphs)
        for key, encoding in Graph(model, subgraph).operands().items()
    }


def difference(ours, theirs):
    if ours.type != theirs.type:
        return "type", ours.type, theirs.type
    if ours.scales.shape != theirs.scales.shape:
        return "granularity", ours.scales.size, theirs.scales.size
    # Two float32 roundings, as in a bias scale, which is a product.
    apart = np.flatnonzero(~np.isclose(ours.scales, theirs.scales, rtol=2.4e-7, atol=0))
    if apart.size:
        return "scale", ours.scales[apart[0]], theirs.scales[apart[0]]
    if not np.array_equal(ours.zero_points, theirs.zero_points):
        return "zero point", ours.zero_points[0], theirs.zero_points[0]
    if ours.stored != theirs.stored:
        return "bytes", ours.stored[:16].hex(), theirs.stored[:16].hex()
    return None


def compare(ours, theirs, original):
    """Counts the quantized operands that agree, and lists the operands that do not."""
    our_operands, their_operands = operands_of(ours), operands_of(theirs)
    original_operands = operands_of(original)
    result = {"constants": 0, "activations": 0, "differences": []}
    for key in sorted(our_operands.keys() | their_operands.keys()):
        mine, peers = our_operands.get(key), their_operands.get(key)
        found = difference(mine, peers) if mine and peers else ("presence", bool(mine), bool(peers))
        if found:
            source = original_operands.get(key) or mine or peers
            fields = ("subgraph", "position", "op", "role", "what", "ours", "theirs")
            result["differences"].append(
                dict(zip(fields, (*key, *found), strict=True))
                | {
                    "type": (mine or peers).type,
                    "constant": bool(source.stored),
                    "original": source.type,
                    "unread": source.unread,
                }
            )
        elif mine.scales.size or mine.type == "FLOAT16":
            result["constants" if mine.stored else "activations"] += 1
    return result


def output_parameters(model, signature, name):
    """The scale and zero point of a signature's output, as the official runtime reads them."""
    runtime = litert.load(model)
    return runtime.get_signature_runner(signature).get_output_details()[name]["quantization"]
