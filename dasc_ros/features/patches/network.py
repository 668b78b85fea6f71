"""The vision transformer: patches of pixels in, one feature for each out."""

from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.features.patches.runtime import BYTE_PRODUCT, FUSED, Graph, Program
from dasc_ros.features.patches.weights import HEADS, PATCH, WIDTH, Block, Product, Weights
from dasc_ros.records import Array

FEATURE_SIZE = 2 * WIDTH  # after three quarters of the blocks, which still know the print, and after all


class Tokens(NamedTuple):
    """A batch of images. Each half of a feature has mean 0 and variance 1."""

    summaries: Array  # (images, FEATURE_SIZE) float32: of each image as a whole
    patches: Array  # (images, patches, FEATURE_SIZE) float32


class Network:
    """Keeps no state, and may be shared between threads."""

    def __init__(self, weights: Weights) -> None:
        self._program = _transformer(weights)
        # A cached method would make a cycle, which keeps a replaced network in memory for minutes.
        self.positions = lru_cache(maxsize=8)(partial(_positions, weights.positions))

    def describe(self, pixels: Array, positions: Array) -> Tokens:
        """`pixels` are (images, patches, PATCH * PATCH * 3) BGR bytes, at (patches, WIDTH) `positions`."""
        tokens = self._program.run({"pixels": pixels.astype(np.float32), "positions": positions})
        return Tokens(tokens[:, 0], tokens[:, 1:])

    def describe_images(self, images: Array) -> Tokens:
        """Every patch, row by row, of (images, height, width, 3) bytes whose sides are multiples of PATCH."""
        positions = self.positions(images.shape[1] // PATCH, images.shape[2] // PATCH)
        return self.describe(np.stack([cut_into_patches(each) for each in images]), positions)


def _positions(trained: Array, rows: int, columns: int) -> Array:
    """(rows * columns, WIDTH): what tells the network where each patch of such a grid lies."""
    parts = np.split(trained, 3, axis=2)  # OpenCV takes 128 channels at most
    resized = [cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts]
    return np.concatenate(resized, axis=2).reshape(-1, WIDTH)


def cut_into_patches(image: Array) -> Array:
    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
    return image.reshape(rows, PATCH, columns, PATCH * 3).swapaxes(1, 2).reshape(rows * columns, -1)


def _transformer(weights: Weights) -> Program:
    graph = Graph()
    patches = graph.add("Add", graph.add("MatMul", "pixels", weights.embedding), "positions")
    one_each = graph.add("Concat", graph.add("Shape", "pixels", end=1), np.array([1, 1], np.int64), axis=0)
    tokens = graph.add("Concat", graph.add("Expand", weights.summary, one_each), patches, axis=1)
    after = []
    for block in weights.blocks:
        tokens = _block(graph, block, tokens)
        after.append(tokens)
    taps = (_normalised(graph, after[at]) for at in (len(after) * 3 // 4 - 1, -1))
    return graph.program(["pixels", "positions"], graph.add("Concat", *taps, axis=2))


def _block(graph: Graph, block: Block, tokens: str) -> str:
    normalised = _normalised(graph, tokens)
    thirds = (slice(start, start + WIDTH) for start in range(0, 3 * WIDTH, WIDTH))
    parts = [_product(graph, normalised, block.attend, third) for third in thirds]
    attended = graph.add("MultiHeadAttention", *parts, num_heads=HEADS, domain=FUSED)
    tokens = graph.add("Add", tokens, _product(graph, attended, block.gather))
    hidden = graph.add("Gelu", _product(graph, _normalised(graph, tokens), block.expand), domain=FUSED)
    return graph.add("Add", tokens, _product(graph, hidden, block.contract))


def _normalised(graph: Graph, tokens: str) -> str:
    return graph.add("LayerNormalization", tokens, np.ones(WIDTH, np.float32), epsilon=1e-6)


def _product(graph: Graph, rows: str, product: Product, outputs: slice = slice(None)) -> str:
    matrix, scales, bias = product.matrix[:, outputs], product.scales[outputs], product.bias[outputs]
    return graph.add(BYTE_PRODUCT, rows, matrix, scales, "", bias, domain=FUSED)
