"""What nearly grey frames, dim light and casts cost on `groceries`."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.commands import print_head, print_row
from benchmarks.scoring import figures, trained
from dasc_ros import Recognizer
from dasc_ros.evaluation.pairing import Match, match
from dasc_ros.evaluation.truth import Case, open_truth
from dasc_ros.features.sift.colour import in_better_light
from dasc_ros.features.sift.extraction import pyramid_of
from dasc_ros.io.datasets import read_dataset
from dasc_ros.records import Array, Dataset, Result
from dasc_ros.threads import map_in_order
from tools.lighting import coloured_only_in, grey, lit, overlaid

ORANGE, BLUE = (0.4, 0.7, 1.0), (1.3, 1.0, 0.7)  # gains of B, G and R

COPIES: dict[str, Callable[[Case], Array]] = {
    "Colour": lambda case: case.image,
    "Grey": lambda case: grey(case.image),
    "Grey, tinted by 3%": lambda case: lit(grey(case.image), (0.97, 1, 1.03)),
    "Grey, with a red dot and a clock": lambda case: overlaid(grey(case.image)),
    "Grey, with colour noise of 2 levels": lambda case: lit(grey(case.image), noise=2),
    "Grey, under an orange cast": lambda case: lit(grey(case.image), ORANGE),
    "Colour, under an orange cast": lambda case: lit(case.image, ORANGE),
    "Colour, under a blue cast": lambda case: lit(case.image, BLUE),
    "Colour, at a quarter of the light": lambda case: lit(case.image, 0.25, noise=1),
    "Colour, at a tenth of the light": lambda case: lit(case.image, 0.1, noise=1),
    "Grey but for the objects": lambda case: coloured_only_in(case.image, [each.box for each in case.shapes]),
}


def _judge(recognizer: Recognizer, copy: Callable[[Case], Array], case: Case) -> tuple[Match, Result]:
    result = recognizer.recognize(copy(case), min_score=0)
    return match(result.detections, case.shapes), result


def _print_copy(title: str, recognizer: Recognizer, cases: Sequence[Case]) -> None:
    found = figures(map_in_order(partial(_judge, recognizer, COPIES[title]), cases))
    coloured = relit = 0
    for image in map(COPIES[title], cases):
        has_colour = pyramid_of(image, recognizer.model.settings).has_colour
        coloured += has_colour
        relit += in_better_light(image, has_colour=has_colour) is not None
    rates = (found["precision"], found["recall"], coloured / len(cases), relit / len(cases))
    print_row(title, found["ap50"], *(f"{rate:.2f}" for rate in rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true", help="score a third of the training photos")
    options = parser.parse_args()
    groceries = options.data / "groceries"
    dataset = read_dataset(groceries / "train")
    with open_truth(groceries / ("train" if options.held_out else "test")) as truth:
        cases = list(truth.cases)
    if options.held_out:
        kept = [sample for number, sample in enumerate(dataset.samples) if number % 3]
        model, cases = trained("groceries_two_thirds", Dataset(dataset.classes, kept)), cases[::3]
    else:
        model = trained("groceries", dataset)
    recognizer = Recognizer(model)
    print_head("Frames", "AP50", "Precision", "Recall", "Taken as colour", "Looked at twice")
    for title in COPIES:
        _print_copy(title, recognizer, cases)


if __name__ == "__main__":
    main()
