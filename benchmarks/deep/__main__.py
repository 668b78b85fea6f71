"""Benchmarks of the `deep` preset.

python -m benchmarks.deep DATA_FOLDER [EXPERIMENT ...]
"""

import argparse
from pathlib import Path

from benchmarks.deep import accuracy, networks, rules, score, timing

EXPERIMENTS = {
    "accuracy": accuracy.run,
    "adding": accuracy.run_adding,
    "photos": accuracy.run_with_fewer_photos,
    "score": score.run,
    "rules": rules.run,
    "networks": networks.run,
    "frames": timing.run_frames,
    "training": timing.run_training,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.deep", description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="*", help=f"of {', '.join(EXPERIMENTS)} (default: all)")
    options = parser.parse_args()
    if not set(options.experiments) <= set(EXPERIMENTS):
        parser.error(f"give experiments of {', '.join(EXPERIMENTS)}")
    for name in options.experiments or EXPERIMENTS:
        EXPERIMENTS[name](options.data)


main()
