from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import DascError, Recognizer, Settings, set_threads, train
from dasc_ros.learning.photo_features import describe_photos
from dasc_ros.records import Instance, Photo, silent
from tools import rendering
from tools.photo_sets import dataset_of, found, photos_of
from tools.rendering import Placement, backdrop, plain_product, render

QUICK = Settings(background_atoms=512)


def saved(model, path):
    model.save(path)
    with np.load(path) as archive:
        return {name: array.tobytes() for name, array in archive.items()}


def test_the_seed_alone_decides_the_model(products, tmp_path):
    dataset = dataset_of(photos_of(products[0], 4) + photos_of(products[1], 4))
    first = saved(train(dataset, QUICK), tmp_path / "model")
    set_threads(1)
    try:
        assert saved(train(dataset, QUICK), tmp_path / "model") == first
    finally:
        set_threads(0)
    other = saved(train(dataset, replace(QUICK, seed=1)), tmp_path / "model")
    assert other["model.taught.0.dictionary.atoms"] != first["model.taught.0.dictionary.atoms"]


def test_well_taught_classes_get_a_clean_report(recognizer):
    for report in recognizer.model.reports:
        assert (report.views, report.warnings) == (12, ())
        assert report.features > 5000 and report.recall > 0.6


def test_plain_and_look_alike_classes_are_named(products):
    twins = [
        replace(photo, objects=(replace(photo.objects[0], label="twin"),))
        for photo in photos_of(products[0], 9)
    ]
    plain, *alike = train(
        dataset_of(photos_of(plain_product()) + photos_of(products[0]) + twins), QUICK
    ).reports
    assert "almost no texture" in plain.warnings[0]
    assert any("easily confused with" in warning for each in alike for warning in each.warnings)


def test_one_class_on_white_rejects_everything_else(products, scenes):
    model = train(dataset_of(photos_of(products[0], background=np.full((480, 640, 3), 255, np.uint8))))
    assert [found(model, scene) for scene in scenes] == [["cocoa"]] * len(scenes)


def test_plain_photos_teach_the_object_and_not_its_table(products, scenes):
    table = backdrop(7)
    photos = [
        Photo(each.image, (Instance(product.name),))
        for product in products[:2]
        for each in photos_of(product, 8, table)
    ]
    model = train(dataset_of(photos), QUICK)
    assert found(model, scenes[0]) == ["cocoa", "tea"]
    assert Recognizer(model).recognize(table).detections == []


def test_look_alikes_are_told_apart_once_both_are_taught(products):
    pair = products[0], rendering.products(6)[5]  # the same layout, in nearly the same red
    model = train(dataset_of(photos_of(pair[0]) + photos_of(pair[1])), QUICK)
    for product in pair:
        assert found(model, render([Placement(product, yaw=10)], seed=3)) == [product.name]


def test_grey_photos_serve_a_colour_camera(products, scenes):
    photos = [photo for product in products for photo in photos_of(product)]
    greys = [
        replace(photo, image=cv2.merge([cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY)] * 3))
        for photo in photos
    ]
    assert found(train(dataset_of(greys), QUICK), scenes[0]) == ["cocoa", "pasta", "tea"]


def test_a_single_view_is_enough_to_train(products):
    model = train(dataset_of(photos_of(products[0], 1)), QUICK)
    assert model.reports[0].recall is None and "only 1 view" in model.reports[0].warnings[0]
    assert found(model, render([Placement(products[0], turn=30, distance=0.7)])) == ["cocoa"]


@pytest.mark.parametrize("preset", ["objects", "paper"])
def test_a_class_without_images_or_features_is_named(preset):
    blank = dataset_of([Photo(np.full((99, 99, 3), 128, np.uint8), (Instance("fog", (9, 9, 90, 90)),))])
    with pytest.raises(DascError, match="'fog' has no features"):
        train(blank, Settings.preset(preset))
    with pytest.raises(DascError, match="'mist' has no images"):
        train(replace(blank, classes=("fog", "mist")), Settings.preset(preset))


def test_other_class_names_change_nothing_but_the_names(products, scenes):
    def detections(names):
        photos = [
            replace(photo, objects=(replace(photo.objects[0], label=name),))
            for name, product in sorted(zip(names, products, strict=True))
            for photo in photos_of(product, 4)
        ]
        recognizer = Recognizer(train(dataset_of(photos)))
        results = [recognizer.recognize(scene.image, min_score=0.05) for scene in scenes]
        return [
            (names.index(each.label), each.score, *each.box) for one in results for each in one.detections
        ]

    assert np.array(detections("abc")) == pytest.approx(np.array(detections("zmb")), abs=1e-3)


def test_a_copy_of_a_photo_counts_once_and_the_labelled_one_wins(products, tmp_path):
    photos = photos_of(products[0], 4)
    unlabelled = [Photo(photo.image, (Instance("cocoa"),)) for photo in photos]
    once = saved(train(dataset_of(photos), QUICK), tmp_path / "model")
    assert saved(train(dataset_of(unlabelled + photos + photos), QUICK), tmp_path / "model") == once


def test_an_ignored_object_is_not_learned_as_background(products):
    scene = render(
        [Placement(products[0], (0.3, 0.5), 0.7), Placement(products[1], (0.75, 0.5), 0.7)],
        np.full((480, 640, 3), 90, np.uint8),
    )
    taught, other = scene.objects

    def surroundings(photo):
        return len(describe_photos(dataset_of([photo]), None, Settings(copies=0), silent)[0].surroundings)

    both = surroundings(Photo(scene.image, (taught, other)))
    assert surroundings(Photo(scene.image, (taught,), ignored=(other,))) == both
    assert surroundings(Photo(scene.image, (taught,))) > both
