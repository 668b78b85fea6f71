from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import DascError, Model, Recognizer, Settings, train
from dasc_ros.editing import ClassChange, add_classes, changes_between, remove_class
from dasc_ros.records import Instance, Photo
from tools.photo_sets import dataset_of, found, photos_of
from tools.rendering import Placement, backdrop, render

QUICK = Settings(background_atoms=512)


def sides_of(product, *yaws):
    scenes = [render([Placement(product, yaw=yaw)], seed=at) for at, yaw in enumerate(yaws)]
    return [Photo(scene.image, scene.objects) for scene in scenes]


@pytest.fixture(scope="module")
def fronts(products):
    return sides_of(products[0], -15, 0, 15)


@pytest.fixture(scope="module")
def front_model(fronts):
    return train(dataset_of(fronts), QUICK)


def test_new_views_join_a_known_class_and_the_old_ones_stay(front_model, products):
    front, back = (render([Placement(products[0], yaw=yaw, distance=0.7)], backdrop(9)) for yaw in (5, 175))
    model = add_classes(front_model, dataset_of(sides_of(products[0], 170, 190)))
    assert "cocoa" not in found(front_model, back)
    assert found(model, front) == found(model, back) == ["cocoa"]
    assert changes_between(front_model, model) == [ClassChange("cocoa", 3, 5, 0)]
    old, new = front_model.taught[0], model.taught[0]
    assert np.array_equal(new.views.templates[:3], old.views.templates)
    assert np.bincount(new.index.views)[:3].tolist() == np.bincount(old.index.views).tolist()


def test_no_view_is_dropped_however_many_there_are(products):
    model = train(dataset_of(photos_of(products[0], 4)), replace(QUICK, stored_features=300))
    model = add_classes(model, dataset_of(sides_of(products[0], 33, 66)))
    assert np.bincount(model.taught[0].index.views).tolist() == [150] * 6


def test_known_photos_change_nothing_with_their_labels_or_without(front_model, fronts, tmp_path):
    front_model.save(tmp_path / "model.dasc")
    model = Model.load(tmp_path / "model.dasc")
    assert add_classes(model, dataset_of(fronts)) is model
    assert add_classes(model, dataset_of([Photo(fronts[0].image, (Instance("cocoa"),))])) is model


def test_a_photo_that_was_saved_again_counts_once_but_a_slight_turn_is_new(front_model, fronts, products):
    again = [replace(each, image=cv2.imdecode(cv2.imencode(".jpg", each.image)[1], 1)) for each in fronts]
    assert add_classes(front_model, dataset_of(again)).reports[0].views == 3
    assert add_classes(front_model, dataset_of(sides_of(products[0], -11))).reports[0].views == 4


def test_new_labels_on_a_known_photo_correct_the_old(fronts):
    left, top, right, bottom = fronts[0].objects[0].box
    half = replace(fronts[0], objects=(Instance("cocoa", (left, top, right, (top + bottom) / 2)),))
    mistaken = train(dataset_of([half, *fronts[1:]]), QUICK)
    corrected = add_classes(mistaken, dataset_of(fronts))
    assert changes_between(mistaken, corrected) == [ClassChange("cocoa", 3, 3, 1)]
    assert np.array_equal(corrected.taught[0].views.hulls[:2], mistaken.taught[0].views.hulls[1:])
    assert not np.allclose(corrected.taught[0].views.hulls[2], mistaken.taught[0].views.hulls[0], atol=0.05)


def test_a_removed_or_replaced_class_can_learn_its_old_photos_again(front_model, fronts, products):
    replaced = add_classes(front_model, dataset_of(sides_of(products[0], 180)), replace=True)
    assert add_classes(replaced, dataset_of(fronts)).reports[0].views == 4
    removed = remove_class(add_classes(front_model, dataset_of(sides_of(products[1], 0))), "cocoa")
    assert [each.views for each in add_classes(removed, dataset_of(fronts)).reports] == [1, 3]


def test_a_whole_image_class_keeps_its_old_looks(products):
    def cropped(photo):
        left, top, right, bottom = map(int, photo.objects[0].box)
        return photo.image[top:bottom, left:right]

    photos = [photo for product in products for photo in sides_of(product, -10, 10)]
    model = train(dataset_of(photos), Settings.preset("paper"))
    model = add_classes(model, dataset_of(sides_of(products[0], 170, 190)))
    assert [each.views for each in model.reports] == [4, 2, 2]
    assert {Recognizer(model).recognize(cropped(each)).label for each in sides_of(products[0], 0, 180)} == {
        "cocoa"
    }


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
