"""The small networks that training fits on top of the frozen one."""

from dataclasses import dataclass

import numpy as np

from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array, is_array


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Linear layers with rectifiers between them. All arrays are float32."""

    matrices: tuple[Array, ...]
    biases: tuple[Array, ...]

    def __call__(self, rows: Array) -> Array:
        return self.activations(rows)[-1]

    def activations(self, rows: Array) -> list[Array]:
        """`rows`, and then each layer's output."""
        layers = [rows]
        for matrix, bias in zip(self.matrices, self.biases, strict=True):
            layers.append(product(layers[-1], matrix) + bias)
            if len(layers) <= len(self.matrices):
                np.maximum(layers[-1], 0, out=layers[-1])
        return layers

    def fits(self, inputs: int, outputs: int) -> bool:
        sizes = [inputs, *(bias.size for bias in self.biases)]
        return (
            len(self.matrices) == len(self.biases) > 0
            and sizes[-1] == outputs
            and all(is_array(each, np.float32, *sizes[at : at + 2]) for at, each in enumerate(self.matrices))
            and all(is_array(each, np.float32, each.size) for each in self.biases)
        )
