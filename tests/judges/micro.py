"""TFLite Micro, and its own compression tool."""

import numpy as np
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.compression import compress as compress_model
from tflite_micro.tensorflow.lite.micro.compression import spec

from judges.litert import to_real, to_stored

AMPLE_ARENA_BYTES = 256 << 20


def load(model, arena_bytes=AMPLE_ARENA_BYTES):
    return runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)


def as_port(details):
    parameters = details["quantization_parameters"]
    scales, zero_points = parameters["scales"], parameters["zero_points"]
    quantization = (float(scales[0]), int(zero_points[0])) if len(scales) else (0, 0)
    return {"dtype": details["dtype"], "quantization": quantization}


def invoke(interpreter):
    if interpreter.invoke() not in (0, None):
        raise RuntimeError("TFLite Micro failed to invoke the model")


def run(model, samples, outputs=1, real=True):
    """As litert.run, for the first `outputs` outputs, with the state reset for each sample."""
    interpreter = load(model)
    results = []
    for sample in samples:
        interpreter.reset()
        for index, values in enumerate(sample):
            port = as_port(interpreter.get_input_details(index))
            interpreter.set_input(to_stored(values, port), index)
        invoke(interpreter)
        stored = [np.array(interpreter.get_output(index)) for index in range(outputs)]
        ports = [as_port(interpreter.get_output_details(index)) for index in range(outputs)]
        results.append(list(map(to_real, stored, ports)) if real else stored)
    return results


def compress(model, spec_yaml):
    return compress_model(model, spec.parse_yaml(spec_yaml))
