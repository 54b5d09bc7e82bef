"""The official runtime."""

import math
import time

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNELS = {
    "xnnpack": OpResolverType.AUTO,
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}


def load(model, kernels="xnnpack", keep_tensors=False):
    """`model` is a path or the file's bytes."""
    source = {"model_path": model} if isinstance(model, str) else {"model_content": model}
    return Interpreter(
        **source,
        experimental_op_resolver_type=KERNELS[kernels],
        experimental_preserve_all_tensors=keep_tensors,
        num_threads=1,
    )


def to_stored(values, port):
    scale, zero_point = port["quantization"]
    if values.dtype != np.float32 or not scale or port["dtype"] == np.float32:
        return values
    limits = np.iinfo(port["dtype"])
    codes = np.rint(values / np.float32(scale)) + zero_point
    return np.clip(codes, limits.min, limits.max).astype(port["dtype"])


def to_real(values, port):
    scale, zero_point = port["quantization"]
    if not scale or values.dtype.kind == "f":
        return values
    return (values.astype(np.float32) - zero_point) * np.float32(scale)


def invoke(runtime, sample):
    ports = list(zip(runtime.get_input_details(), sample, strict=True))
    for port, values in ports:
        if tuple(port["shape"]) != values.shape:
            runtime.resize_tensor_input(port["index"], values.shape)
    runtime.allocate_tensors()
    for port, values in ports:
        runtime.set_tensor(port["index"], to_stored(values, port))
    runtime.invoke()


def run(model, samples, kernels="xnnpack", real=True):
    """For each sample, a list of arrays in input order, the outputs in order. State carries on.

    Float arrays are quantized for quantized inputs; with `real`, outputs are dequantized.
    """
    runtime = load(model, kernels)
    results = []
    for sample in samples:
        invoke(runtime, sample)
        outputs = [(runtime.get_tensor(p["index"]), p) for p in runtime.get_output_details()]
        results.append([to_real(values, port) if real else values for values, port in outputs])
    return results


def run_signature(model, signature, inputs, kernels="xnnpack", real=True):
    """One inference, with inputs and outputs by their names in the signature."""
    runtime = load(model, kernels)
    runner = runtime.get_signature_runner(signature)
    ports = runner.get_input_details()
    outputs = runner(**{name: to_stored(values, ports[name]) for name, values in inputs.items()})
    ports = runner.get_output_details()
    return {name: to_real(v, ports[name]) if real else v for name, v in outputs.items()}


def tensors(model, sample, indices, kernels="builtin"):
    """The stored values of the main subgraph's tensors at `indices`, after one inference."""
    runtime = load(model, kernels, keep_tensors=True)
    invoke(runtime, sample)
    return [runtime.get_tensor(index) for index in indices]


def fastest_ms(models: list[bytes], rounds: int = 15) -> list[float]:
    """The shortest inference of each model on one thread, with the models taken in turn."""
    runtimes = [load(model) for model in models]
    shortest = [math.inf] * len(models)
    for runtime in runtimes:
        runtime.allocate_tensors()
        for port in runtime.get_input_details():
            runtime.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    for _ in range(rounds):
        for index, runtime in enumerate(runtimes):
            for _ in range(3):
                start = time.perf_counter()
                runtime.invoke()
                shortest[index] = min(shortest[index], 1e3 * (time.perf_counter() - start))
    return shortest
