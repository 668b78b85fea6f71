"""Objects in cluttered photos with no labels: small, off centre, and never twice in one scene."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from dasc_ros import Recognizer, Settings, train
from dasc_ros.editing import add_classes
from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.segmentation import find_extents
from dasc_ros.records import Dataset, Instance, Photo, Sample
from tools.rendering import Placement, render

SIZE = (480, 360)
PLACES = [(0.22, 0.3), (0.78, 0.7), (0.25, 0.7), (0.75, 0.3)]
QUICK = Settings(atoms=64, background_atoms=128, copies=1)


def snapshot(number, *products):
    """The products lie in opposite corners."""
    random = np.random.default_rng(number)
    placements = [
        Placement(product, PLACES[(number % 4) ^ at], 0.75, random.uniform(-40, 40), random.uniform(-15, 15))
        for at, product in enumerate(products)
    ]
    scene = render(placements, dead_leaves(random, *SIZE))
    return Photo(scene.image, tuple(each for each in scene.objects if each.label == products[0].name))


def unlabelled(photo):
    return Photo(photo.image, (Instance(photo.objects[0].label),))


def dataset_of(photos):
    samples = [
        Sample(f"folder/{at}.jpg", tuple(each.label for each in photo.objects), lambda photo=photo: photo)
        for at, photo in enumerate(photos)
    ]
    return Dataset(tuple(dict.fromkeys(label for each in samples for label in each.labels)), samples)


def fits(samples, photos):
    """For each true object in the samples, the best IoU of a box that was found."""
    pairs = ((each.load(), photos[int(each.source[7:-4])]) for each in samples)
    tables = (overlaps(*([each.box for each in photo.objects] for photo in pair)) for pair in pairs)
    return np.concatenate([table.max(axis=0) for table in tables])


@pytest.fixture(scope="module")
def lesson(products, unknown_product, tmp_path_factory):
    """Two classes, each beside a carton that is in all photos of both. The last photo lacks its object."""
    photos = [snapshot(number, products[number // 6], unknown_product) for number in range(12)]
    photos.append(Photo(snapshot(12, products[2]).image, photos[-1].objects))
    folder = tmp_path_factory.mktemp("lesson") / "outlines"
    model = train(dataset_of(list(map(unlabelled, photos))), QUICK, outlines=folder)
    return SimpleNamespace(photos=photos, model=model, folder=folder)


def test_what_recurs_in_its_own_class_alone_is_learned(lesson, products, unknown_product):
    recognizer = Recognizer(lesson.model)
    for product in products[:2]:
        photo = snapshot(50, product, unknown_product)
        (found,) = recognizer.recognize(photo.image).detections
        assert found.label == product.name and overlaps(found.box, photo.objects[0].box) > 0.75


def test_a_photo_without_the_object_is_left_out_and_named(lesson, products):
    first, second = (lesson.model.by_name[product.name].report for product in products[:2])
    assert (first.views, second.views) == (6, 6)
    assert not any("left out" in warning for warning in first.warnings)
    assert "1 photo(s) were left out" in second.warnings[0] and ": 12.jpg;" in second.warnings[0]
    assert len(lesson.model.log) == 12


def test_the_written_outlines_are_a_split_that_training_takes_back(lesson):
    written = [sample.load() for sample in read_dataset(lesson.folder).samples]
    assert len(written) == 12 and (lesson.folder / "contact_sheet_01.jpg").is_file()
    for photo in written:
        true = min(lesson.photos, key=lambda each: cv2.norm(each.image, photo.image))
        (found,) = photo.objects
        assert found.label == true.objects[0].label and overlaps(found.box, true.objects[0].box) > 0.7


def test_each_copy_gets_its_own_outline(products):
    photos = [snapshot(number, products[0]) for number in range(5)] + [snapshot(5, *products[:1] * 2)]
    found = fits(find_extents(dataset_of(list(map(unlabelled, photos)))).dataset.samples, photos)
    assert len(found) == 7 and found.min() > 0.7


@pytest.mark.parametrize("wanted", [0, 1])
def test_one_label_says_which_of_two_recurring_things_is_meant(products, wanted):
    photos = [snapshot(number, products[wanted], products[1 - wanted]) for number in range(5)]
    samples = find_extents(dataset_of([photos[0], *map(unlabelled, photos[1:])])).dataset.samples
    assert [len(sample.labels) for sample in samples] == [1] * 5
    assert fits(samples, photos).min() > 0.7


def test_a_model_finds_its_own_class_in_one_more_photo(lesson, products, tmp_path):
    photo = snapshot(60, products[0], products[2])
    model = add_classes(lesson.model, dataset_of([unlabelled(photo)]), outlines=tmp_path / "new")
    assert model.by_name[products[0].name].report.views == 7
    (found,) = read_dataset(tmp_path / "new").samples[0].load().objects
    assert overlaps(found.box, photo.objects[0].box) > 0.7


def test_a_photo_that_lacks_a_known_class_is_not_added_to_it(lesson, products):
    photo = Photo(snapshot(61, products[2]).image, (Instance(products[0].name),))
    with pytest.raises(DataError, match="not found for sure in any of the new photos"):
        add_classes(lesson.model, dataset_of([photo]))


def test_a_class_in_which_nothing_recurs_is_called_a_guess():
    random = np.random.default_rng(0)
    photos = [Photo(dead_leaves(random, *SIZE), (Instance("thing"),)) for _ in range(3)]
    assert "nothing recurs in its photos" in train(dataset_of(photos), QUICK).reports[0].warnings[0]


@pytest.mark.parametrize("second", [Instance("b"), Instance("b", (5, 5, 60, 60))])
def test_two_objects_in_a_photo_need_boxes(products, second):
    photo = replace(snapshot(0, products[0]), objects=(Instance("a"), second))
    with pytest.raises(DataError, match=r"0\.jpg names 2 objects"):
        train(dataset_of([photo]), QUICK)
