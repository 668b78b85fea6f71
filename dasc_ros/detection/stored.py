"""All stored features, laid out so that one byte product compares a feature with sixteen of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.detection.index import BYTE_SCALE, FeatureIndex, FiledFeatures
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.records import Array
from dasc_ros.simd import BYTE_SHIFT, converted, load, multiply_add, prefetch, repeat, total

BLOCK = 16


class StoredFeatures(NamedTuple):
    """The classes' features and then the background's, in the order of the global dictionary's atoms."""

    edges: Array  # (atoms + 1,): where each atom's features begin
    blocks: Array  # (blocks, d / 4, BLOCK) int32: four shifted bytes of each of a block's features
    views: Array  # (features,): each one's view in the bank, or NO_VIEW in the background
    inverse_lengths: Array  # (features + BLOCK,): what turns a product into a cosine


def lay_out(
    classes: Sequence[FeatureIndex], background: FiledFeatures, bank: ViewBank, widths: Sequence[int]
) -> dict[int, StoredFeatures]:
    """For each width of the descriptors that will be matched. They share all but the lengths."""
    parts = [*classes, background]
    edges = np.r_[0, np.concatenate([part.counts for part in parts]).cumsum()]
    class_views = [index.views + first for index, first in zip(classes, bank.firsts, strict=True)]
    views = np.concatenate([*class_views, np.full(len(background.descriptors), NO_VIEW, np.int32)])
    blocks = aligned((len(views) // BLOCK + 1, background.descriptors.shape[1] // 4, BLOCK), np.int32)
    first = 0
    for part in parts:
        _pack(part.descriptors.view(np.int32), first, blocks)
        first += len(part.descriptors)

    def inverse_lengths(width: int) -> Array:
        spare = np.zeros(BLOCK, np.float32)  # for the last block's empty lanes
        return np.concatenate([*(_inverse_lengths(part.descriptors, width) for part in parts), spare])

    return {width: StoredFeatures(edges, blocks, views, inverse_lengths(width)) for width in widths}


@kernel
def _pack(words: Array, first: int, blocks: Array) -> None:
    for row in range(len(words)):
        block, lane = divmod(first + row, BLOCK)
        for at in range(words.shape[1]):
            blocks[block, at, lane] = words[row, at] ^ (BYTE_SHIFT * 0x01010101)


@kernel
def _inverse_lengths(values: Array, width: int) -> Array:
    result = np.empty(len(values), np.float32)
    for row in range(len(values)):
        squares = repeat(np.float32(1e-6), 16)
        for at in range(0, width, 16):
            part = converted(load(values, (row, at), 16), np.float32)
            squares = squares + part * part
        result[row] = 1 / (BYTE_SCALE * np.sqrt(total(squares)))
    return result


@inlined
def block_cosines(words: Array, offset: int, stored: StoredFeatures, block: int) -> Array:
    """Of one `quantised` unit feature with a block. `offset` undoes the blocks' BYTE_SHIFT."""
    even, odd = repeat(offset, BLOCK), repeat(np.int32(0), BLOCK)
    for pair in range(np.uint64(len(words) // 2)):  # two sums, so that neither waits for its last step
        at = pair + pair
        even = multiply_add(even, load(stored.blocks, (block, at, 0), BLOCK), words[at])
        odd = multiply_add(odd, load(stored.blocks, (block, at + 1, 0), BLOCK), words[at + np.uint64(1)])
    return converted(even + odd, np.float32) * load(stored.inverse_lengths, block * BLOCK, BLOCK)


@inlined
def prefetch_atom(stored: StoredFeatures, atom: int) -> None:
    for block in range(stored.edges[atom] // BLOCK, (stored.edges[atom + 1] + BLOCK - 1) // BLOCK):
        prefetch(stored.views, block * BLOCK)
        prefetch(stored.inverse_lengths, block * BLOCK)
        for at in range(stored.blocks.shape[1]):
            prefetch(stored.blocks, (block, at, 0))
