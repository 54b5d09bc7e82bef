"""Judges a model of many independent cases, each one op, against its float original.

The float model reads the very values that the result's ports let through. A result may then differ
from it by what moving each input by one step would change, and by a few steps of its output. Those
steps follow from the calibrated ranges and the type, never from the scales under test.
"""

import os
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from judges import litert, micro

Arrays = list[np.ndarray]
Case = dict[str, Any]

TRIALS = 6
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


def run_each(model: bytes, samples: list[Arrays], kernels: str, outputs: int) -> list[Arrays]:
    """The outputs for each sample, from a fresh state."""
    if kernels == "micro":
        return micro.run(model, samples, outputs)
    runtime = litert.load(model, kernels)
    runtime.allocate_tensors()
    ports = runtime.get_input_details()
    results = []
    for sample in samples:
        runtime.reset_all_variables()
        for port, values in zip(ports, sample, strict=True):
            runtime.set_tensor(port["index"], litert.to_stored(values, port))
        runtime.invoke()
        if not results:
            ends = runtime.get_output_details()
        results.append([litert.to_real(runtime.get_tensor(end["index"]), end) for end in ends])
    return results


def columns(rows: list[Arrays]) -> Arrays:
    return [np.stack(column).astype(np.float64) for column in zip(*rows, strict=True)]


def step_of(values: np.ndarray, levels: int) -> float:
    return 2 * float(np.abs(values).max()) / levels if levels else 0.0


class Expectation:
    """For each output, the least and the greatest value that a sound result can give."""

    def __init__(
        self, source: bytes, model: bytes, samples: list[Arrays], calibrated: int, levels: int
    ):
        ports = litert.load(model, "builtin").get_input_details()
        seen = [
            [litert.to_real(litert.to_stored(v, p), p) for v, p in zip(s, ports, strict=True)]
            for s in samples
        ]
        self.steps = [step_of(column[:calibrated], levels) for column in columns(samples)]
        self.port_steps = [port["quantization"][0] for port in ports]
        random = np.random.default_rng(0)

        def moved(values: np.ndarray, place: int, trial: int) -> np.ndarray:
            signs = [1, -1, (-1) ** place, -((-1) ** place)]
            sign = signs[trial] if trial < len(signs) else random.choice([-1, 1], values.shape)
            # No step takes a value across zero, where roots and quotients end.
            reach = np.minimum(
                INPUT_STEPS * self.steps[place], np.where(sign * values < 0, np.abs(values), np.inf)
            )
            return (values + sign * reach).astype(np.float32)

        batch = samples[:calibrated] + seen
        for trial in range(TRIALS if levels else 0):
            batch += [[moved(v, place, trial) for place, v in enumerate(s)] for s in seen]
        results = columns(run_each(source, batch, "builtin", 0))
        self.calibrated = [result[:calibrated] for result in results]
        self.trials = [r[calibrated:].reshape(-1, len(samples), *r.shape[1:]) for r in results]
        self.levels = levels

    def problem(self, case: Case, actual: Arrays) -> str | None:
        for place in case["inputs"]:
            if self.port_steps[place] > 2.01 * self.steps[place]:
                return f"input {place} has the scale {self.port_steps[place]:.3g}, for steps of {self.steps[place]:.3g}"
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
        return f"sample {at[0]} gives {actual[at]:.6g} for {expected[at]:.6g}, outside [{low[at]:.6g}, {high[at]:.6g}]"


def judge_cases(
    source: bytes,
    model: bytes,
    samples: list[Arrays],
    calibrated: int,
    levels: int,
    cases: list[Case],
    runtimes: list[str],
) -> dict[str, str | list[str | None]]:
    """For each runtime, why it cannot run the model, or else each case's problem, if any.

    The first `calibrated` samples are those of calibration. `levels` is the number of steps in an
    activation's range, and 0 where none is rounded.
    """
    with np.errstate(all="ignore"):
        expectation = Expectation(source, model, samples, calibrated, levels)

        def verdict(kernels: str) -> str | list[str | None]:
            actual = columns(run_each(model, samples, kernels, len(expectation.trials)))
            return [expectation.problem(case, actual) for case in cases]

        return {kernels: in_child(lambda k=kernels: verdict(k)) for kernels in runtimes}
