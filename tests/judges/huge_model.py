"""Checks on models too large to run in float, and on the browser that quantizes them."""

from pathlib import Path

import numpy as np

from judges import litert


def chain_snr_db(model, quantized, layers, width):
    """LiteRT's output for the quantized form of a `dense_model`, against NumPy's for the float."""
    values = np.random.default_rng(1).standard_normal((1, width), np.float32)
    [[actual]] = litert.run(quantized, [[values]])
    offset = Path(model).stat().st_size - layers * width * width * 4
    for weight in np.memmap(model, np.float32, "r", offset, (layers, width, width)):
        values = values @ weight.T
    return 10 * np.log10(np.sum(values**2) / np.sum((values - actual) ** 2))


def megabytes_of(processes):
    """Their proportional set sizes, so that shared pages count once. Linux only."""
    kilobytes = 0
    for process in processes:
        rollup = Path(f"/proc/{process}/smaps_rollup")
        lines = rollup.read_text().splitlines() if rollup.exists() else []
        kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return kilobytes * 1024 / 1e6
