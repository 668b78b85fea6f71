"""What went wrong in a recording that was read as far as it goes."""

from dasc_ros.errors import DataError


class Damage:
    def __init__(self) -> None:
        self.faults: dict[str, None] = {}  # in order, and once each although a recording is read twice

    def add(self, fault: str) -> None:
        self.faults[fault] = None

    def check(self) -> None:
        """Raise if there is any."""
        if self.faults:
            first, *others = self.faults
            raise DataError(f"{first} (and {len(others)} more)" if others else first)
