import json
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import encode_image
from dasc_ros.io.labels.layouts import read_labels

NAMES = "names: [mug, green tea]\n"
LINES = "0 0.25 0.5 0.25 0.5\n1 0.5 0.25 1 0.25 1 0.75\n"
OBJECTS = [("mug", (8, 12, 24, 36)), ("green tea", (32, 12, 64, 36))]
COCO = {
    "images": [{"id": 7, "file_name": "a.png", "width": 64, "height": 48}],
    "categories": [{"id": 0, "name": "parent"}, {"id": 3, "name": "mug"}, {"id": 9, "name": "green tea"}],
    "annotations": [
        {"image_id": 7, "category_id": 3, "bbox": [8, 12, 16, 24], "segmentation": []},
        {
            "image_id": 7,
            "category_id": 9,
            "bbox": [32, 12, 32, 24],
            "segmentation": [[32, 12, 64, 12, 64, 36]],
        },
    ],
}
VOC = """<annotation><filename>renamed since.jpg</filename><size><width>64</width><height>48</height></size>
<object><name>mug</name><bndbox><xmin>8</xmin><ymin>12</ymin><xmax>24</xmax><ymax>36.0</ymax></bndbox></object>
<object><name> green tea </name><part><name>lid</name></part>
<bndbox><xmin>32</xmin><ymin>12</ymin><xmax>64</xmax><ymax>36</ymax></bndbox></object></annotation>"""
LABELME = {
    "shapes": [
        {"label": "mug", "shape_type": "rectangle", "points": [[24, 36], [8, 12]], "group_id": None},
        {
            "label": "green tea",
            "shape_type": "polygon",
            "points": [[32, 12], [64, 12], [64, 36]],
            "group_id": 1,
            "flags": {},
        },
    ],
    "imagePath": "..\\photos\\a.png",
    "imageWidth": 64,
    "imageHeight": 48,
}

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=120, suppress_health_check=list(HealthCheck)
)


def objects_in(path):
    photos = (sample.load() for sample in read_dataset(path).samples)
    return [[(each.label, each.box) for each in photo.objects] for photo in photos]


def yolo(names=NAMES, lines=LINES):
    return {"data.yaml": names, "images/a.png": None, "labels/a.txt": lines}


def coco(**changes):
    return {"a.png": None, "labels.json": json.dumps(COCO | changes)}


def annotation(**changes):
    return coco(annotations=[COCO["annotations"][0] | changes])


def labelme(*changes):
    """Each change makes a shape from the mug."""
    shapes = [LABELME["shapes"][0] | change for change in changes] or LABELME["shapes"]
    return {"a.png": None, "a.json": json.dumps(LABELME | {"shapes": shapes})}


@pytest.mark.parametrize(
    ("files", "given"),
    [
        (yolo(), "."),
        (yolo(), "images"),
        (yolo(lines="\ufeff" + LINES.replace("\n", " \r\n\r\n")), "."),
        (
            yolo(
                lines=LINES.replace(" ", "\t").replace("0\t", "0.0\t", 1)
                + LINES.splitlines()[1].replace(" ", "  ")
            ),
            ".",
        ),
        (yolo(names="\ufeffnc: 2\r\nnames:\r\n  1: green tea\r\n  0: 'mug'\r\n"), "."),
        ({"data.yaml": NAMES, "train/images/a.png": None, "train/labels/a.txt": LINES}, "train"),
        ({"data.yaml": NAMES, "images/val/a.png": None, "labels/val/a.txt": LINES}, "images/val"),
        ({"classes.txt": "mug\r\ngreen tea\r\n", "a.png": None, "a.txt": LINES, "notes.txt": "hello"}, "."),
        (coco() | {"notes.json": "{}"}, "."),
        (coco(), "labels.json"),
        (
            {"images/x/a.png": None, "annotations/train.json": "\ufeff" + json.dumps(COCO)},
            "annotations/train.json",
        ),
        (coco(images=[{"id": "7", "file_name": "C:\\Users\\me\\a.png"}]), "."),
        ({"a.png": None, "a.xml": VOC}, "."),
        (labelme(), "."),
        ({"a.png": None, "a.xml": VOC.replace("green tea", "green\xa0tea")}, "."),
        (yolo(names="names: [mug, green  tea]"), "."),
        ({"JPEGImages/a.png": None, "Annotations/a.xml": "\ufeff\r\n" + VOC.replace("\n", "\r\n")}, "."),
    ],
)
def test_every_form_gives_the_same_objects(write, files, given):
    root = write(files)
    assert objects_in(root / given) == [OBJECTS]
    assert sorted(read_dataset(root / given).classes) == ["green tea", "mug"]


@pytest.mark.parametrize("files", [yolo(), coco(), labelme()])
def test_a_polygon_gives_a_mask_and_a_box_does_not(write, files):
    mug, tea = read_dataset(write(files)).samples[0].load().objects
    assert mug.mask is None
    assert tea.mask[14, 60] and not tea.mask[34, 36]
    assert tea.mask.sum() == pytest.approx(32 * 24 / 2, rel=0.1)


def test_labelme_has_circles_masks_groups_and_regions_to_ignore(write):
    patch = np.tri(8, dtype=bool)
    files = labelme(
        {"shape_type": "circle", "points": [[20, 20], [26, 28]]},
        {
            "shape_type": "mask",
            "points": [[40, 4], [47, 11]],
            "mask": b64encode(encode_image(patch, ".png")).decode(),
        },
        {"points": [[2, 40], [6, 44]], "group_id": 7},
        {"points": [[50, 40], [60, 46]], "group_id": 7},
        {"shape_type": "point", "points": [[3, 3]], "group_id": 7},
        {"label": "__ignore__"},
    )
    photo = read_dataset(write(files)).samples[0].load()
    circle, masked, divided = photo.objects
    assert circle.box == pytest.approx((10, 10, 30, 30))
    assert np.array_equal(masked.mask[4:12, 40:48], patch)
    assert divided.box == (2, 40, 60, 46) and divided.mask[42, 4] and not divided.mask[42, 30]
    assert [each.box for each in photo.ignored] == [(8, 12, 24, 36)]


@pytest.mark.parametrize(
    "files",
    [
        yolo(lines=LINES + "0 0.5 0.5 0 0.1"),
        coco(annotations=[*COCO["annotations"], COCO["annotations"][0] | {"bbox": [5, 5, 9, 0]}]),
    ],
)
def test_a_slip_of_the_mouse_is_no_object_and_is_named(write, files):
    assert objects_in(root := write(files)) == [OBJECTS]
    assert "1 shape(s) with no area" in read_dataset(root).notes[0]


TURNED = "<attributes><attribute><name>rotation</name><value>30</value></attribute></attributes></object>"


@pytest.mark.parametrize(
    "files",
    [
        annotation(attributes={"rotation": 30.0}),
        {"a.png": None, "a.xml": VOC.replace("</object>", TURNED, 1)},
    ],
)
def test_cvat_turns_a_box_clockwise_about_its_centre(write, files):
    mug = read_dataset(write(files)).samples[0].load().objects[0]
    assert mug.box == pytest.approx((3.07, 9.61, 28.93, 38.39), abs=0.01)
    assert mug.mask[15, 22] and not mug.mask[15, 8]


def test_a_polygon_that_crosses_the_edge_is_clipped(write):
    files = annotation(segmentation=[[-64, 0, 32, 24, -64, 48]], bbox=[-64, 0, 96, 48])
    (mug,) = read_dataset(write(files)).samples[0].load().objects
    assert mug.box == (0, 16, 32, 32)
    rows, columns = np.mgrid[:48, :64] + 0.5
    depth = (32 - columns) / 4 - abs(rows - 24)
    assert mug.mask[depth > 0.5].all() and not mug.mask[depth < -1.5].any()


def test_a_difficult_object_is_neither_object_nor_background(write):
    files = {"a.png": None, "a.xml": VOC.replace("</name>", "</name><difficult>1</difficult>", 1)}
    photo = read_dataset(write(files)).samples[0].load()
    assert [(each.label, each.box) for each in (*photo.ignored, *photo.objects)] == OBJECTS
    assert len(photo.ignored) == 1


def test_names_that_yaml_would_convert_stay_text(write):
    assert read_dataset(write(yolo(names="names: [007, no]"))).classes == ("007", "no")


@pytest.mark.parametrize("files", [yolo(), {"images/a.png": None, "annotations/a.xml": VOC}])
def test_an_image_without_a_label_file_is_background(write, files):
    assert objects_in(write(files | {"images/b.jpg": None})) == [OBJECTS, []]


@pytest.mark.parametrize("files", [yolo(), coco(), labelme(), {"a.png": None, "a.xml": VOC}])
def test_labels_follow_the_upright_and_resized_image(write, picture, files):
    path = next(write(files).rglob("a.png"))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture)).resize((96, 128)).save(path.with_suffix(".JPG"), exif=exif.tobytes())
    path.unlink()
    assert objects_in(path.parent) == [[(label, tuple(2 * value for value in box)) for label, box in OBJECTS]]


@pytest.mark.parametrize("packed", [True, False])
def test_run_lengths_give_the_mask_that_pycocotools_encoded(write, packed):
    coco_masks = pytest.importorskip("pycocotools.mask")
    rows, columns = np.mgrid[:48, :64]
    mask = (rows - 20) ** 2 + (columns - 30) ** 2 < 150
    edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False, append=True))
    packed_counts = coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    counts = packed_counts if packed else np.diff(edges, prepend=0).tolist()
    files = annotation(segmentation={"size": [48, 64], "counts": counts}, bbox=[], iscrowd=1, attributes={})
    assert np.array_equal(read_dataset(write(files)).samples[0].load().objects[0].mask, mask)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            yolo(lines="\n" + LINES.replace("1 0.5", "2 0.5")),
            r"a.txt, line 3: class 2 is not in the class list",
        ),
        (yolo(lines="0 0,5 0,5 0,1 0,1"), r"a.txt, line 1: '0,5' is not a number"),
        (yolo(lines="0 0.5 0.5 0.1"), r"line 1: expected a class and 4 numbers"),
        (yolo(lines="0 32 24 10 10"), r"line 1: 32 is not a fraction"),
        (yolo(lines="0 nan 0.5 0.1 0.1"), r"line 1: 'nan' is not a coordinate"),
        (yolo(lines="0 0.5 0.5 -0.1 0.1"), r"line 1: the 'mug' has a negative width"),
        (yolo(names=NAMES + "kpt_shape: [2, 2]"), r"pose labels"),
        ({"data.yaml": NAMES, "images/a.png": None}, r"neither labels nor"),
        ({"classes.txt": "", "a.png": None, "a.txt": LINES}, r"classes.txt names no class"),
        (yolo(names="nc: 2"), r"data.yaml needs `names`"),
        (yolo(names="names:\n  0: a\n  0: b"), r"data.yaml, line 3: .* given twice"),
        (yolo(names="names: [a\nb: c"), r"data.yaml, line 2: bad YAML"),
        ({"images/a.png": None, "labels/a.txt": LINES}, r"no data.yaml"),
        (
            {"data.yaml": NAMES, "images/b.png": None, "labels/a.txt": LINES},
            r"a.txt: there is no image of its name",
        ),
        ({"data.yaml": NAMES, "train/images/a.png": None, "val/images/a.png": None}, r"give one of .*train"),
        (yolo() | {"images/b.heic": ""}, r"b.heic: HEIC"),
        (annotation(category_id=4), r"labels.json, annotations\[0\]: category_id 4"),
        (annotation(bbox=[100, 100, 5, 5]), r"a.png: the 'mug' lies outside"),
        (annotation(bbox=[0.1, 0.1, 0.5, 0.5]), r"annotations\[0\]: .* fractions"),
        (coco(images=[{"id": 7, "file_name": "../b.png"}]), r"images\[0\]: the image '../b.png' is not in"),
        (coco(images=[COCO["images"][0] | {"width": 48, "height": 64}]), r"EXIF rotation"),
        (labelme({"shape_type": "cuboid"}), r"a.json, shapes\[0\]: the shape_type 'cuboid'"),
        (labelme({"points": [[1, 2, 3]]}), r"a.json, shapes\[0\]"),
        (labelme() | {"b.png": None, "b.json": '{"version": "5.'}, r"b.json, line 1: not JSON"),
        (coco() | {"labels.json": json.dumps(COCO, indent=1)[:-9]}, r"labels.json, line \d+: not JSON"),
        (coco() | {"more.json": json.dumps(COCO)}, r"several COCO files"),
        ({"a.png": None, "a.xml": VOC, "b.png": None, "b.xml": ""}, r"b.xml: not XML"),
        ({"a.png": None, "a.xml": VOC[:-5]}, r"a.xml: not XML.*line 4"),
        ({"a.png": None, "a.xml": VOC.replace("<xmin>8</xmin>", "")}, r"a.xml: each <object> needs"),
    ],
)
def test_faults_are_named_with_their_place(write, files, cause):
    with pytest.raises(DataError, match=cause):
        objects_in(write(files))


def test_a_folder_at_the_root_is_looked_at_like_any_other():
    empty = [
        path for path in map(Path, ("/mnt", "/media", "/srv")) if path.is_dir() and not any(path.iterdir())
    ]
    if not empty:
        pytest.skip("no empty folder at the root")
    assert read_labels(empty[0]) is None


def test_other_text_encodings_are_named(write):
    (write(yolo()) / "labels/a.txt").write_text(LINES, "utf-16")
    with pytest.raises(DataError, match=r"a\.txt is not UTF-8"):
        objects_in(write({}))


def assert_sane_or_refused(root):
    with suppress(DataError):
        for label, (x1, y1, x2, y2) in (each for objects in objects_in(root) for each in objects):
            assert isinstance(label, str) and label
            assert 0 <= x1 < x2 <= 64 and 0 <= y1 < y2 <= 48


@pytest.mark.parametrize("files", [yolo(), coco(), labelme(), {"a.png": None, "a.xml": VOC}])
@seeded
@given(
    st.integers(0, 999),
    st.integers(0, 6),
    st.text("0123456789.-e \n\t\0:,[]{}<>&*!\"'#é", max_size=4),
    st.booleans(),
)
def test_any_edit_gives_sane_objects_or_our_error(write, files, position, length, typed, first):
    texts = [name for name, text in files.items() if text]
    text = files[name := texts[0 if first else -1]]
    position %= len(text)
    assert_sane_or_refused(write(files | {name: text[:position] + typed + text[position + length :]}))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 99) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(st.sampled_from(["size", "counts"]), inner),
    max_leaves=8,
)


@seeded
@given(st.sampled_from([(section, key) for section in COCO for key in COCO[section][-1]]), VALUES)
def test_any_value_in_coco_gives_sane_objects_or_our_error(write, place, value):
    section, key = place
    assert_sane_or_refused(write(coco(**{section: [*COCO[section][:-1], COCO[section][-1] | {key: value}]})))


@seeded
@given(
    st.sampled_from([*LABELME["shapes"][1], "mask"]), VALUES, st.sampled_from(["polygon", "circle", "mask"])
)
def test_any_value_in_labelme_gives_sane_objects_or_our_error(write, key, value, kind):
    assert_sane_or_refused(write(labelme({"shape_type": kind} | {key: value})))


@seeded
@given(st.integers(0, 31), st.integers(0, 23), st.integers(2, 32), st.integers(1, 24))
def test_any_box_comes_back_from_yolo(write, x, y, width, height):
    line = f"0 {(x + width / 2) / 64} {(y + height / 2) / 48} {width / 64} {height / 48}"
    assert objects_in(write(yolo(lines=line)))[0][0][1] == pytest.approx((x, y, x + width, y + height))
