"""Measurements on the zoo's files, which are too large to pass as bytes."""

import time
from pathlib import Path

import numpy as np

from judges import litert, micro

TIMED_RUNS = 21


def speed_ratio(first: str, second: str, samples: str) -> float:
    """How many times as fast the second model runs on XNNPACK, the two taken in turn."""
    data = np.load(samples)
    runs = []
    for path in (first, second):
        runner = litert.load(path).get_signature_runner()
        ports = runner.get_input_details().items()
        runs.append((runner, {name: litert.to_stored(data[name][:1], p) for name, p in ports}))
    seconds = np.zeros((TIMED_RUNS, len(runs)))
    for turn in seconds:
        for index, (runner, inputs) in enumerate(runs):
            start = time.process_time()
            runner(**inputs)
            turn[index] = time.process_time() - start
    return float(np.median(seconds[:, 0] / seconds[:, 1]))


def micro_agreement(path: str, samples: str, count: int) -> dict[str, tuple[int, int, float]]:
    """By LiteRT's kernels: the samples with TFLite Micro's answer, with its output, and the SNR."""
    data = np.load(samples)
    (name,) = set(data) - {"labels"}
    images = [[image[None]] for image in data[name][:count]]
    found = np.array(micro.run(Path(path).read_bytes(), images)).reshape(count, -1)
    figures = {}
    for kernels in litert.KERNELS:
        wanted = np.array(litert.run(path, images, kernels)).reshape(count, -1)
        noise = max(float(np.square(found - wanted).sum()), 1e-12)
        figures[kernels] = (
            int((found.argmax(1) == wanted.argmax(1)).sum()),
            int((found == wanted).all(1).sum()),
            float(10 * np.log10(np.square(wanted).sum() / noise)),
        )
    return figures
