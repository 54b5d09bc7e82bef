"""What the official runtime makes of any model, for the corpus sweep."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from . import litert

OPS = schema.BuiltinOperator
WEIGHTED = {
    OPS.CONV_2D,
    OPS.DEPTHWISE_CONV_2D,
    OPS.TRANSPOSE_CONV,
    OPS.FULLY_CONNECTED,
    OPS.BATCH_MATMUL,
    OPS.EMBEDDING_LOOKUP,
}


def made_up(port, random):
    """Positive values, which SQRT and DIV can take, and indices that are in range."""
    if port["dtype"] == np.float32:
        return random.uniform(0.5, 1.5, port["shape"]).astype(np.float32)
    if port["dtype"] == np.bytes_:
        raise ValueError("It takes strings.")
    return np.zeros(port["shape"], port["dtype"])


def run_sample(runtime, sample):
    if "signature" not in sample:
        litert.invoke(runtime, sample["inputs"])
        return
    runner = runtime.get_signature_runner(sample["signature"])
    ports = runner.get_input_details()
    runner(**{name: litert.to_stored(v, ports[name]) for name, v in sample["inputs"].items()})


def made_up_samples(runtime):
    random = np.random.default_rng(0)
    signatures = runtime.get_signature_list()
    if len(signatures) < 2:
        return [{"inputs": [made_up(port, random) for port in runtime.get_input_details()]}]
    ports = {key: runtime.get_signature_runner(key).get_input_details() for key in signatures}
    return [
        {"signature": key, "inputs": {name: made_up(p, random) for name, p in inputs.items()}}
        for key, inputs in ports.items()
    ]


def float_ops(path):
    """For each op that reads float32: its code, and whether its input 1 is a float32 constant."""
    with open(path, "rb") as file:
        model = schema.ModelT.InitFromPackedBuf(file.read())
    for subgraph in model.subgraphs:
        for op in subgraph.operators or []:
            code = model.operatorCodes[op.opcodeIndex]
            inputs = [subgraph.tensors[index] for index in op.inputs if index >= 0]
            floats = [tensor.type == schema.TensorType.FLOAT32 for tensor in inputs]
            if any(floats):
                buffer = model.buffers[inputs[1].buffer] if floats[1:2] == [True] else None
                constant = buffer is not None and (buffer.data is not None or buffer.offset > 1)
                yield max(code.builtinCode, code.deprecatedBuiltinCode), constant


def survey(path):
    try:
        runtime = litert.load(path, "builtin")
        samples = made_up_samples(runtime)
        for sample in samples:
            run_sample(runtime, sample)
    except (ValueError, RuntimeError) as error:
        return {"error": str(error), "samples": []}
    ops = list(float_ops(path))
    return {
        "samples": samples,
        "hasFloatOps": any(code in WEIGHTED for code, _ in ops),
        "hasFloatWeights": any(code in WEIGHTED and constant for code, constant in ops),
    }


def run_everywhere(model, samples):
    for kernels in ("builtin", "xnnpack"):
        runtime = litert.load(model, kernels)
        for sample in samples:
            run_sample(runtime, sample)
