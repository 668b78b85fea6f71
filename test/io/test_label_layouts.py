"""Whole trees, as tools export them: each label file is used, or named in an error."""

import json
import shutil
from contextlib import suppress
from unicodedata import normalize
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset

NAMES = "names: [mug, tea]"
MUG, TEA = "0 0.25 0.5 0.25 0.5\n", "1 0.25 0.5 0.25 0.5\n"


def voc(label):
    box = "<bndbox><xmin>8</xmin><ymin>12</ymin><xmax>24</xmax><ymax>36</ymax></bndbox>"
    return f"<annotation><object><name>{label}</name>{box}</object></annotation>"


def labelme(label):
    shape = {"label": label, "shape_type": "rectangle", "points": [[8, 12], [24, 36]]}
    return json.dumps({"shapes": [shape], "imagePath": "renamed since.png"})


def coco(label, name="a.png"):
    lists = {"images": [{"id": 1, "file_name": name}], "categories": [{"id": 1, "name": label}]}
    return json.dumps(lists | {"annotations": [{"image_id": 1, "category_id": 1, "bbox": [8, 12, 16, 24]}]})


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


BESIDE = {"a.png": None, "a.txt": MUG, "b.png": None, "b.txt": TEA}
APART = {"images/a.png": None, "labels/a.txt": MUG, "images/b.png": None, "labels/b.txt": TEA}
SPLIT = APART | {"data.yaml": NAMES}
DEVKIT = {
    "JPEGImages/a.png": None,
    "JPEGImages/b.png": None,
    "Annotations/a.xml": voc("mug"),
    "Annotations/b.xml": voc("tea"),
}
DIVIDED = DEVKIT | {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\r\n"}
YEARS = {
    "data.yaml": NAMES,
    **{f"images/{split}2017/a.png": None for split in ("train", "val")},
    "labels/train2017/a.txt": MUG,
    "labels/val2017/a.txt": TEA,
}
SUBSETS = {
    **{f"images/{subset}/a.png": None for subset in ("Day", "Night")},
    "annotations/instances_Day.json": coco("mug"),
    "annotations/instances_Night.json": coco("tea"),
}
LISTED = SPLIT | {"train.txt": "./images/a.png\n", "val.txt": "/content/set/images/b.png\n"}
STALE = SPLIT | {"old.json": coco("cup")}


def labels_in(root, path):
    """By the image's path."""
    dataset = read_dataset(root / path)
    return {sample.source.removeprefix(f"{root}/"): sample.labels for sample in dataset.samples}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            under("obj_train_data", BESIDE)
            | {"obj.names": "mug\ntea", "train.txt": "data/obj_train_data/a.png"},
            id="CVAT's YOLO 1.1",
        ),
        pytest.param(
            under("train", APART) | {"data.yaml": f"train: ../train/images\nval: ../valid/images\n{NAMES}"},
            id="Roboflow's with one split",
        ),
        pytest.param(
            under("train", BESIDE | {"_darknet.labels": "mug\ntea"}) | {"README.txt": "Hello"}, id="Darknet"
        ),
        pytest.param(under("VOCdevkit/VOC2012", DEVKIT | {"SegmentationClass/a.png": None}), id="VOCdevkit"),
        pytest.param(
            DEVKIT | {"ImageSets/Main/default.txt": "a\nb", "labelmap.txt": "mug:0,0,0::"}, id="CVAT's VOC"
        ),
        pytest.param(under("downloads/export", SPLIT), id="the parent of an export"),
        pytest.param(
            APART | {"pantry.yaml": f"train: images\nval: images\n{NAMES}", "hyp.yaml": "lr: 1"},
            id="any YAML",
        ),
        pytest.param(
            SPLIT | {"classes.txt": "mug", "labels/notes.txt": "done on Monday"}, id="lists that agree"
        ),
        pytest.param(
            {
                "mon/a.png": None,
                "mon/a.json": labelme("mug"),
                "tue/a.png": None,
                "tue/a.json": labelme("tea"),
            },
            id="labelme in subfolders",
        ),
        pytest.param(
            {"jpg/a.png": None, "jpg/b.png": None, "xml/a.xml": voc("mug"), "xml/b.png.xml": voc("tea")},
            id="folders of any name",
        ),
        pytest.param(
            {
                **under("one", {"classes.txt": "mug", "a.png": None, "a.txt": MUG}),
                **under("two", {"classes.txt": "tea", "a.png": None, "a.txt": MUG}),
            },
            id="two exports that number their classes apart",
        ),
    ],
)
def test_the_root_of_an_export_gives_its_labelled_classes(write, files):
    assert list(labels_in(write(files), ".").values()) == [("mug",), ("tea",)]


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        (YEARS, "images/val2017", {"images/val2017/a.png": ("tea",)}),
        (YEARS, "labels/train2017", {"images/train2017/a.png": ("mug",)}),
        (DIVIDED, "ImageSets/Main/val.txt", {"JPEGImages/b.png": ("tea",)}),
        (LISTED, "val.txt", {"images/b.png": ("tea",)}),
        (SUBSETS, "annotations/instances_Night.json", {"images/Night/a.png": ("tea",)}),
        (SUBSETS, "images/Day", {"images/Day/a.png": ("mug",)}),
        (
            {
                "val2017/a.png": None,
                "train2017/a.png": None,
                "annotations/instances_val2017.json": coco("tea"),
            },
            "val2017",
            {"val2017/a.png": ("tea",)},
        ),
        (STALE, "old.json", {"images/a.png": ("cup",)}),
        (STALE, "labels", {"images/a.png": ("mug",), "images/b.png": ("tea",)}),
    ],
)
def test_one_split_and_one_source_can_be_chosen(write, files, given, expected):
    assert labels_in(write(files), given) == expected


@pytest.mark.parametrize("given", [".", "../labels", ".."])
def test_a_path_may_be_relative_to_any_folder_of_the_export(write, monkeypatch, given):
    monkeypatch.chdir(write(SPLIT) / "images")
    assert [sample.load().objects[0].label for sample in read_dataset(given).samples] == ["mug", "tea"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (YEARS, "several splits; give one of .*images/train2017, .*images/val2017"),
        (DIVIDED, "several splits; give one of .*Main/train.txt, .*Main/val.txt"),
        (LISTED, "several splits; give one of .*train.txt, .*val.txt"),
        (SPLIT | under("test", APART), "several splits"),
        (
            under("a", APART) | under("b", APART) | {"data.yaml": f"train: a/images\nval: b/images\n{NAMES}"},
            "several splits; give one of .*a/images, .*b/images",
        ),
        (SUBSETS, "several COCO files; give one of .*Day.json, .*Night.json"),
        (STALE, r"several formats: YOLO \(.*a.txt and 1 more\) and COCO \(.*old.json\)"),
        (
            SPLIT | {"classes.txt": "tea\nmug"},
            "classes.txt calls class 0 'tea', but .*data.yaml calls it 'mug'",
        ),
        (SPLIT | {"labels/c.txt": MUG}, "c.txt: there is no image of its name"),
        (SPLIT | {"images/x/c.png": None, "labels/c.txt": MUG}, "c.txt: there is no image of its name"),
        (DEVKIT | {"Annotations/c.xml": voc("mug")}, "c.xml: there is no image of its name"),
        (SPLIT | {"labels/A.txt": TEA}, "a.png is labelled twice: by .*A.txt and by .*a.txt"),
        (SPLIT | {"images/a.jpg": None}, "could mean .*a.jpg or .*a.png"),
        (SPLIT | {"labels/b.txt": "tea 8 12 24 36"}, "b.txt, line 1: 'tea' is not a number"),
        (DEVKIT | {"Annotations/b.xml": "\0\0lost"}, "b.xml: not XML"),
        (under("mug", {"a.png": None, "a.txt": MUG}), "mug holds YOLO labels, but no data.yaml"),
        (BESIDE | {"classes.txt": "mug\ntea", "to do/c.png": None}, "no image in .*to do has a label file"),
        ({"JPEGImages/a.png": None, "SegmentationClass/a.png": None}, "VOC's segmentation masks"),
    ],
)
def test_what_is_ambiguous_or_left_over_is_named(write, files, cause):
    with pytest.raises(DataError, match=cause):
        read_dataset(write(files))


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("labelTxt/a.txt", "imagesource:me\n8 12 24 12 24 36 8 36 mug 0", "DOTA text with oriented boxes"),
        ("label_2/a.txt", "mug 0.00 0 -1.5 8 12 24 36 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5", "KITTI text"),
        ("annotations.xml", "<annotations><image name='a.png'/></annotations>", "CVAT XML"),
        ("a.json", '[{"image": "a.png", "annotations": [{"coordinates": {"x": 1}}]}]', "Create ML JSON"),
        ("tasks.json", '[{"annotations": [{"result": [{"type": "rectanglelabels"}]}]}]', "Label Studio JSON"),
        ("_annotations.csv", "filename,width,height,class,xmin,ymin,xmax,ymax", "a CSV table of boxes"),
        ("_annotations.txt", "a.png 8,12,24,36,0", "Keras YOLO text"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, name, content, kind):
    with pytest.raises(DataError, match=f"{name} is {kind}, which is not read"):
        read_dataset(write({"photos/a.png": None, name: content}))


def test_photos_without_labels_in_class_folders_are_not_background(write):
    photos = dict.fromkeys(["Green_Tea/a.png", "Green_Tea/b.png", "mug/a.png", "background/a.png"])
    root = write(photos | {"Green_Tea/a.json": labelme("green tea")})
    dataset = read_dataset(root)
    assert dataset.classes == ("green tea", "mug")
    assert {
        sample.source.removeprefix(f"{root}/"): [(each.label, each.box) for each in sample.load().objects]
        for sample in dataset.samples
    } == {
        "Green_Tea/a.png": [("green tea", (8, 12, 24, 36))],
        "Green_Tea/b.png": [("green tea", None)],
        "mug/a.png": [("mug", None)],
        "background/a.png": [],
    }


def test_previews_and_masks_are_not_background_but_negatives_are(write):
    extras = dict.fromkeys(["images/empty/c.png", "images/a_mask.png", "previews/a.png"])
    root = write(under("mug", SPLIT | extras))
    assert list(labels_in(root, ".").values()) == [("mug",), ("tea",), ()]
    assert "previews/a.png" in read_dataset(root).notes[0]


def test_names_that_differ_only_in_case_keep_their_own_labels(write):
    root = write({"classes.txt": "mug\ntea", "a.png": None, "a.txt": MUG, "A.png": None, "A.txt": TEA})
    assert labels_in(root, ".") == {"A.png": ("tea",), "a.png": ("mug",)}


SPELLINGS = st.sampled_from([str, str.upper, quote, lambda name: normalize("NFD", name)])


@settings(
    derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
@given(
    st.text("aB1 é-ñ한(.", max_size=6), SPELLINGS, SPELLINGS, st.sampled_from(["txt", "xml", "json", "coco"])
)
def test_any_spelling_of_a_name_finds_its_image(write, tmp_path, typed, of_image, of_label, kind):
    shutil.rmtree(tmp_path)
    image, label = (f"{spell('caté')}/{spell(f'x{typed}y')}" for spell in (of_image, of_label))
    content = {"txt": MUG, "xml": voc("mug"), "json": labelme("mug")}.get(kind)
    labels = {f"labels/{label}.{kind}": content} if content else {"all.json": coco("mug", f"{label}.png")}
    root = write({"data.yaml": NAMES, f"images/{image}.png": None} | labels)
    assert labels_in(root, ".") == {f"images/{image}.png": ("mug",)}


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(["a", "a.png", "./images/b.png", '"a"', ""]) | st.text(max_size=8), max_size=4)
)
def test_any_list_of_images_gives_some_of_them_or_our_error(write, tmp_path, lines):
    shutil.rmtree(tmp_path)
    files = {f"images/{name}.png": None for name in "ab"} | {f"labels/{name}.txt": MUG for name in "ab"}
    root = write(files | {"data.yaml": NAMES, "train.txt": "\n".join(lines)})
    with suppress(DataError):
        found = labels_in(root, "train.txt")
        assert found.items() <= {"images/a.png": ("mug",), "images/b.png": ("mug",)}.items()
        assert 0 < len(found) <= len("\n".join(lines).splitlines())
