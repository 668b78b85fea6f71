"""What the benchmarks share: timing a call or a whole `dasc` process, and printing Markdown tables."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# The child reports its own peak: the one that the kernel gives a parent starts at the parent's size.
_MEASURED = """
import sys
from dasc_ros.cli.main import main
status = main()
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # resident, at the peak


def dasc(*words: object) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, words)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return Cost(time.perf_counter() - start, int(output.split()[-1]) / 1024)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_head(*titles)
    for row in rows:
        print_row(*row)
