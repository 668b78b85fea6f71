import shutil
import subprocess
import sys

import pytest

from dasc_ros import Model
from dasc_ros.editing import locked, remove_class
from tools import rendering
from tools.recordings import write_video

SMALL = [
    "--set",
    "atoms=32",
    "--set",
    "background_atoms=64",
    "--set",
    "copies=0",
    "--set",
    "max_features=300",
]


@pytest.fixture
def data(tmp_path, products):
    rendering.write_class_folders(
        tmp_path / "data", [products[0], rendering.plain_product()], 4, backgrounds=1
    )
    return (tmp_path / "data" / products[0].name).rename(tmp_path / "data" / "ココア 2").parent


def test_train_inspect_add_and_remove(dasc, data, products, tmp_path):
    trained = dasc("train", data, "-o", "new/m.dasc", "--seed", "7", "--threads", "1", *SMALL)
    inspected = dasc("inspect", "new/m.dasc")
    plain = rendering.plain_product().name
    for outcome in (trained, inspected):
        assert outcome.status == 0
        assert "\nココア 2 " in outcome.out
        assert f"Warning: {plain}" in outcome.out
    assert "the objects preset, with" in inspected.out and "seed: 7" in inspected.out

    (tmp_path / "more/tea").mkdir(parents=True)
    write_video(
        tmp_path / "more/tea/turn.mp4", [view.image for view in rendering.training_views(products[1], 4)]
    )
    assert dasc("add", "new/m.dasc", "more").status == 0
    assert dasc("remove", "new/m.dasc", plain, "-o", "less.dasc").status == 0
    assert set(Model.load("new/m.dasc").classes) == {"ココア 2", plain, "tea"}
    assert set(Model.load("less.dasc").classes) == {"ココア 2", "tea"}


def test_failed_training_keeps_the_previous_model(dasc, data, model_path, tmp_path):
    shutil.copy(model_path, "m.dasc")
    (data / "ココア 2" / "view_01.jpg").write_text("not a photo")
    assert dasc("train", data, "-o", "m.dasc", *SMALL).refused("view_01.jpg")
    assert (tmp_path / "m.dasc").read_bytes() == model_path.read_bytes()


def test_training_says_what_it_read_before_it_starts(dasc, data, labelled_split):
    (data / "ココア 2" / "view_01.jpg").write_text("not a photo")
    outcome = dasc("train", data, labelled_split, "-o", "m.dasc", *SMALL)
    assert outcome.refused("view_01.jpg")
    layout, counts = outcome.out.splitlines()[:2]
    assert layout.startswith(f"Read class folders in {data}; YOLO labels in {labelled_split}")
    assert counts == "15 photos: 26 objects of 5 classes, and 1 background photo"


def test_add_says_what_it_added_or_replaced(dasc, model_path, class_folders, products, tmp_path):
    shutil.copy(model_path, "m.dasc")
    more = rendering.write_class_folders(tmp_path / "more", products[:1], 5, backgrounds=0)
    (more / "cocoa" / "view_00.jpg").unlink()  # all series of views start from the front
    (more / "cocoa" / "view_00_mask.png").unlink()
    assert "Added nothing to cocoa" in dasc("add", "m.dasc", class_folders).out
    assert "Added 4 views to cocoa: it now has 16" in dasc("add", "m.dasc", more).out
    assert "Replaced cocoa: it had 16 views, and now has 4" in dasc("add", "m.dasc", more, "--replace").out
    assert [each.views for each in Model.load("m.dasc").reports] == [4, 12, 12]


def test_two_edits_at_once_both_land(model_path, tmp_path):
    model = shutil.copy(model_path, tmp_path / "m.dasc")
    (tmp_path / "link.dasc").symlink_to(model)
    command = [sys.executable, "-m", "dasc_ros.cli", "remove", tmp_path / "link.dasc", "tea"]
    with locked(model):
        first = Model.load(model)
        second = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert "Waiting for another command" in second.stdout.readline()
        remove_class(first, "pasta").save(model)
    assert "Removed tea" in second.communicate()[0]
    assert Model.load(model).classes == ("cocoa",)
