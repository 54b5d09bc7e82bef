"""A small residual classifier and its training, in NumPy alone."""

from dataclasses import dataclass, field

import numpy as np
from drawing import CLASSES, Floats
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

KERNEL = 3
BATCH = 32
PEAK_RATE = 6e-3


@dataclass
class Parameter:
    value: Floats
    mean: Floats | float = 0.0
    variance: Floats | float = 0.0

    def adam_step(self, gradient: Floats, rate: float) -> None:
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.variance = 0.99 * self.variance + 0.01 * gradient**2
        self.value -= rate * self.mean / (np.sqrt(self.variance) + 1e-8)


@dataclass
class Dense:
    weights: Parameter
    bias: Parameter
    rows: Floats = field(init=False)

    @staticmethod
    def seeded(inputs: int, outputs: int, random: np.random.Generator) -> "Dense":
        weights = random.normal(0, np.sqrt(2 / inputs), (outputs, inputs)).astype(np.float32)
        return Dense(Parameter(weights), Parameter(np.zeros(outputs, np.float32)))

    def forward(self, rows: Floats) -> Floats:
        self.rows = rows
        return rows @ self.weights.value.T + self.bias.value

    def backward(self, gradient: Floats, rate: float) -> Floats:
        upstream = gradient @ self.weights.value
        self.weights.adam_step(gradient.T @ self.rows, rate)
        self.bias.adam_step(gradient.sum(0), rate)
        return upstream


class Convolution:
    """3 x 3 with SAME padding and ReLU, as a dense layer over patches."""

    def __init__(self, inputs: int, outputs: int, stride: int, random: np.random.Generator):
        self.dense = Dense.seeded(KERNEL * KERNEL * inputs, outputs, random)
        self.stride = stride
        self.before = 1 if stride == 1 else 0

    def forward(self, images: Floats) -> Floats:
        padding = (self.before, 1)
        self.padded = np.pad(images, [(0, 0), padding, padding, (0, 0)])
        windows = sliding_window_view(self.padded, (KERNEL, KERNEL), (1, 2))
        patches = windows[:, :: self.stride, :: self.stride].transpose(0, 1, 2, 4, 5, 3)
        rows = self.dense.forward(patches.reshape(-1, KERNEL * KERNEL * images.shape[3]))
        self.output = np.maximum(rows, 0).reshape(*patches.shape[:3], -1)
        return self.output

    def backward(self, gradient: Floats, rate: float) -> Floats:
        count, side, _, channels = gradient.shape
        rows = (gradient * (self.output > 0)).reshape(-1, channels)
        patches = self.dense.backward(rows, rate).reshape(count, side, side, KERNEL, KERNEL, -1)
        upstream = np.zeros_like(self.padded)
        span, step = side * self.stride, self.stride
        for y, x in np.ndindex(KERNEL, KERNEL):
            upstream[:, y : y + span : step, x : x + span : step] += patches[:, :, :, y, x]
        return upstream[:, self.before : -1, self.before : -1]


class Network:
    def __init__(self, random: np.random.Generator):
        sizes = [(3, 12), (12, 24), (24, 40)]
        self.stem = [Convolution(inputs, outputs, 2, random) for inputs, outputs in sizes]
        self.branch = [Convolution(40, 40, 1, random) for _ in range(2)]
        self.classifier = Dense.seeded(40, len(CLASSES), random)

    def forward(self, images: Floats) -> Floats:
        for layer in self.stem:
            images = layer.forward(images)
        residual = images
        for layer in self.branch:
            residual = layer.forward(residual)
        logits = self.classifier.forward((images + residual).mean((1, 2)))
        powers = np.exp(logits - logits.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    def backward(self, logit_gradient: Floats, rate: float) -> None:
        shape = self.branch[-1].output.shape
        pooled = self.classifier.backward(logit_gradient, rate) / (shape[1] * shape[2])
        gradient = residual = np.broadcast_to(pooled[:, None, None], shape)
        for layer in reversed(self.branch):
            residual = layer.backward(residual, rate)
        gradient = gradient + residual
        for layer in reversed(self.stem):
            gradient = layer.backward(gradient, rate)


def train(images: Floats, labels: NDArray[np.int64], steps: int, seed: int) -> Network:
    random = np.random.default_rng(seed)
    network = Network(random)
    for step in range(steps):
        batch = random.integers(len(images), size=BATCH)
        gradient = network.forward(images[batch])
        gradient[np.arange(BATCH), labels[batch]] -= 1
        rate = PEAK_RATE * min((step + 1) / 100, 1 - step / steps)
        network.backward(gradient / BATCH, rate)
    return network
