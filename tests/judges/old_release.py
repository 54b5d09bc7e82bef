"""Run by an old Python: tries a folder of cases on whichever runtime is on its path.

Case N is N.tflite, and N.npz with the stored inputs and then the outputs of today's runtime.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

FINDINGS = ["right", "wrong", "refused"]
# Releases round differently, and differ in how they quantize the inputs of dynamic layers.
MOST_RELATIVE_ERROR = 0.05


def is_near(found: np.ndarray, wanted: np.ndarray) -> bool:
    exact = wanted.astype(np.float64)
    slack = MOST_RELATIVE_ERROR * np.ptp(exact)
    return found.shape == wanted.shape and bool(np.all(np.abs(found - exact) <= slack))


def is_right(module: ModuleType, model: Path) -> bool:
    """With the default delegate, where the release has one, and without."""
    arrays = list(np.load(model.with_suffix(".npz")).values())
    kernels = module.OpResolverType
    for resolver in (kernels.AUTO, kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
        runtime = module.Interpreter(str(model), experimental_op_resolver_type=resolver)
        runtime.allocate_tensors()
        inputs = runtime.get_input_details()
        for at, port in enumerate(inputs):
            runtime.set_tensor(port["index"], arrays[at])
        runtime.invoke()
        for at, port in enumerate(runtime.get_output_details(), len(inputs)):
            if not is_near(runtime.get_tensor(port["index"]), arrays[at]):
                return False
    return True


def finding_on(module: ModuleType, model: Path) -> str:
    """In a process of its own, since old kernels abort on what they do not know."""
    child = os.fork()
    if child == 0:
        try:
            os._exit(FINDINGS.index("right" if is_right(module, model) else "wrong"))
        finally:
            os._exit(FINDINGS.index("refused"))
    status = os.waitpid(child, 0)[1]
    return FINDINGS[os.WEXITSTATUS(status)] if os.WIFEXITED(status) else "refused"


if __name__ == "__main__":
    package, folder = sys.argv[1:]
    interpreter = importlib.import_module(f"{package}.interpreter")
    models = sorted(Path(folder).glob("*.tflite"), key=lambda path: int(path.stem))
    print(json.dumps([finding_on(interpreter, model) for model in models]))
