import io
import json
import resource
import signal
import subprocess
import sys
import zipfile
from dataclasses import MISSING, fields, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from dasc_ros import Model, Recognizer, Settings, train
from dasc_ros.editing import add_classes
from dasc_ros.errors import ModelError
from tools.photo_sets import dataset_of, photos_of
from tools.rendering import Placement, render

FIXTURES = Path(__file__).parent / "fixtures"
OBJECTS, CATEGORIES = FIXTURES / "v1_objects.dasc", FIXTURES / "v1_categories.dasc"
each_format_1_file = pytest.mark.parametrize(
    "path", [OBJECTS, FIXTURES / "v1_paper.dasc", CATEGORIES], ids=lambda path: path.stem
)
SCENE = cv2.imread(str(FIXTURES / "scene.jpg"))
SEEDED = settings(max_examples=150, derandomize=True, deadline=None)


def arrays_of(path):
    with np.load(path) as archive:
        return dict(archive)


def write(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


def with_header(arrays, change):
    header = json.loads(bytes(arrays["header"]))
    change(header)
    return arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


def works_or_is_refused(path):
    try:
        recognizer = Recognizer.load(path)
    except ModelError as error:
        assert "\n" not in str(error)
        return False
    for each in recognizer.recognize(SCENE, min_score=0).detections:
        assert each.label in recognizer.model.classes and np.isfinite([each.score, *each.box]).all()
    return True


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.dasc"


@pytest.fixture(scope="module")
def both_formats(products, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "current.dasc"
    train(dataset_of(photos_of(products[0], 2)), Settings(atoms=32, background_atoms=32, copies=0)).save(path)
    return [OBJECTS, CATEGORIES, path]


@each_format_1_file
@pytest.mark.parametrize("frame", ["colour", "grey"])
def test_a_model_of_format_1_gives_the_results_of_its_release(path, frame):
    """These files never change: a new format needs a migration that keeps this test passing."""
    expected = json.loads(path.with_suffix(".json").read_text())
    recognizer = Recognizer.load(path)
    result = recognizer.recognize(
        SCENE if frame == "colour" else cv2.cvtColor(SCENE, cv2.COLOR_BGR2GRAY), 0.1
    )
    assert list(recognizer.model.classes) == expected["classes"]
    assert dict(result.ranking) == pytest.approx(expected[frame]["ranking"], abs=0.01)
    for found, (label, score, box) in zip(result.detections, expected[frame]["detections"], strict=True):
        assert found.label == label
        assert logit(found.score) == pytest.approx(logit(score), abs=0.15)
        assert found.box == pytest.approx(box, abs=0.5)


@each_format_1_file
def test_a_model_of_format_1_can_be_added_to(path, scratch, products):
    cocoa, _, pasta = products
    # The SVM's 24 codewords tell two fronts apart only if they are shown together.
    known = photos_of(cocoa, 3)[:2] if path == CATEGORIES else photos_of(cocoa, 3)[1:]
    add_classes(Model.load(path), dataset_of(known + photos_of(pasta, 4))).save(scratch)
    old, new = Model.load(path), Recognizer.load(scratch)
    assert [each.views for each in new.model.reports] == [old.reports[0].views + 2, old.reports[1].views, 4]
    for product in products:
        scene = render([Placement(product, yaw=5)])
        left, top, right, bottom = map(int, scene.objects[0].box)
        assert (
            new.recognize(scene.image if old.settings.detect else scene.image[top:bottom, left:right]).label
            == product.name
        )


def test_every_newer_setting_says_what_format_1_had():
    stored = json.loads(bytes(arrays_of(OBJECTS)["header"]))["content"]["settings"]
    assert [
        each.name
        for each in fields(Settings)
        if each.name not in stored and each.metadata["formerly"] is MISSING
    ] == []


def test_the_stored_weights_give_the_scores(scratch):
    model = Model.load(OBJECTS)
    assert model.weights.revision is None
    doubting = model.weights.colour | {"constant": model.weights.colour["constant"] - 6}
    replace(model, weights=replace(model.weights, colour=doubting)).save(scratch)
    usual, lowered = (Recognizer.load(path).recognize(SCENE, 0).detections[0] for path in (OBJECTS, scratch))
    assert logit(usual.score) - logit(lowered.score) == pytest.approx(6, abs=0.01)


@each_format_1_file
def test_saving_loses_nothing(path, scratch):
    Model.load(path).save(scratch)
    before, after = arrays_of(path), arrays_of(scratch)
    kept = {each.tobytes() for each in after.values()}
    dropped = {name for name, each in before.items() if each.size and each.tobytes() not in kept} - {"header"}
    never_read = {f"model.background.{name}" for name in ("moment", "catalogue.keypoints", "catalogue.views")}
    assert dropped <= never_read
    assert json.loads(bytes(after["header"]))["version"] == 2
    old, new = (Recognizer.load(each) for each in (path, scratch))
    assert (new.model.settings, new.model.reports) == (old.model.settings, old.model.reports)
    assert new.recognize(SCENE, min_score=0).detections == old.recognize(SCENE, min_score=0).detections
    assert new.recognize(SCENE).ranking == old.recognize(SCENE).ranking


def test_a_full_disk_leaves_the_old_model(tmp_path):
    path, model = tmp_path / "model.dasc", Model.load(OBJECTS)
    path.write_bytes(b"the old model")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(ModelError, match="cannot write"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"the old model")]


def test_each_kind_of_wrong_file_is_named(tmp_path):
    arrays = arrays_of(OBJECTS)
    (tmp_path / "empty").touch()
    causes = {
        tmp_path / "missing": "cannot read the model",
        tmp_path: "cannot read the model",
        tmp_path / "empty": "not a dasc model",
        FIXTURES / "scene.jpg": "not a dasc model",
        write(tmp_path / "pickle", arrays | {"header": np.array([print], object)}): "not a dasc model",
        write(
            tmp_path / "newer", with_header(arrays, lambda header: header.update(version=3))
        ): "update dasc_ros",
        write(
            tmp_path / "later",
            with_header(arrays, lambda header: header["content"]["settings"].update(sonar=1)),
        ): "'model.settings.sonar'.*update dasc_ros",
    }
    for path, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            Model.load(path)


def test_claims_of_huge_arrays_are_refused_cheaply(tmp_path):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "|u1", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "claim", "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.npy", claim.getvalue() + bytes(2**27))
    script = """
import resource, sys
from dasc_ros import DascError, Model
room = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 64 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        Model.load(path)
    except DascError as error:
        print(error)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "claim", tmp_path / "bomb"], text=True
    )
    claimed, bomb = output.splitlines()
    assert "damaged" in claimed and "more than it holds" in bomb


@SEEDED
@given(st.data())
def test_damaged_bytes_are_noticed_or_harmless(scratch, data):
    content = bytearray(OBJECTS.read_bytes())
    # The zip's own records lie at both ends.
    at = data.draw(st.integers(-3000, 300) | st.integers(0, len(content) - 1))
    content[at] ^= data.draw(st.integers(1, 255))
    scratch.write_bytes(content[: data.draw(st.sampled_from([None, None, at]))])
    if works_or_is_refused(scratch):
        assert (
            Recognizer.load(scratch).recognize(SCENE).detections
            == Recognizer.load(OBJECTS).recognize(SCENE).detections
        )


@SEEDED
@given(st.data())
def test_no_array_can_crash_recognition(scratch, both_formats, data):
    arrays = arrays_of(data.draw(st.sampled_from(both_formats)))
    name = data.draw(st.sampled_from(sorted(arrays)))
    old, value = (
        arrays[name],
        data.draw(st.sampled_from([0, -1, -2, 1e-7, 127, 6e4, 2**31 - 1, 1e38, np.nan])),
    )
    with np.errstate(all="ignore"):
        filled = np.full(old.shape, value).astype(old.dtype)
        changes = [filled, np.where(np.arange(old.size).reshape(old.shape) % 3, old, filled)]
        changes += [
            old[1:],
            old[..., 1:],
            old[:0],
            old.T,
            old.ravel(),
            old.astype(np.int64),
            np.zeros((), old.dtype),
        ]
        works_or_is_refused(write(scratch, arrays | {name: data.draw(st.sampled_from(changes))}))


@SEEDED
@given(st.data())
def test_no_header_can_crash_recognition(scratch, both_formats, data):
    path = data.draw(st.sampled_from(both_formats))

    def change(node):
        key = data.draw(st.sampled_from(sorted(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 9)):
            return change(node[key])
        node[key] = data.draw(
            st.sampled_from([None, True, False, -1, 0, 3, 16, 10**30, 0.0, 0.5, "", "array", [], {}])
        )
        return None

    works_or_is_refused(
        write(scratch, with_header(arrays_of(path), lambda header: change(header["content"])))
    )
