import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from dasc_ros.cli.terminal import print_table

HEAVY = {"numpy", "cv2", "numba", "scipy", "sklearn", "PIL", "matplotlib", "rosbags", "rclpy", "tqdm", "yaml"}


@pytest.mark.parametrize("words", [["--help"], ["train", "--help"]])
def test_help_imports_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "dasc_ros.cli", *words]
    child = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2])
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in child.stderr.splitlines()}
    assert child.stdout.startswith("usage: dasc")
    assert "argparse" in imported
    assert not imported & HEAVY


USERS_FILES = {
    "classes.txt": "cocoa\n",
    "coco.json": '{"images": [], "annotations": []}',
    "labels.jsonl": '{"source": "a.png", "class": "cocoa"}\n',
    "index.html": "<!doctype html>\n<title>My robot</title>",
    "my.py": "print(1)\n",
    "notes.dasc": "not a model",
}


@pytest.fixture
def workplace(tmp_path, model_path, labelled_split):
    shutil.copy(model_path, tmp_path / "m.dasc")
    shutil.copytree(labelled_split, tmp_path / "split")
    (tmp_path / "cut.dasc").write_bytes(model_path.read_bytes()[:5000])
    (tmp_path / "old.jsonl").write_text('{"source": "a.png", "stamp": null, "label": null}\n')
    for name in ("kitchen", "k.dasc.bak", "model.png", "model.mp4"):
        shutil.copy(model_path, tmp_path / name)
    for name, text in USERS_FILES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "broken").mkdir()
    shutil.copy(labelled_split / "images/scene_000.png", tmp_path / "broken/a.png")
    (tmp_path / "broken/b.png").write_bytes((tmp_path / "broken/a.png").read_bytes()[:5000])
    return tmp_path


REFUSALS = {
    "": "required: COMMAND",
    "train split": "required: -o",
    "train absent -o m.dasc": "cannot read absent",
    "train broken -o m.dasc": "neither labels nor one subfolder per class",
    "train split -o m.dasc --preset best": "invalid choice",
    "train split -o m.dasc --threads -1": "must be from 0",
    "train split -o split": "which names a folder",
    "train split -o old.jsonl/m.dasc": "cannot write old.jsonl/m.dasc",
    "train split -o split/labels/scene_000.txt": "it is an input",
    "train split/images -o split/labels/scene_000.txt": "it is an input",
    "train split -o my.py": "does not hold a model",
    "train split -o notes.dasc": "does not hold a model",
    "remove m.dasc tea -o old.jsonl": "does not hold a model",
    "recognize m.dasc split -o classes.txt": "does not hold recognition results",
    "recognize m.dasc split -o labels.jsonl": "does not hold recognition results",
    "recognize m.dasc split -o kitchen": "does not hold recognition results",
    "recognize m.dasc split/images/scene_000.png -o split/labels/scene_000.txt": "does not hold",
    "recognize m.dasc broken/a.png --draw model.png": "does not hold an image",
    "recognize m.dasc split --draw my.py": "cannot write my.py",
    "recognize m.dasc broken --draw drawn": "cannot read broken/b.png",
    "evaluate m.dasc split --json coco.json": "does not hold evaluation figures",
    "evaluate m.dasc split --json k.dasc.bak": "does not hold evaluation figures",
    "evaluate m.dasc split --json old.jsonl": "does not hold evaluation figures",
    "evaluate m.dasc split --report index.html": "does not hold a report",
    "evaluate kitchen split --json kitchen": "it is an input",
    "inspect absent.dasc": "absent.dasc",
    "inspect cut.dasc": "cut.dasc",
    "inspect old.jsonl": "old.jsonl",
    "remove m.dasc teapot": "teapot",
    "recognize m.dasc broken -o old.jsonl": "cannot read broken/b.png",
    "recognize m.dasc old.jsonl": "not an image, a folder, a video or a bag",
    "recognize m.dasc broken -o m.dasc": "m.dasc, which names a model",
    "recognize m.dasc split -o broken/a.png": "which names an image",
    "recognize m.dasc broken/a.png --draw broken/a.png": "it is an input",
    "recognize m.dasc broken --draw one.png": "one frame, not 2",
    "recognize m.dasc split --draw split/images": "will not write into",
    "recognize m.dasc split --bag broken": "not empty",
    "recognize m.dasc split --min-score 50": "must be from 0 to 1",
    "evaluate m.dasc": "needs an INPUT",
    "evaluate m.dasc broken": "has no labels",
    "evaluate m.dasc split --json out --report out": "two outputs",
    "evaluate m.dasc split --json m.dasc": "m.dasc, which names a model",
    "evaluate m.dasc split --fail-under 0.5": "percent: write 50",
    "evaluate m.dasc split --fail-under recall=50": "fraction: write 0.5",
    "evaluate m.dasc split --fail-under ms=5": "not FIGURE=BOUND",
    "evaluate m.dasc split --fail-under nan": "not a number",
    "export broken -o frames": "not a bag or a video",
}


def test_bad_input_gets_one_line_and_changes_no_file(dasc, workplace):
    def files():
        paths = set(workplace.rglob("*")) - {workplace / ".m.dasc.lock"}  # removing a lock would be a race
        return {path: path.stat().st_mtime_ns if path.is_file() else None for path in paths}

    before = files()
    for command, cause in REFUSALS.items():
        assert dasc(*command.split()).refused(cause)
        assert files() == before, command


def test_a_file_is_no_video_by_its_name_alone(dasc, workplace):
    assert "does not hold a video" in dasc("recognize", "m.dasc", "split", "--draw", "model.mp4").err
    assert (workplace / "model.mp4").read_bytes() == (workplace / "m.dasc").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "remove m.dasc tea -o k.dasc.bak",
        "recognize m.dasc broken/a.png -o out --draw out.png",
        "recognize m.dasc broken/a.png -o split/out --draw out.mp4",
        "evaluate m.dasc split --json split/out --report out",
    ],
)
def test_an_empty_file_or_an_earlier_result_is_replaced_whatever_its_name(dasc, workplace, command):
    (workplace / "out").touch()
    for _ in range(2):
        assert dasc(*command.split()).status == 0


@pytest.mark.parametrize(
    ("greedy", "cause"),
    [
        (lambda _: np.empty(2**60, np.uint8), "out of memory: Unable to allocate 1.00 EiB"),
        (lambda _: cv2.repeat(np.zeros((2, 2)), 2**25, 2**25), "out of memory: Failed to allocate"),
        (lambda _: bytearray(2**60), "test_main.<lambda>"),
    ],
)
def test_running_out_of_memory_gives_its_cause(dasc, monkeypatch, greedy, cause):
    monkeypatch.setattr("dasc_ros.cli.models.inspect", greedy)
    assert dasc("inspect", "m.dasc").refused(cause)


@pytest.mark.parametrize("words", [["play", "bag"], ["teach", "mug", "--model", "m.dasc"]])
def test_commands_that_need_ros_say_so(dasc, monkeypatch, words):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert dasc(*words, "--ros-args", "-r", "a:=b").refused("needs ROS 2")


def test_tables_line_up_in_any_script_and_hold_no_control_codes(capsys):
    print_table([["緑茶", "1"], ["tea", "22"], ["\x1b", "3"]])
    assert capsys.readouterr().out.splitlines() == ["緑茶   1", "tea   22", "\\x1b   3"]


def test_an_export_into_the_current_folder_keeps_that_folder(dasc, bag):
    assert dasc("export", bag, "-o", ".").status == 0
    assert list(Path().iterdir()) == [Path("images")]
