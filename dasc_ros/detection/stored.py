"""All stored features, laid out so that one byte product compares a feature with a block of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasc_ros.coding.search import dot
from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.detection.index import FeatureIndex, FiledFeatures
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.records import Array
from dasc_ros.simd import (
    BYTE_SHIFT,
    MOST_PAIR,
    WORD,
    WORD_BYTES,
    converted,
    load,
    multiply_add,
    prefetch,
    repeat,
    total,
)

BLOCK = 16

_QUERY_SCALE = int(MOST_PAIR / 2**0.5 - 0.5)  # at which no unit vector exceeds MOST_PAIR


class StoredFeatures(NamedTuple):
    """The classes' features and then the background's, in the order of the global dictionary's atoms."""

    edges: Array  # (atoms + 1,): where each atom's features begin
    blocks: Array  # (blocks, words, BLOCK): a WORD of shifted bytes of each of a block's features
    views: Array  # (features,): each one's view in the bank, or NO_VIEW in the background
    inverse_lengths: Array  # (features + BLOCK,)


class Queries(NamedTuple):
    """A frame's features, as the blocks are multiplied with them. One row each."""

    words: Array
    offsets: Array  # what undoes the blocks' BYTE_SHIFT
    inverse_lengths: Array


def lay_out(
    classes: Sequence[FeatureIndex], background: FiledFeatures, bank: ViewBank, widths: Sequence[int]
) -> dict[int, StoredFeatures]:
    """For each width of the descriptors that will be matched. They share all but the lengths."""
    parts = [*classes, background]
    edges = np.r_[0, np.concatenate([part.counts for part in parts]).cumsum()]
    class_views = [index.views + first for index, first in zip(classes, bank.firsts, strict=True)]
    views = np.concatenate([*class_views, np.full(len(background.descriptors), NO_VIEW, np.int32)])
    blocks = aligned((len(views) // BLOCK + 1, background.descriptors.shape[1] // WORD_BYTES, BLOCK), WORD)
    first = 0
    for part in parts:
        _pack(part.descriptors.view(WORD), first, blocks)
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
        result[row] = 1 / np.sqrt(total(squares))
    return result


@kernel
def as_queries(descriptors: Array) -> Queries:
    values, offsets = np.empty(descriptors.shape, np.int8), np.empty(len(descriptors), WORD)
    for row in range(len(values)):
        scale = np.float32(_QUERY_SCALE / np.sqrt(dot(descriptors, row, descriptors, row) + 1e-24))
        offset = np.int32(0)
        for at in range(values.shape[1]):
            values[row, at] = np.int32(np.rint(descriptors[row, at] * scale))
            offset -= BYTE_SHIFT * values[row, at]
        offsets[row] = offset
    return Queries(values.view(WORD), offsets, _inverse_lengths(values, values.shape[1]))


@inlined
def block_cosines(queries: Queries, row: int, stored: StoredFeatures, block: int) -> Array:
    words = queries.words[row]
    even, odd = repeat(queries.offsets[row], BLOCK), repeat(WORD(0), BLOCK)
    for pair in range(np.uint64(len(words) // 2)):  # two sums, so that neither waits for its last step
        at = pair + pair
        even = multiply_add(even, load(stored.blocks, (block, at, 0), BLOCK), words[at])
        odd = multiply_add(odd, load(stored.blocks, (block, at + 1, 0), BLOCK), words[at + np.uint64(1)])
    products = converted(even + odd, np.float32) * queries.inverse_lengths[row]
    return products * load(stored.inverse_lengths, block * BLOCK, BLOCK)


@inlined
def prefetch_block(stored: StoredFeatures, block: int) -> None:
    prefetch(stored.views, block * BLOCK)
    prefetch(stored.inverse_lengths, block * BLOCK)
    for at in range(0, stored.blocks.shape[1], 4 // WORD_BYTES):  # a cache line each
        prefetch(stored.blocks, (block, at, 0))
