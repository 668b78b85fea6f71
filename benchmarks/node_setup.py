"""What the benchmarks of the live node share: the groceries model, its frames, and a camera's clock."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dasc_ros import train
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.messages import stamp_of
from dasc_ros.records import Array
from tools.harness import isolate


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds groceries/")
    parser.add_argument("--model", type=Path, help="by default, one is trained on groceries/train")
    return parser


def prepare(options: argparse.Namespace) -> Path:
    isolate()
    if options.model:
        return options.model
    path = Path("out/node/groceries.dasc")
    path.parent.mkdir(parents=True, exist_ok=True)
    train(options.data / "groceries/train").save(path)
    return path


def photos(data: Path, size: tuple[int, int] = (640, 480), count: int = 20) -> list[Array]:
    """Test photos, turned to landscape and stretched to a camera's size."""
    samples = read_dataset(data / "groceries/test").samples
    images = (sample.load().image for sample in samples[:: len(samples) // count][:count])
    return [cv2.resize(np.rot90(image, int(image.shape[0] > image.shape[1])), size) for image in images]


def ticks(rate: float, seconds: float) -> Iterator[int]:
    """Counts at a steady rate. After a hold-up it goes on from there, as a camera does."""
    due = start = time.monotonic()
    for index in range(round(rate * seconds)):
        if due - start > seconds:
            return
        time.sleep(max(0.0, due - time.monotonic()))
        yield index
        due = max(due + 1 / rate, time.monotonic())


def age_ms(message: Any) -> float:
    return (time.time_ns() - stamp_of(message)) / 1e6
