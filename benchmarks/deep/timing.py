"""The preset's times. Run it on a quiet machine."""

import cProfile
import pstats
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import dasc, print_head, print_row
from benchmarks.matchers import TunedMatcher
from benchmarks.scoring import MODELS, trained
from benchmarks.speed import compare_frames
from dasc_ros import Recognizer
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import read_image
from tools.rendering import products, write_class_folders

STAGES = {  # by the function that does each
    "Corners, whole": "by_corners",
    "The network on the frame": "patches_of",
    "Box votes": "vote_for_boxes",
    "Proposals": "propose",
    "The network on the close looks": "look_at",
    "Masks": "masks_of",
    "Verdicts": "reach_verdicts",
    "The whole frame": "recognize",
}


def run_frames(data: Path) -> None:
    train = data / "groceries/train"
    recognizer = Recognizer(trained("deep_groceries", train, patches=True))
    images = [read_image(path) for path in sorted((data / "groceries/test/images").iterdir())[::4]]
    compare_frames(
        {"`deep`": recognizer.recognize, "Tuned matcher": TunedMatcher(read_dataset(train)).detect}, images
    )
    with cProfile.Profile() as profile:
        for image in images:
            recognizer.recognize(image)
    spent = {
        name: figures[3]
        for (file, _, name), figures in pstats.Stats(profile).stats.items()
        if "dasc_ros" in file
    }
    print_head("Stage", "Mean, ms")
    for stage, function in STAGES.items():
        print_row(stage, 1e3 * spent[function] / len(images))


def run_training(data: Path) -> None:
    model = MODELS / "deep_groceries.dasc"
    print_head("Command", "Seconds", "Peak, MB")
    print_row(
        "`dasc train`, 480 photos", *dasc("train", data / "groceries/train", "-o", model, "--preset", "deep")
    )
    with TemporaryDirectory() as folder:
        views = write_class_folders(Path(folder) / "views", products(1), views=20, backgrounds=0)
        print_row("`dasc add`, 20 photos", *dasc("add", shutil.copy(model, folder), views))
