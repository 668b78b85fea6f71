"""What a whole-image classifier is shown."""

from dataclasses import dataclass

from dasc_ros.records import Array


@dataclass(frozen=True, eq=False)
class Described:
    """An image's features, one row each."""

    positions: Array  # (N, 2) fractions of the image's width and height
    descriptors: Array  # (N, d) float32

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Array | slice) -> "Described":
        return Described(self.positions[rows], self.descriptors[rows])
