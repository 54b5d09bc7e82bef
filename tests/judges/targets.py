"""Asks the real runtimes and delegates what they make of a model."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from judges import litert, micro
from judges.micro_probe import succeeds


def undelegated(model: bytes | str) -> list[int]:
    """The indices of the main subgraph's ops that XNNPACK leaves to the builtin kernels."""
    runtime = litert.load(model)
    runtime.allocate_tensors()
    # The delegate's nodes come last and so win: an op that one replaced is never reached.
    writer = {int(tensor): op for op in runtime._get_ops_details() for tensor in op["outputs"]}
    reached, pending = {}, [port["index"] for port in runtime.get_output_details()]
    while pending:
        op = writer.get(int(pending.pop()))
        if op and op["index"] not in reached:
            reached[op["index"]] = op["op_name"]
            pending.extend(op["inputs"])
    return sorted(index for index, name in reached.items() if name != "DELEGATE")


def micro_gives(model: bytes, sample: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    """Whether TFLite Micro runs the model, to within two codes or 2% of `expected`.

    LiteRT's int16 RSQRT reads a table that is off by over 1%, where TFLite Micro's is exact.
    """

    def compare() -> None:
        [outputs] = micro.run(model, [sample], len(expected), real=False)
        for found, wanted in zip(outputs, expected, strict=True):
            exact = wanted.astype(np.float64)
            slack = 2 if wanted.dtype in (np.int8, np.uint8, np.int16) else 0
            slack = max(slack, 0.02 * np.nanmax(np.abs(exact), initial=0))
            np.testing.assert_allclose(found.reshape(wanted.shape), exact, rtol=0, atol=slack)

    return succeeds(compare, cpu_seconds=2)


def write_cases(cases: list[dict[str, Any]], folder: str) -> None:
    """Saves each {model, sample} for old_release.py, with what today's runtime gives."""
    for number, case in enumerate(cases):
        runtime = litert.load(case["model"], "builtin")
        litert.invoke(runtime, case["sample"])
        inputs = map(litert.to_stored, case["sample"], runtime.get_input_details())
        outputs = [runtime.get_tensor(port["index"]) for port in runtime.get_output_details()]
        Path(folder, f"{number}.tflite").write_bytes(case["model"])
        np.savez(Path(folder, f"{number}.npz"), *inputs, *outputs)


def on_old_release(python: str, wheel: str, package: str, folder: str) -> list[str]:
    """For each case in `folder`, "right", "wrong" or "refused" from the runtime in `wheel`."""
    script = Path(__file__).with_name("old_release.py")
    environment = {"PYTHONPATH": wheel, "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([python, script, package, folder], env=environment))
