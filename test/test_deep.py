"""The `deep` preset from end to end, with the real weights."""

import gc
import subprocess
import sys
import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import Model, Recognizer, Settings, train
from dasc_ros.editing import add_classes, remove_class
from dasc_ros.errors import ModelError
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Instance, Photo
from tools import rendering
from tools.photo_sets import dataset_of
from tools.rendering import Placement


@pytest.fixture(scope="module")
def deep(deep_model_path):
    return Recognizer.load(deep_model_path)


@pytest.fixture(scope="module")
def scene(products):
    return rendering.random_scene([*products[:2], rendering.plain_product()], seed=1)


def assert_found(detections, objects, zoom=1):
    assert sorted(each.label for each in detections) == sorted(each.label for each in objects)
    for truth in objects:
        own = [each.box for each in detections if each.label == truth.label]
        assert overlaps(np.multiply(truth.box, zoom), own).max() > 0.65


def test_a_dropped_recognizer_frees_its_network_at_once(deep_model_path, scene):
    """A node that reloads would else grow by a network each time, until the collector's rare full round."""
    gc.disable()
    try:
        recognizer = Recognizer.load(deep_model_path)
        recognizer.recognize(scene.image)
        network = weakref.ref(recognizer.model.describer.network)
        del recognizer
        assert network() is None
    finally:
        gc.enable()


def test_printed_and_plain_cartons_are_found_and_outlined(deep, scene):
    result = deep.recognize(scene.image)
    assert_found(result.detections, scene.objects)
    masks = {each.label: each.mask for each in scene.objects}
    for detection in result.detections:
        drawn = cv2.fillPoly(
            np.zeros(scene.image.shape[:2], np.uint8), [detection.outline.astype(np.int32)], 1
        )
        assert (drawn & masks[detection.label]).sum() / (drawn | masks[detection.label]).sum() > 0.7
        assert detection.sighting is not None or detection.label == "plain"
    assert result.label in masks


def test_patches_follow_the_corners_among_the_features(deep, scene):
    corners, features = deep.by_corners(scene.image, 0.5).features, deep.recognize(scene.image).features
    assert len(features) == len(corners) + 300
    assert np.allclose(features.xy[: len(corners)], corners.xy, atol=1e-3)
    x, y = features.xy[len(corners) :].astype(int).T
    labels = np.array(features.labels[len(corners) :])
    for truth in scene.objects:
        is_labelled, is_on_it = labels == truth.label, truth.mask[y, x]
        assert (is_labelled & is_on_it).sum() > 0.6 * (is_labelled | is_on_it).sum()


def test_touching_copies_stay_apart(deep, products):
    row = [Placement(products[0], (x, 0.5), 0.7, pitch=0) for x in (0.405, 0.595)]
    scene = rendering.render(row, seed=3)
    assert scene.objects[1].box[0] - scene.objects[0].box[2] < 6
    assert_found(deep.recognize(scene.image).detections, scene.objects)


def test_an_untaught_carton_and_an_empty_scene_give_nothing(deep, unknown_product):
    for image in (rendering.random_scene([unknown_product], seed=2).image, rendering.backdrop(7)):
        result = deep.recognize(image)
        assert (result.detections, result.label) == ([], None)


def test_a_grey_frame_and_a_large_one(deep, products):
    scene = rendering.random_scene(products[:2], seed=4)
    assert_found(deep.recognize(cv2.cvtColor(scene.image, cv2.COLOR_BGR2GRAY)).detections, scene.objects)
    assert_found(deep.recognize(cv2.resize(scene.image, None, fx=3, fy=3)).detections, scene.objects, zoom=3)


def test_an_object_across_two_tiles_is_found_once(deep, products):
    scene = rendering.random_scene(products[:1], seed=5)
    wide = cv2.copyMakeBorder(scene.image, 0, 0, 320, 320, cv2.BORDER_CONSTANT, value=(90, 90, 90))
    finer = Recognizer(replace(deep.model, settings=deep.model.settings.changed({"resolution": 905})))
    shifted = replace(scene.objects[0], box=np.add(scene.objects[0].box, (320, 0, 320, 0)))
    assert shifted.box[0] < 640 < shifted.box[2]
    assert_found(finer.recognize(wide).detections, [shifted])


@pytest.mark.parametrize("shape", [(1, 1), (3, 900, 3), (480, 640, 3)])
def test_blank_frames_of_any_shape_give_nothing(deep, shape):
    assert deep.recognize(np.full(shape, 128, np.uint8)).detections == []


def test_a_saved_model_needs_no_download(deep, deep_model_path, scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    again = Recognizer.load(deep_model_path).recognize(scene.image)
    assert again.detections == deep.recognize(scene.image).detections


def test_classes_are_added_and_removed_without_the_old_photos(deep, products, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    views = rendering.write_class_folders(tmp_path / "views", products[2:], views=8, backgrounds=0)
    added = add_classes(deep.model, views)
    scene = rendering.random_scene(products, seed=0)
    assert_found(Recognizer(added).recognize(scene.image).detections, scene.objects)
    remove_class(added, "cocoa").save(tmp_path / "less.dasc")
    left = [each for each in scene.objects if each.label != "cocoa"]
    assert_found(Recognizer.load(tmp_path / "less.dasc").recognize(scene.image).detections, left)


def test_a_file_whose_parts_do_not_fit_is_refused(deep, tmp_path):
    model, first = deep.model, deep.model.taught[0]
    weights = model.describer.weights
    far_entries = replace(first.patches, entries=first.patches.entries + 10**6)
    damaged = [
        replace(model, describer=None),
        replace(
            model, describer=replace(model.describer, weights=replace(weights, blocks=weights.blocks[1:]))
        ),
        replace(model, patches=replace(model.patches, proposer=model.patches.outliner)),
        model.with_classes([replace(first, patches=far_entries)]),
        model.with_classes([replace(first, memory=None)]),
    ]
    for each in damaged:
        each.save(tmp_path / "damaged.dasc")
        with pytest.raises(ModelError, match="patches do not fit"):
            Model.load(tmp_path / "damaged.dasc")


@pytest.mark.parametrize("preset", ["paper", "categories"])
def test_whole_images_are_named_by_patches(network_weights, products, preset, tmp_path):
    def pictures(seed):
        scene = rendering.render([Placement(products[seed % 3], yaw=20 * seed)], seed=seed)
        left, top, right, bottom = map(int, scene.objects[0].box)
        carton = scene.image[top:bottom, left:right]
        return {
            "carton": carton,
            "one": rendering.backdrop(2 * seed),
            "other": rendering.backdrop(2 * seed + 1),
        }

    photos = [Photo(image, (Instance(name),)) for seed in range(5) for name, image in pictures(seed).items()]
    settings = Settings.preset(preset).changed({"patches": True, "atoms": 64, "codewords": 128})
    train(dataset_of(photos), settings).save(tmp_path / "whole.dasc")
    recognizer = Recognizer.load(tmp_path / "whole.dasc")
    for name, image in pictures(8).items():
        assert recognizer.recognize(image).label == name


def test_the_default_preset_imports_nothing_of_the_extra():
    program = "import sys, dasc_ros.cli.main, dasc_ros.editing; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "dasc_ros.training" in imported.split()
    assert not {"onnx", "onnxruntime", "huggingface_hub", "safetensors"} & set(imported.split())
