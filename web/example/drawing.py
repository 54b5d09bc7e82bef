"""Draws the example's pictures: one bright shape on a dark gradient."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SIDE = 32
# In alphabetical order, so that a folder's position is its class index.
CLASSES = ["circle", "cross", "ring", "square", "star", "triangle"]


def polygon_distance(radius: Floats, angle: Floats, corners: int) -> Floats:
    half = np.pi / corners
    return radius * np.cos(angle % (2 * half) - half) - np.cos(half)


def signed_distance(name: str, radius: Floats, angle: Floats) -> Floats:
    """Negative inside a shape of radius 1."""
    if name == "circle":
        return radius - 0.85
    if name == "ring":
        return np.abs(radius - 0.75) - 0.2
    if name == "square":
        return polygon_distance(radius, angle, 4)
    if name == "triangle":
        return polygon_distance(radius, angle, 3)
    if name == "star":
        from_tip = np.abs((angle + np.pi / 5) % (2 * np.pi / 5) - np.pi / 5)
        return radius * np.sin(from_tip + 0.4) - 1.1 * np.sin(0.4)
    x, y = np.abs(radius * np.cos(angle)), np.abs(radius * np.sin(angle))
    return np.maximum(np.minimum(x, y) - 0.25, np.maximum(x, y) - 1)


def draw(name: str, random: np.random.Generator) -> NDArray[np.uint8]:
    y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    size = random.uniform(8, 13)
    dx, dy = (axis - SIDE / 2 - random.uniform(-3, 3) for axis in (x, y))
    angle = np.arctan2(dy, dx) + random.uniform(0, 2 * np.pi)
    distance = signed_distance(name, np.hypot(dx, dy) / size, angle) * size
    cover = np.clip(0.5 - distance, 0, 1)[..., None]

    top, bottom = random.uniform(0, 0.4, (2, 3))
    background = top + (bottom - top) * (y / SIDE)[..., None]
    ink = random.permutation([1, random.uniform(0.5, 1), random.uniform(0.2, 0.8)])
    return np.rint(255 * (background + (ink - background) * cover)).astype(np.uint8)


def draw_set(count: int, seed: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    random = np.random.default_rng(seed)
    labels = np.arange(count) % len(CLASSES)
    return np.stack([draw(CLASSES[label], random) for label in labels]), labels
