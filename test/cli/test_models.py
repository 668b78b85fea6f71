import shutil

import pytest

from dasc_ros import Model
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
