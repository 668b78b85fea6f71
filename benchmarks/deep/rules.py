"""Ways from a patch to its class, on the held-out photos of `groceries/train`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from benchmarks.commands import print_head, print_row
from benchmarks.deep.score import ap50, fitted_weights
from benchmarks.deep.trials import kept_cases, trials
from dasc_ros import Model, Settings
from dasc_ros.coding.dictionary import GlobalDictionary, response_shares
from dasc_ros.detection.patches.finder import CodedPatches, coding_settings, responses_under
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.learning.patches.descent import descend, untrained
from dasc_ros.learning.patches.dictionaries import NEGATIVE_SHARE, descriptors_of, learn_patch_dictionaries
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.learning.patches.sampling import patch_owners
from dasc_ros.learning.patches.scenes import IGNORED, Scene, scene_of
from dasc_ros.records import Array, Sample, silent

Rule = Callable[[Array], Array]  # descriptors -> the shares of the classes, and then of the background

_STEPS, _BATCH = 1500, 512


def dictionary_rules(groups: Sequence[Examples], settings: Settings) -> tuple[Rule, Rule]:
    """By the response to a sparse code, and by the nearest atom of the same dictionaries."""
    learned = learn_patch_dictionaries(groups[:-1], groups[-1], settings, silent)
    dictionary = GlobalDictionary([*learned.classes, learned.background], coding_settings(settings))

    def by_response(descriptors: Array) -> Array:
        return response_shares(dictionary.responses(dictionary.encode(learned.evening(descriptors))))

    def by_nearest(descriptors: Array) -> Array:
        nearest, _ = dictionary.index.strongest(learned.evening(descriptors), 1)
        return np.eye(len(groups), dtype=np.float32)[dictionary.owners[nearest[:, 0]]]

    return by_response, by_nearest


def linear_rule(groups: Sequence[Examples]) -> Rule:
    descriptors = 10 * np.concatenate([descriptors_of(each) for each in groups])
    targets = np.eye(len(groups)).repeat([len(each) for each in groups], axis=0)
    random = np.random.default_rng(0)
    batches = (
        (descriptors[rows], targets[rows]) for rows in random.integers(len(targets), size=(_STEPS, _BATCH))
    )
    start = untrained([descriptors.shape[1], len(groups)], random)
    head = descend(start, batches, _STEPS, lambda outputs, wanted: softmax(outputs, axis=1) - wanted)
    return lambda descriptors: softmax(head(10 * descriptors), axis=1)


def rules_for(model: Model) -> Iterator[tuple[str, Rule]]:
    groups = [memory.patches for memory in (*(each.memory for each in model.taught), model.memory)]
    for weight in (NEGATIVE_SHARE, 0, 1):
        by_response, by_nearest = dictionary_rules(
            groups, replace(model.settings, negative_weight=weight / NEGATIVE_SHARE)
        )
        yield f"DASC, negative term {weight}", by_response
        if weight < 1:
            yield f"Nearest atom, negative term {weight}", by_nearest
    yield "Linear head", linear_rule(groups)


def true_classes(scene: Scene, patches: Patches, classes: Sequence[str]) -> Array:
    """For each patch; the background's number follows the classes'. IGNORED where it is in doubt."""
    numbers = [classes.index(origin.label) for origin in scene.origins]
    return np.array([*numbers, IGNORED, len(classes)])[patch_owners(scene, patches)]


def patch_figures(shares: Array, truth: Array) -> tuple[float, float]:
    """The percentage of object patches that are labelled right, and the mean AP of the classes' patches."""
    shares, truth = shares[truth != IGNORED], truth[truth != IGNORED]
    shown = np.setdiff1d(truth, shares.shape[1] - 1)
    right = (shares.argmax(axis=1) == truth)[np.isin(truth, shown)].mean()
    return 100 * right, 100 * np.mean([average_precision_score(truth == at, shares[:, at]) for at in shown])


def compare(model: Model, samples: Sequence[Sample], cases: Sequence) -> None:
    """The candidates stay the same; each rule gives its own responses, and gets its own weights."""
    scenes = [scene_of(sample, model.settings) for sample in samples]
    described = [model.describer.patches_of(each.picture, model.settings.max_patches) for each in scenes]
    truth = np.concatenate(
        [true_classes(*pair, model.classes) for pair in zip(scenes, described, strict=True)]
    )
    print_head("A patch's class", "Object patches right, %", "AP50")
    for title, rule in rules_for(model):
        coded = [CodedPatches(each, rule(each.features)) for each in described]
        changed = []
        for case, own in zip(cases, coded, strict=True):
            seen = case.seen
            responses = seen and responses_under(seen.masks, seen.windows, own)[:, :-1]
            changed.append(case._replace(seen=seen and seen._replace(responses=responses)))
        right, _ = patch_figures(np.concatenate([each.shares for each in coded]), truth)
        print_row(title, right, ap50(changed, fitted_weights(changed)))


def run(data: Path) -> None:
    trial = trials(data)["groceries"]
    compare(*trial(), kept_cases("groceries", trial))
