"""How well each network's patches are labelled, against its time. Only training photos are used."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import print_head, print_row, seconds
from benchmarks.deep.mobilenet import MobileNet
from benchmarks.deep.rules import dictionary_rules, patch_figures, true_classes
from dasc_ros import Settings
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.network import Network
from dasc_ros.features.patches.projection import principal_projection
from dasc_ros.features.patches.quadtree import Patches, describe_patches
from dasc_ros.features.patches.weights import fetch_weights
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.learning.patches.sampling import patch_examples
from dasc_ros.learning.patches.scenes import Scene, scene_of
from dasc_ros.records import Array

Describe = Callable[[Array], Patches]


def contenders() -> dict[str, Describe]:
    weights = fetch_weights()
    networks: dict[str, Describe] = {"MobileNetV3-Large, float32": MobileNet()}
    for blocks, most in ((6, 720), (9, 720), (12, 360), (12, 720)):
        network = Network(replace(weights, blocks=weights.blocks[:blocks]))
        networks[f"DINOv2-S, {blocks} blocks, {most} patches"] = partial(describe_patches, network, most=most)
    return networks


def labelling(
    describe: Describe, learned: list[Scene], tried: list[Scene], classes: tuple[str, ...]
) -> tuple:
    """Each cell counts alike, whatever the size of its patch."""
    described = [describe(scene.picture) for scene in learned]
    projection = principal_projection(
        np.concatenate([each.features[::6] for each in described]), DESCRIPTOR_SIZE, 0.25
    )
    random = np.random.default_rng(0)
    drawn = [
        patch_examples(scene, patches._replace(features=projection(patches.features)), random)
        for scene, patches in zip(learned, described, strict=True)
    ]
    groups = [
        Examples.joined([each.examples[each.labels == name] for each in drawn]) for name in (*classes, None)
    ]
    rule, _ = dictionary_rules(groups, Settings())
    shares, truth = [], []
    for scene in tried:
        patches = describe(scene.picture)
        cells = patches.cells.ravel()
        shares.append(rule(projection(patches.features))[cells])
        truth.append(
            true_classes(scene, patches._replace(cells=_numbered(patches.cells), spans=cells), classes)
        )
    return patch_figures(np.concatenate(shares), np.concatenate(truth))


def _numbered(cells: Array) -> Array:
    return np.arange(cells.size).reshape(cells.shape)


def run(data: Path) -> None:
    dataset = read_dataset(data / "groceries/train")
    learned, tried = (
        [scene_of(each, Settings()) for each in dataset.samples[part]] for part in np.s_[::5, 2::10]
    )
    print_head("Network", "Object cells right, %", "Mean AP of cells", "A frame, ms")
    for title, describe in contenders().items():
        figures = labelling(describe, learned, tried, dataset.classes)
        times = [seconds(partial(describe, scene.picture)) for scene in tried[:12]]
        print_row(title, *figures, 1e3 * float(np.median(times)))
