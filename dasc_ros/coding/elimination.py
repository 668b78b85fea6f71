"""Solves the tiny linear systems inside kernels, where a call to LAPACK would cost more than the work."""

from dasc_ros.compiled import inlined
from dasc_ros.records import Array


@inlined
def solve_in_place(system: Array, size: int) -> None:
    """Column `size` of `system` holds the right side, and then the solution.

    The matrix before it is positive definite, so Gauss-Jordan elimination needs no exchanges.
    """
    for pivot in range(size):
        for row in range(size):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(pivot, size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        system[row, size] /= system[row, row]
