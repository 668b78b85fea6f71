from dataclasses import replace

import numpy as np
import pytest

from dasc_ros import DascError, Recognizer, Settings, train
from dasc_ros.classification.extension import extend_svm
from dasc_ros.classification.svm import learn_svm
from dasc_ros.coding.search import unit_rows
from dasc_ros.editing import add_classes, remove_class
from dasc_ros.records import Instance, Photo
from tools.photo_sets import dataset_of, photos_of

SMALL = Settings.preset("categories").changed({"codewords": 64, "resolution": 128})


def vectors_of(labels, seed):
    """Like pooled codes, they have far more in common than not."""
    looks = np.random.default_rng(0).random((7, 500))
    noise = np.random.default_rng(seed).random((len(labels), 500))
    return unit_rows(3 * looks[-1] + looks[labels] + 2 * noise)


@pytest.mark.parametrize("has_means", [True, False])
def test_a_new_class_is_learned_and_the_old_ones_stay(has_means):
    old, new, every = np.repeat(range(4), 10), np.full(10, 4), np.repeat(range(5), 40)
    svm = learn_svm(vectors_of(old, 1), old, SMALL)
    svm = svm if has_means else replace(svm, means=None, counts=None)
    svm = extend_svm(svm, vectors_of(new, 2), new, SMALL.svm_cost, lambda: vectors_of([5] * 5, 3))
    answers = np.array([svm.chances(vector).argmax() for vector in vectors_of(every, 4)])
    assert (answers == every).reshape(5, -1).mean(axis=1).min() > 0.9
    assert svm.counts.tolist() == [10 * has_means] * 4 + [10]


def test_a_categories_model_is_added_to_replaced_in_and_removed_from(products):
    def crops(product, name):
        boxes = ((photo.image, np.int32(photo.objects[0].box)) for photo in photos_of(product, 4))
        return [Photo(image[box[1] : box[3], box[0] : box[2]], (Instance(name),)) for image, box in boxes]

    def names(model):
        return [Recognizer(model).recognize(crops(product, "")[0].image).label for product in products]

    model = train(dataset_of(crops(products[0], "a") + crops(products[1], "b")), SMALL)
    assert names(add_classes(model, dataset_of(crops(products[2], "c")))) == ["a", "b", "c"]
    assert names(add_classes(model, dataset_of(crops(products[2], "a")))) == ["a", "b", "a"]
    swapped = add_classes(model, dataset_of(crops(products[1], "a") + crops(products[0], "b")), replace=True)
    assert names(swapped)[:2] == ["b", "a"]
    assert names(remove_class(model, "a")) == ["b"] * 3


def test_an_svm_on_class_dictionaries_says_why_it_cannot_change(products):
    settings = Settings.preset("paper").changed({"classifier": "svm", "atoms": 16})
    model = train(dataset_of(photos_of(products[0], 2) + photos_of(products[1], 2)), settings)
    with pytest.raises(DascError, match="codes that change with its classes"):
        remove_class(model, "tea")
