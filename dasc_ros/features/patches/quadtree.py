"""Covers an image with patches of three sizes: small ones where it has detail, and large ones elsewhere.

The network's time grows faster than the number of patches, and most of a frame is wall, floor or table.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.features.patches.network import Network, cut_into_patches
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.records import Array

SPANS = (1, 2, 4)  # a patch's side, in cells of PATCH pixels
BLOCK = SPANS[-1] * PATCH
_LARGE_FIRST = 2.0  # a large patch is split before a middling one with this many times its detail
_WIDEST_TILE = 15  # blocks: a 16:9 frame of the usual area is still seen whole

Window = tuple[slice, slice]  # rows and columns


class Patches(NamedTuple):
    """One row for each patch. Positions are in cells."""

    centres: Array  # (N, 2) float32: x and y
    spans: Array  # (N,) int: one of SPANS
    features: Array  # (N, size) float32
    cells: Array  # (rows, columns) int32: the patch that covers each cell


def describe_patches(network: Network, image: Array, most: int) -> Patches:
    """At most `most` patches, or one a BLOCK, of BGR bytes whose sides are multiples of BLOCK."""
    levels = [image]
    for _ in SPANS[1:]:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    used = _used_patches(levels, most)
    cells = np.empty(used[0].shape, np.int32)
    centres, spans, features = [], [], []
    count = 0
    for tile in _tiles(*used[-1].shape):
        pixels, positions = [], []
        for span, level, is_used in zip(SPANS, levels, used, strict=True):
            is_used = is_used[_scaled(tile, SPANS[-1] // span)]
            numbers = np.cumsum(is_used).reshape(is_used.shape) - 1 + count
            count += int(is_used.sum())
            np.copyto(
                cells[_scaled(tile, SPANS[-1])], _enlarged(numbers, span), where=_enlarged(is_used, span)
            )
            pixels.append(cut_into_patches(level[_scaled(tile, BLOCK // span)])[is_used.ravel()])
            positions.append(network.positions(*is_used.shape)[is_used.ravel()])
            corner = np.multiply((tile[1].start, tile[0].start), SPANS[-1])
            centres.append(corner + (np.argwhere(is_used)[:, ::-1] + 0.5) * span)
            spans.append(np.full(len(centres[-1]), span))
        features.append(network.describe(np.concatenate(pixels)[None], np.concatenate(positions)).patches[0])
    return Patches(
        np.concatenate(centres).astype(np.float32), np.concatenate(spans), np.concatenate(features), cells
    )


def _tiles(rows: int, columns: int) -> list[Window]:
    """Windows of blocks that the network sees one at a time, as its time grows with the patches squared."""

    def parts(count: int) -> list[slice]:
        edges = np.linspace(0, count, -(-count // _WIDEST_TILE) + 1).round().astype(int).tolist()
        return [slice(*ends) for ends in pairwise(edges)]

    return [(down, across) for down in parts(rows) for across in parts(columns)]


def _scaled(window: Window, times: int) -> Window:
    down, across = (slice(each.start * times, each.stop * times) for each in window)
    return down, across


def _used_patches(levels: list[Array], most: int) -> list[Array]:
    """For each of SPANS, which of its patches are used. Each split adds three patches."""
    middling, large = _detail(levels[1]), _LARGE_FIRST * _detail(levels[2])
    large = np.maximum(large, middling.reshape(len(large), 2, -1, 2).max(axis=(1, 3)))
    queue = np.argsort(-np.r_[large.ravel(), middling.ravel()], kind="stable")  # a whole before its parts
    is_split = np.zeros(len(queue), bool)
    is_split[queue[: max(most - large.size, 0) // 3]] = True
    large_split = is_split[: large.size].reshape(large.shape)
    middling_split = is_split[large.size :].reshape(middling.shape)
    return [_enlarged(middling_split, 2), _enlarged(large_split, 2) & ~middling_split, ~large_split]


def _detail(level: Array) -> Array:
    """The spread of each patch's pixels. Roots let an edge in the shade count like one in the light."""
    roots = np.sqrt(level, dtype=np.float32)
    size = (level.shape[1] // PATCH, level.shape[0] // PATCH)
    means, squares = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (roots, roots * roots))
    return np.sqrt(np.maximum(squares - means * means, 0).sum(axis=2))


def _enlarged(grid: Array, times: int) -> Array:
    return grid.repeat(times, axis=0).repeat(times, axis=1)
