"""The truth about a result, for the benchmark of the verdict: its loss on the official runtime.

Each function gives how many times its limit the worst of a task's figures is. The limits are those
of docs/validation.md.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from judges import litert

PROBABILITY_STEP = 1 / 256


def noise_ratio(expected: np.ndarray, found: np.ndarray, least_db: float) -> float:
    return np.square(expected - found).sum() / np.square(expected).sum() * 10 ** (least_db / 10)


def score_ratio(expected: np.ndarray, found: np.ndarray) -> float:
    p, q = expected + PROBABILITY_STEP, np.maximum(found, 0) + PROBABILITY_STEP
    divergence = (p * np.log(p / q) - p + q).sum(-1).mean()
    return max(divergence / 0.05, noise_ratio(expected, found, 10))


def classes(expected: np.ndarray, found: np.ndarray) -> float:
    changed = np.mean(expected.argmax(-1) != found.argmax(-1))
    return max(changed / 0.1, score_ratio(expected, found))


def mask(expected: np.ndarray, found: np.ndarray) -> float:
    want, got = expected.argmax(-1), found.argmax(-1)
    overlaps = [
        ((want == c) & (got == c)).sum() / ((want == c) | (got == c)).sum()
        for c in np.flatnonzero(np.bincount(want.ravel()) >= 20)
    ]
    return max((1 - min(overlaps)) / 0.2, score_ratio(expected, found))


def members(expected: np.ndarray, found: np.ndarray) -> float:
    kept = [np.isin(want, got).mean() for want, got in zip(expected, found, strict=True)]
    return (1 - np.mean(kept)) / 0.1


def boxes(expected: np.ndarray, found: np.ndarray) -> float:
    from detections import box_agreement, decode, overlaps

    errors = []
    for want, got in zip(expected[:, 0], found[:, 0], strict=True):
        others, other_scores, _ = decode(got, 0.05)
        for box, score, _ in zip(*decode(want, 0.24), strict=True):
            if (matches := overlaps(box, others) > 0.5).any():
                errors.append(score - other_scores[matches].max())
    lost = 1 - box_agreement(expected[:, 0], found[:, 0]) / 100
    return max(lost, np.sqrt(np.mean(np.square(errors or [0])))) / 0.1


def embedding(expected: np.ndarray, found: np.ndarray) -> float:
    want, got = (values.reshape(len(values), -1) for values in (expected, found))
    cosines = (want * got).sum(1) / np.linalg.norm(want, axis=1) / np.linalg.norm(got, axis=1)
    columns = np.sort(np.square(want - got).mean(0) / want.var(0))[::-1]
    column = columns[len(columns) // 20] * 10 ** (12 / 10)
    return max((1 - cosines.mean()) / 0.01, column, noise_ratio(want, got, 18))


TASKS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "classes": classes,
    "mask": mask,
    "set": members,
    "detections": boxes,
    "embedding": embedding,
}


def write_pool(source: str, target: str, views: int) -> int:
    """Saves evaluation data as one array, of at most 1,000 samples.

    A small set grows by further views of each picture or spectrogram: shifted, and with an odd
    number mirrored.
    """
    data = np.load(source)
    samples = data["evaluation" if "evaluation" in data else next(iter(data))][:1000]
    moved = [samples]
    for view in range(1, views):
        shifted = np.roll(samples, (3 * view, 5 * view), (1, 2)[: samples.ndim - 2])
        moved.append(shifted[:, :, ::-1] if view % 2 and samples.shape[-1] == 3 else shifted)
    pool = np.concatenate(moved)
    np.save(target, pool if pool.dtype == np.int32 else pool.astype(np.float32))
    return len(pool)


def times_the_limit(model: str, result: bytes, pool: str, task: str, zoo: str) -> float:
    """Of the first output. `zoo` is the folder of the scorer of boxes."""
    if zoo not in sys.path:
        sys.path.append(zoo)
    (port,) = litert.load(model).get_input_details()
    samples = [[sample.reshape(port["shape"])] for sample in np.load(Path(pool))]
    expected, found = (
        np.stack([outputs[0] for outputs in litert.run(one, samples)]).astype(np.float64)
        for one in (model, result)
    )
    return float(TASKS[task](expected, found))
