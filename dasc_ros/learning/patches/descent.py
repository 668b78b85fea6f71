"""Fits a perceptron by AdamW."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array

# From a batch's outputs and targets to the slope of each row's loss.
Slopes = Callable[[Array, Array], Array]

_RATE = 3e-3
_DECAY = 0.1
_WARM_UP = 20  # steps
_MOMENTUM, _MEMORY = 0.9, 0.99


def untrained(sizes: Sequence[int], random: np.random.Generator) -> Perceptron:
    matrices = [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)]
    matrices[-1] *= 0.1
    return Perceptron(tuple(matrices), tuple(np.zeros(size, np.float32) for size in sizes[1:]))


def descend(
    start: Perceptron, batches: Iterable[tuple[Array, Array]], steps: int, slopes: Slopes
) -> Perceptron:
    """One step for each of `steps` batches of inputs and targets, at a rate that falls to 0."""
    fitted = Perceptron(tuple(map(np.copy, start.matrices)), tuple(map(np.copy, start.biases)))
    values = [*fitted.matrices, *fitted.biases]
    means, squares = [np.zeros_like(each) for each in values], [np.zeros_like(each) for each in values]
    for step, (inputs, targets) in enumerate(batches, 1):
        rate = _RATE * min(step / _WARM_UP, 1) * (1 - (step - 1) / steps)
        unbiased = (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
        gradients = _gradients(fitted, inputs, targets, slopes)
        for value, gradient, mean, square in zip(values, gradients, means, squares, strict=True):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient * gradient - square)
            value *= 1 - rate * _DECAY
            value -= rate * unbiased * mean / (np.sqrt(square) + 1e-8)
    return fitted


def _gradients(perceptron: Perceptron, inputs: Array, targets: Array, slopes: Slopes) -> list[Array]:
    """Of the batch's mean loss: by the matrices, and then by the biases."""
    *layers, outputs = perceptron.activations(inputs)
    slope = (slopes(outputs, targets) / len(inputs)).astype(np.float32)
    by_matrix: list[Array] = []
    by_bias: list[Array] = []
    for layer, matrix in zip(layers[::-1], perceptron.matrices[::-1], strict=True):
        by_matrix.insert(0, product(layer.T, slope))
        by_bias.insert(0, slope.sum(axis=0))
        if layer is not inputs:
            slope = product(slope, matrix.T) * (layer > 0)
    return by_matrix + by_bias
