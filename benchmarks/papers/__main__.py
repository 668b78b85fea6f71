"""Runs the papers' experiments. Results are kept in out/papers, so a run that is stopped resumes.

python -m benchmarks.papers DATA_FOLDER [EXPERIMENT ...]
"""

import argparse
from pathlib import Path

from benchmarks.papers import analysis, categories, encoders, readings, table1
from dasc_ros import DascError, set_threads

EXPERIMENTS = {
    "table1": table1.run,
    "analysis": analysis.run,
    "encoders": encoders.run,
    "readings": readings.run,
    "categories": categories.run,
    "all-classes": categories.run_on_all_classes,
    "patches": categories.run_on_patches,
    "timing": encoders.run_timing,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with caltech101 and coil20, as class folders")
    parser.add_argument("experiments", nargs="*", help=f"of {', '.join(EXPERIMENTS)} (default: all)")
    parser.add_argument("--draws", type=int, default=10, help="seeded draws, at most (default: 10)")
    parser.add_argument("--threads", type=int, default=0, help="default: one for each core")
    options = parser.parse_args()
    if options.draws < 1 or not set(options.experiments) <= set(EXPERIMENTS):
        parser.error(f"give 1 draw or more, and experiments of {', '.join(EXPERIMENTS)}")
    try:
        set_threads(options.threads)
        for name in options.experiments or EXPERIMENTS:
            EXPERIMENTS[name](options.data, range(options.draws))
    except DascError as error:
        parser.exit(1, f"{error}\n")


main()
