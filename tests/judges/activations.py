"""Whole models on the official runtime, for comparing tensor by tensor."""

import numpy as np

from judges.litert import invoke, load


def random_input(port, generator):
    """Integers that are not quantized may be indices, so they are 0 or 1."""
    kind = np.dtype(port["dtype"])
    if kind.kind == "f":
        return generator.uniform(0.05, 1, port["shape"]).astype(kind)
    if kind.kind in "iu" and port["quantization"][0]:
        limits = np.iinfo(kind)
        return generator.integers(limits.min, limits.max, port["shape"], kind, endpoint=True)
    if kind.kind not in "iub":
        raise TypeError(f"No random values of type {kind}")
    return generator.integers(0, 2, port["shape"]).astype(kind)


def run_on_random(model, kernels):
    """Seeded inputs and their stored outputs, or the reason why the model does not run."""
    try:
        runtime = load(model, kernels)
        generator = np.random.default_rng(1)
        sample = [random_input(port, generator) for port in runtime.get_input_details()]
        invoke(runtime, sample)
    except (RuntimeError, TypeError, ValueError) as error:
        return {"refusal": str(error)}
    outputs = [np.asarray(runtime.get_tensor(p["index"])) for p in runtime.get_output_details()]
    return {"sample": sample, "outputs": outputs}
