from dataclasses import replace

import numpy as np

from dasc_ros.detection.focus import code_in_focus
from dasc_ros.features.sift.extraction import extract_features
from tools.rendering import Placement, render


def test_a_large_model_codes_a_frame_against_its_likeliest_classes_alone(recognizer, products):
    model, coder, detector = recognizer.model, recognizer.coder, recognizer.detector
    features = extract_features(render([Placement(products[1])]).image, model.whitening, model.settings)
    assert code_in_focus(features, coder, detector, model.settings).shares.any(axis=0).all()

    narrow = replace(model.settings, unfocused_classes=2, max_candidates=2)
    again = code_in_focus(features, coder, detector, narrow)
    shown, background = model.classes.index(products[1].name), len(model.classes)
    assert np.flatnonzero(again.shares.any(axis=0)).tolist() == [shown, background]
    assert detector.detect(again, 2).owners[0] == shown
