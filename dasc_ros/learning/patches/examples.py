"""What a model remembers of its scenes, so that it can learn more without them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dasc_ros.detection.patches.gallery import APPEARANCE_SIZE
from dasc_ros.detection.patches.looks import LOOK_SIZE, SPOTS
from dasc_ros.detection.patches.proposals import CONTEXT_SIZE
from dasc_ros.records import Array, is_array

_STEPS = 24  # of a stored byte, for an input of 1


@dataclass(frozen=True, eq=False)
class Examples:
    """One row each."""

    inputs: Array  # int8
    targets: Array  # float16
    photos: Array  # uint64: the checksum of the photo that the object came from; 0 for the background

    @classmethod
    def of(cls, inputs: Array, targets: Array, photos: Array) -> "Examples":
        stored = np.rint(inputs * _STEPS).clip(-127, 127).astype(np.int8)
        return cls(stored, targets.astype(np.float16), photos.astype(np.uint64))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return self.photos.size

    def __getitem__(self, rows: Array | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows], self.photos[rows])

    def values(self, columns: slice = slice(None)) -> Array:
        """The inputs as float32."""
        return self.inputs[:, columns] * np.float32(1 / _STEPS)

    def some(self, most: int) -> "Examples":
        return self[np.sort(np.random.default_rng(0).permutation(len(self))[:most])]

    def fits(self, like: "Examples") -> bool:
        return (
            is_array(self.inputs, np.int8, len(self), like.inputs.shape[1])
            and is_array(self.targets, np.float16, len(self), like.targets.shape[1])
            and is_array(self.photos, np.uint64, len(self))
        )


class Memory(NamedTuple):
    """Of one class, or of the background."""

    patches: Examples  # contexts -> the example's weight, and the reaches of its box
    spots: Examples  # the patches of close looks -> their parts of the mask
    appearances: Examples  # -> how far the candidate's box counts as right

    def without(self, photos: Collection[int]) -> "Memory":
        return Memory(*(each[~np.isin(each.photos, np.array(list(photos), np.uint64))] for each in self))

    def some(self, patches: int, spots: int, appearances: int) -> "Memory":
        return Memory(self.patches.some(patches), self.spots.some(spots), self.appearances.some(appearances))

    def fits(self) -> bool:
        return all(map(Examples.fits, self, NOTHING))


def _none(inputs: int, targets: int) -> Examples:
    return Examples.of(np.zeros((0, inputs)), np.zeros((0, targets)), np.zeros(0))


NOTHING = Memory(_none(CONTEXT_SIZE, 5), _none(LOOK_SIZE, SPOTS**2), _none(APPEARANCE_SIZE, 1))
