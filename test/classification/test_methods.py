"""Each method of the two papers trains, saves, loads and names new pictures."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import Model, Recognizer, Settings, train
from dasc_ros.cli.main import run
from dasc_ros.errors import DataError, ModelError, SettingsError
from dasc_ros.io.images import write_image
from dasc_ros.records import Dataset, Instance, Photo, Sample
from dasc_ros.settings.whole_images import ENCODERS
from tools import rendering

SMALL = {
    "atoms": 32,
    "class_features": 200,
    "codewords": 48,
    "class_codewords": 16,
    "patch_size": 20,
    "zoom": 1,
}
METHODS = {
    "response": ("paper", {}),
    "reconstruction": ("paper", {"classifier": "reconstruction"}),
    "cross_validated": ("paper", {"cross_validate": True}),
    **{name: ("paper", {"classifier": "svm", "encoder": name}) for name in ENCODERS},
    "joined": ("paper", {"classifier": "svm", "encoder": "category_saliency", "joined_encoder": "dasc"}),
    "averaged": (
        "paper",
        {"classifier": "svm", "keypoints": "grid", "pooling": "average", "whitened_size": 0},
    ),
    "categories": ("categories", {}),
}
SHAPES = ("discs", "squares", "strokes")


def picture(shape, seed):
    """One kind of shape, in random places and colours."""
    random, image = np.random.default_rng([seed, SHAPES.index(shape)]), np.full((120, 160, 3), 30, np.uint8)
    for top, left in np.ndindex(4, 5):
        x, y = (np.array([left, top]) * 30 + random.integers(12, 22, 2)).tolist()
        colour = random.integers(130, 255, 3).tolist()
        if shape == "discs":
            cv2.circle(image, (x, y), 5, colour, -1, cv2.LINE_AA)
        elif shape == "squares":
            cv2.rectangle(image, (x - 9, y - 9), (x + 9, y + 9), colour, -1)
        else:
            cv2.line(image, (x - 8, y - 8), (x + 8, y + 8), colour, 2, cv2.LINE_AA)
    return image


def dataset(shapes=SHAPES, count=6):
    photos = [Photo(picture(shape, seed), (Instance(shape),)) for shape in shapes for seed in range(count)]
    return Dataset(
        shapes, [Sample("drawn", (each.objects[0].label,), lambda each=each: each) for each in photos]
    )


def settings_of(method):
    preset, changes = METHODS[method]
    return Settings.preset(preset).changed(SMALL | changes)


@pytest.mark.parametrize("method", METHODS)
def test_a_method_survives_its_file_and_names_new_pictures(method, tmp_path):
    model = train(dataset(), settings_of(method))
    model.save(tmp_path / "shapes.dasc")
    trained, loaded = Recognizer(model), Recognizer.load(tmp_path / "shapes.dasc")
    for shape in SHAPES:
        result = loaded.recognize(picture(shape, 100))
        assert result.label == shape
        assert dict(result.ranking) == pytest.approx(
            dict(trained.recognize(picture(shape, 100)).ranking), abs=1e-5
        )
        assert sum(score for _, score in result.ranking) == pytest.approx(1, abs=1e-4)
        assert any(result.features.labels) == model.settings.uses_dictionaries
        assert loaded.recognize(cv2.cvtColor(picture(shape, 100), cv2.COLOR_BGR2GRAY)).label == shape
    assert loaded.recognize(np.zeros((50, 50), np.uint8)).label is None
    assert loaded.recognize(np.zeros((1, 1, 3), np.uint8)).label is None


@pytest.mark.parametrize("method", ["joined", "categories"])
def test_the_seed_decides_the_classifier(method):
    first, again, other = (
        train(dataset(), settings_of(method).changed({"seed": seed})).classifier.svm.weights
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("method", ["category_saliency", "sparse", "categories"])
def test_one_picture_a_class_is_enough(method):
    model = train(dataset(count=1), settings_of(method))
    assert [report.recall for report in model.reports] == [None] * 3
    assert Recognizer(model).recognize(picture("strokes", 0)).label == "strokes"


def test_cross_validation_refuses_a_single_class():
    with pytest.raises(DataError, match="two classes or more"):
        train(dataset(SHAPES[:1]), settings_of("cross_validated"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoder": "llc"}, "only classifier 'svm'"),
        ({"classifier": "svm", "form": "located", "whitened_size": 0}, "other than 'dasc'"),
        ({"classifier": "svm", "encoder": "llc", "form": "unsigned", "whitened_size": 32}, "whitened_size 0"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(changes, cause):
    with pytest.raises(SettingsError, match=cause):
        Settings().changed(changes)


def damaged(classifier):
    first, second = classifier.vocabularies
    svm, whitening = classifier.svm, first.whitening
    yield replace(classifier, vocabularies=(first,))
    yield replace(classifier, vocabularies=(second, first))
    for words in (
        None,
        first.words[1:],
        first.words[:0],
        first.words[:, 1:],
        first.words * 1e30,
        np.ones(()),
    ):
        yield replace(classifier, vocabularies=(replace(first, words=words), second))
    for wrong in (None, whitening._replace(mean=whitening.mean[1:])):
        yield replace(classifier, vocabularies=(replace(first, whitening=wrong), second))
    for weights in (svm.weights[1:], svm.weights[:, 1:], svm.weights * np.nan, svm.weights.ravel()):
        yield replace(classifier, svm=replace(svm, weights=weights))
    yield replace(classifier, svm=replace(svm, biases=svm.biases[1:]))
    yield replace(classifier, svm=replace(svm, sharpness=-1.0))


def test_a_classifier_that_does_not_fit_is_refused_before_any_kernel_sees_it(tmp_path):
    model = train(dataset(count=2), settings_of("categories"))
    for classifier in damaged(model.classifier):
        replace(model, classifier=classifier).save(tmp_path / "bad.dasc")
        with pytest.raises(ModelError, match="classifier does not fit"):
            Recognizer.load(tmp_path / "bad.dasc")


def test_the_command_line_trains_and_evaluates_a_method(tmp_path):
    for split, seeds in (("train", range(4)), ("test", range(100, 102))):
        for shape in SHAPES:
            (tmp_path / split / shape).mkdir(parents=True)
            for seed in seeds:
                write_image(tmp_path / split / shape / f"{seed}.png", picture(shape, seed))
    changes = SMALL | {"classifier": "svm", "encoder": "salient"}
    options = [word for name, value in changes.items() for word in ("--set", f"{name}={value}")]
    model, scores = str(tmp_path / "m.dasc"), tmp_path / "scores.json"
    assert not run(["train", str(tmp_path / "train"), "-o", model, "--preset", "paper", *options])
    assert not run(["evaluate", model, str(tmp_path / "test"), "--json", str(scores)])
    assert Model.load(model).settings == settings_of("salient")
    assert json.loads(scores.read_text())["image_confusion"]["matrix"] == (2 * np.eye(3)).tolist()


def test_an_svm_can_name_the_image_beside_the_detector(class_folders, products):
    changes = {"atoms": 32, "background_atoms": 64, "copies": 0, "max_features": 300, "classifier": "svm"}
    recognizer = Recognizer(train(class_folders, Settings().changed(changes)))
    for product in products:
        view = rendering.render([rendering.Placement(product)], seed=5).image
        assert recognizer.recognize(view).label == product.name
