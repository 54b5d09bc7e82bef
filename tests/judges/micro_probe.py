"""Asks TFLite Micro about models that may crash it, each time in a forked process."""

import os
import signal

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from judges.micro import AMPLE_ARENA_BYTES, invoke, load

ARENA_ALIGNMENT = 16
# A loop whose counter was overwritten never ends.
HANG_SECONDS = 60


def succeeds(work, cpu_seconds=HANG_SECONDS):
    child = os.fork()
    if child == 0:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def run_once(model, arena_bytes):
    interpreter = load(model, arena_bytes)
    for index in range(schema.Model.GetRootAs(model).Subgraphs(0).InputsLength()):
        port = interpreter.get_input_details(index)
        interpreter.set_input(np.ones(port["shape"], port["dtype"]), index)
    invoke(interpreter)


def runs(model, arena_bytes=AMPLE_ARENA_BYTES):
    """Whether the model loads and one inference on ones succeeds."""
    return succeeds(lambda: run_once(model, arena_bytes))


def arena_need(model, guess):
    """The smallest arena in which the model loads, by bisection."""

    def fits(units):
        return succeeds(lambda: load(model, units * ARENA_ALIGNMENT))

    too_small, enough = 0, guess // ARENA_ALIGNMENT + 1
    while not fits(enough):
        too_small, enough = enough, enough * 2
        if enough * ARENA_ALIGNMENT > AMPLE_ARENA_BYTES:
            raise RuntimeError("The model loads in no arena")
    while enough - too_small > 1:
        middle = (too_small + enough) // 2
        too_small, enough = (too_small, middle) if fits(middle) else (middle, enough)
    return enough * ARENA_ALIGNMENT
