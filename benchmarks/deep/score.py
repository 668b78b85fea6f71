"""Fits the weights of the joint score, and shows what each source of evidence gives."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.commands import print_head, print_row
from benchmarks.deep.trials import Case, kept_cases, trials
from benchmarks.scoring import boxes_alone, figures
from dasc_ros.detection.patches.evidence import evidence_for
from dasc_ros.detection.patches.verdicts import blended_boxes, reach_verdicts
from dasc_ros.evaluation.pairing import match
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Detection

_SOURCES = {
    "The corners' evidence": ("corner_odds", "corners", "unmatched_print"),
    "The gallery": ("gallery", "gallery_rival", "nearest_lag"),
    "The patches' response": ("response", "response_rival"),
}


def fitted_weights(cases: Sequence[Case], without: Collection[str] = ()) -> dict[str, float]:
    """Each candidate counts with the classes that anything speaks for."""
    rows, hits = [], []
    for seen, corners, owners, boxes in cases:
        if seen is None:
            continue
        found = blended_boxes(seen, corners)
        evidence = evidence_for(seen, found, corners)
        is_open = (seen.regressed > 0.03) | (seen.responses > 0.1) | (evidence["corner_odds"] > 2)
        evidence |= {name: 0 * evidence[name] for name in without}
        rows.append(np.stack(np.broadcast_arrays(*evidence.values()), axis=2)[is_open])
        is_right = (overlaps(found, boxes) >= 0.5) @ (owners[:, None] == np.arange(is_open.shape[1]))
        hits.append(is_right[is_open])
    regression = LogisticRegression(alpha=1 / 30, fit_intercept=False, max_iter=1000)
    weights = regression.fit(np.concatenate(rows), np.concatenate(hits)).coef_[0]
    return dict(zip(evidence, weights.round(2).tolist(), strict=True))


def ap50(cases: Sequence[Case], weights: Mapping[str, float]) -> float:
    judged = []
    for seen, corners, owners, boxes in cases:
        found = []
        if seen is not None:
            verdicts = reach_verdicts(seen, corners, weights, np.zeros(seen.responses.shape[1]))
            found = list(
                map(Detection, map(str, verdicts.owners), verdicts.chances, map(tuple, verdicts.boxes))
            )
        truth = list(map(Shape, map(str, owners), map(tuple, boxes)))
        judged.append((match(found, truth), boxes_alone(list)(found)))
    return figures(judged)["ap50"]


def run(data: Path) -> None:
    report({name: kept_cases(name, trial) for name, trial in trials(data).items()})


def report(by_trial: Mapping[str, Sequence[Case]]) -> None:
    cases = [case for own in by_trial.values() for case in own]
    for name, weight in fitted_weights(cases).items():
        print(f'    "{name}": {weight},')
    shown = ("groceries", "tabletop", "on white")
    print_head("Held-out AP50 without", *shown)
    for title, without in {"Nothing": (), **_SOURCES}.items():
        weights = fitted_weights(cases, without)
        print_row(title, *(ap50(by_trial[name], weights) for name in shown))
