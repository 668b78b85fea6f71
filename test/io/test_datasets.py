import json
from unicodedata import normalize

from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import write_image


def write_split(folder, picture, *annotations):
    write_image(folder / "a.png", picture)
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "café"}, {"id": 2, "name": "tea"}],
        "annotations": [{"image_id": 1, **each} for each in annotations],
    }
    (folder / "labels.json").write_text(json.dumps(content))
    return folder


def test_several_paths_are_one_set_and_a_name_is_one_class(tmp_path, picture):
    split = write_split(tmp_path / "split", picture, {"category_id": 1, "bbox": [8, 12, 16, 24]})
    for name in (f"photos/{normalize('NFD', 'café')}", "photos/mug", "scenes/background"):
        write_image(tmp_path / name / "b.png", picture)
    dataset = read_dataset([split, tmp_path / "photos", str(tmp_path / "scenes"), split / "../split"])
    assert dataset.classes == ("café", "mug")
    expected = [("café",), ("café",), ("mug",), ()]
    assert [sample.labels for sample in dataset.samples] == expected
    assert [tuple(each.label for each in sample.load().objects) for sample in dataset.samples] == expected
    assert f"class folders in {tmp_path / 'photos'}" in dataset.layout


def test_a_crowd_is_neither_object_nor_background(tmp_path, picture):
    crowd = {"category_id": 2, "bbox": [30, 0, 20, 20], "iscrowd": 1}
    dataset = read_dataset(write_split(tmp_path, picture, {"category_id": 1, "bbox": [8, 12, 16, 24]}, crowd))
    photo = dataset.samples[0].load()
    assert dataset.classes == ("café",)
    assert [each.label for each in photo.objects] == ["café"]
    assert [(each.label, each.box) for each in photo.ignored] == [("tea", (30, 0, 50, 20))]
