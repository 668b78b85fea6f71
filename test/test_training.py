from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import DascError, Model, Recognizer, Settings, set_threads, train
from dasc_ros.editing import add_classes, remove_class
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Dataset, Instance, Photo, Sample
from tools import rendering
from tools.rendering import Placement, backdrop, plain_product, render, training_views

QUICK = Settings(background_atoms=512)


def dataset_of(photos):
    samples = [Sample("", tuple(each.label for each in photo.objects), lambda p=photo: p) for photo in photos]
    return Dataset(tuple(dict.fromkeys(label for each in samples for label in each.labels)), samples)


def photos_of(product, count=8, background=None):
    return [Photo(view.image, view.objects) for view in training_views(product, count, background)]


def found(model, scene):
    """The names of the detections, with 'wrong' for one that fits no object of its class."""
    return sorted(
        each.label
        if overlaps(each.box, [true.box for true in scene.objects if true.label == each.label]).max(initial=0)
        > 0.6
        else "wrong"
        for each in Recognizer(model).recognize(scene.image).detections
    )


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


def test_classes_come_and_go_while_the_others_keep_their_numbers(
    recognizer, products, unknown_product, tmp_path
):
    model = add_classes(remove_class(recognizer.model, "tea"), dataset_of(photos_of(unknown_product)))
    model.save(tmp_path / "model.dasc")
    model = Model.load(tmp_path / "model.dasc")
    numbers = dict(zip(recognizer.model.classes, recognizer.model.label_numbers, strict=True))
    assert model.classes == ("cocoa", "pasta", unknown_product.name)
    assert (model.label_numbers, model.revision) == ((numbers["cocoa"], numbers["pasta"], 3), 3)
    shown = [products[0], products[1], unknown_product]
    scene = render([Placement(each, ((at + 0.5) / 3, 0.5), 0.75) for at, each in enumerate(shown)])
    assert found(model, scene) == sorted(["cocoa", unknown_product.name])


def test_a_class_that_stood_in_the_old_background_can_be_added(products):
    shelf = render([Placement(products[1], (0.17, 0.5), 0.7)]).image
    photos = photos_of(products[0], 8, shelf)
    model = add_classes(train(dataset_of(photos), QUICK), dataset_of(photos_of(products[1])))
    assert found(model, render([Placement(products[1], distance=0.7)], seed=5)) == ["tea"]


def test_a_known_class_is_replaced_in_its_place_on_request(recognizer, products):
    model = add_classes(recognizer.model, dataset_of(photos_of(products[0], 5)), replace=True)
    assert (model.classes, model.label_numbers) == (recognizer.model.classes, recognizer.model.label_numbers)
    assert [each.views for each in model.reports] == [5, 12, 12]


def test_an_unknown_or_last_class_cannot_be_removed(recognizer):
    with pytest.raises(DascError, match="no class 'mug'; it has 'cocoa'"):
        remove_class(recognizer.model, "mug")
    with pytest.raises(DascError, match="only class"):
        remove_class(remove_class(remove_class(recognizer.model, "tea"), "pasta"), "cocoa")
