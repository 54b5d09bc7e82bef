"""Judges a model of many independent cases, each one op, against its float original.

The float model reads the very values that the result's ports let through. A result may then differ
from it by what moving each input by one step would change, and by a few steps of its output. Those
steps follow from the calibrated ranges and the type, never from the scales under test.
"""

import os
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from judges import litert, micro

Arrays = list[np.ndarray]
Case = dict[str, Any]

MICRO_ARENA_BYTES = 16 << 20
OUTPUT_STEPS = 2.5
INPUT_STEPS = 1.5
FLOAT_ERROR = 2e-5


def in_child(work: Callable[[], Any]) -> Any:
    """What `work` returns, or a string if it raises or takes its process down."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            try:
                result = work()
            except (RuntimeError, ValueError) as error:
                result = " ".join(str(error).split())[:200]
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else "the runtime aborted"


def run_micro(model: bytes, inputs: Arrays, outputs: int) -> Arrays:
    device = micro.load(model, MICRO_ARENA_BYTES)
    stored = [
        litert.to_stored(column, micro.as_port(device.get_input_details(place)))
        for place, column in enumerate(inputs)
    ]
    rows = []
    for sample in zip(*stored, strict=True):
        device.reset()
        for place, values in enumerate(sample):
            device.set_input(np.asarray(values), place)
        micro.invoke(device)
        rows.append([np.array(device.get_output(place)) for place in range(outputs)])
    return real_columns(rows, [micro.as_port(device.get_output_details(i)) for i in range(outputs)])


def run_litert(model: bytes, inputs: Arrays, kernels: str) -> Arrays:
    runtime = litert.load(model, kernels)
    runtime.allocate_tensors()
    ports, ends = runtime.get_input_details(), runtime.get_output_details()
    rows = []
    for sample in zip(*map(litert.to_stored, inputs, ports), strict=True):
        runtime.reset_all_variables()
        for port, values in zip(ports, sample, strict=True):
            runtime.set_tensor(port["index"], values)
        runtime.invoke()
        rows.append([runtime.get_tensor(end["index"]) for end in ends])
    return real_columns(rows, ends)


def real_columns(rows: list[Arrays], ports: list[dict[str, Any]]) -> Arrays:
    columns = map(np.stack, zip(*rows, strict=True))
    return [real.astype(np.float64) for real in map(litert.to_real, columns, ports)]


def step_of(values: np.ndarray, levels: int) -> float:
    return 2 * float(np.abs(values).max()) / levels if levels else 0.0


class Expectation:
    """For each output, the least and the greatest value that a sound result can give."""

    def __init__(
        self,
        source: bytes,
        model: bytes,
        inputs: Arrays,
        calibrated: int,
        levels: int,
        input_levels: int,
    ):
        ports = litert.load(model, "builtin").get_input_details()
        self.steps = [step_of(column[:calibrated], levels) for column in inputs]
        self.inputs: Arrays = []
        self.port_steps = [port["quantization"][0] for port in ports]
        random = np.random.default_rng(0)

        def trials(place: int) -> np.ndarray:
            seen = litert.to_real(litert.to_stored(inputs[place], ports[place]), ports[place])
            mixed = random.choice([-1, 1], seen.shape)
            # Whole steps can cancel in a sum.
            uneven = mixed * np.sqrt(np.linspace(0.5, 1, seen[0].size)).reshape(seen.shape[1:])
            signs = [1, -1, (-1) ** place, -((-1) ** place), mixed, -mixed, uneven, -uneven]
            self.inputs.append(seen)
            step = step_of(inputs[place][:calibrated], input_levels)
            parts = [inputs[place][:calibrated], seen]
            for sign in signs if levels else []:
                # No step takes a value across zero, where roots and quotients end.
                room = np.where(sign * seen < 0, np.abs(seen), np.inf)
                parts.append(seen + sign * np.minimum(INPUT_STEPS * step, room))
            return np.concatenate(parts).astype(np.float32)

        results = run_litert(source, [trials(place) for place in range(len(inputs))], "builtin")
        self.calibrated = [result[:calibrated] for result in results]
        self.trials = [r[calibrated:].reshape(-1, len(inputs[0]), *r.shape[1:]) for r in results]
        self.levels = levels

    def problem(self, case: Case, actual: Arrays) -> str | None:
        for place in case["inputs"]:
            scale, step = self.port_steps[place], self.steps[place]
            if scale > 2.01 * step:
                return f"input {place} has the scale {scale:.3g}, for steps of {step:.3g}"
        return next(
            filter(None, (self.output_problem(case, i, actual[i]) for i in case["outputs"])), None
        )

    def output_problem(self, case: Case, place: int, actual: np.ndarray) -> str | None:
        trials, calibrated = self.trials[place], self.calibrated[place]
        expected = trials[0]
        if actual.shape != expected.shape:
            return f"the shape is {actual.shape[1:]}, not {expected.shape[1:]}"
        defined = np.isfinite(expected)
        low, high = np.fmin.reduce(trials), np.fmax.reduce(trials)
        if case["testsEquality"] and len(case["inputs"]) == 2:
            left, right = case["inputs"]
            distance = np.abs(self.inputs[left] - self.inputs[right])
            defined &= distance > INPUT_STEPS * (self.steps[left] + self.steps[right])
        if not case["isDiscrete"]:
            size = float(np.abs(calibrated).max())
            # An output that calibration saw only at 0 has the range [-1, 1].
            step = max(
                step_of(calibrated if size > 1e-9 else np.ones(1), self.levels), case["leastStep"]
            )
            spread = np.where(defined & np.isfinite(high - low), high - low, 0)
            reach = (
                spread.reshape(len(spread), -1).max(1) if case["mixes"] else np.zeros(len(spread))
            )
            largest = np.where(defined, np.abs(expected), 0).reshape(len(spread), -1).max(1)
            slack = (
                OUTPUT_STEPS * step
                + reach
                + (FLOAT_ERROR + case["relativeError"]) * np.maximum(size, largest)
            )
            slack = slack.reshape(-1, *[1] * (expected.ndim - 1))
            # Beyond the calibrated range a result may saturate, anywhere from that range's end on.
            low, high = (
                np.minimum(low, calibrated.max()) - slack,
                np.maximum(high, calibrated.min()) + slack,
            )
        wrong = defined & ~((actual >= low) & (actual <= high))
        if not wrong.any():
            return None
        at = tuple(np.argwhere(wrong)[0])
        bounds = f"[{low[at]:.6g}, {high[at]:.6g}]"
        return f"sample {at[0]} gives {actual[at]:.6g} for {expected[at]:.6g}, outside {bounds}"


def judge_cases(
    source: bytes,
    model: bytes,
    inputs: Arrays,
    calibrated: int,
    levels: int,
    input_levels: int,
    cases: list[Case],
    runtimes: list[str],
) -> dict[str, str | list[str | None]]:
    """For each runtime, why it cannot run the model, or else each case's problem, if any.

    Each input has its samples along a first axis, and the first `calibrated` are those of
    calibration. `levels` is the number of steps in an
    activation's range, and 0 where none is rounded. The kernel tells
    `input_levels` of them apart.
    """
    with np.errstate(all="ignore"):
        expectation = Expectation(source, model, inputs, calibrated, levels, input_levels)

        def verdict(kernels: str) -> str | list[str | None]:
            if kernels == "micro":
                actual = run_micro(model, inputs, len(expectation.trials))
            else:
                actual = run_litert(model, inputs, kernels)
            return [expectation.problem(case, actual) for case in cases]

        verdicts = {kernels: in_child(partial(verdict, kernels)) for kernels in runtimes}
    # The reference kernels are registered for fewer ops and versions, and say so.
    if str(verdicts.get("reference")).startswith("Didn't find op"):
        del verdicts["reference"]
    return verdicts
