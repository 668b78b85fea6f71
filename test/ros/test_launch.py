"""The package as a ROS user meets it: built by colcon, and run by upstream's `ros2`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from dasc_ros import Recognizer
from dasc_ros.io.bags import Bag
from tools.harness import START_PATIENCE, Process, program

pytestmark = pytest.mark.skipif(
    not (program("ros2") and find_spec("colcon_core")), reason="`ros2` or colcon is not installed"
)
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def ros2(tmp_path_factory):
    """Runs `ros2` in a workspace that has this package built. Links spare compiling the kernels again."""
    space = tmp_path_factory.mktemp("workspace")
    build = ["--log-base", space / "log", "build", "--symlink-install", "--paths", ROOT]
    bases = ["--build-base", space / "build", "--install-base", space / "install"]
    with Process(sys.executable, "-m", "colcon", *build, *bases) as colcon:
        assert colcon.finish() == 0, colcon.output
    environment = {"AMENT_PREFIX_PATH": os.environ.get("AMENT_PREFIX_PATH", sys.prefix)}
    script = f'source "{space}/install/setup.bash" && exec "$@"'
    return lambda *words: Process("bash", "-c", script, "-", program("ros2"), *words, environment=environment)


def test_launch_play_and_echo_on_real_photos(ros2, groceries, write_bag):
    model, photos = groceries
    results = map(Recognizer.load(model).recognize, photos)
    photo, expected = next(pair for pair in zip(photos, results, strict=True) if pair[1].detections)
    arguments = (f"model:={model}", "image:=/kitchen/image_raw", "namespace:=left", "max_rate:=5")
    arguments += (f"classes:={sorted({each.label for each in expected.detections})}",)
    topic = ("/left/dasc/detections", "vision_msgs/msg/Detection2DArray")
    with (
        ros2("launch", "dasc_ros", "dasc.launch.py", *arguments) as launch,
        ros2("run", "dasc_ros", "dasc", "play", write_bag("/kitchen/image_raw", [photo] * 2), "--loop"),
        ros2("topic", "echo", "--once", "--no-daemon", "--no-lost-messages", *topic) as echo,
    ):
        launch.wait_for("ready: ", START_PATIENCE)
        assert echo.finish() == 0
        heard = next(yaml.safe_load_all(echo.output))["detections"]
    assert [each["results"][0]["hypothesis"] for each in heard] == [
        {"class_id": each.label, "score": pytest.approx(each.score, abs=1e-3)} for each in expected.detections
    ]


@pytest.mark.parametrize("sections", [("/**", "dasc"), ("/dasc", "/**")])
def test_an_argument_wins_over_every_section_of_the_file_and_stays_text(ros2, tmp_path, sections):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "".join(f"{name}:\n  ros__parameters: {{model: old, max_range: 5}}\n" for name in sections)
    )
    with ros2("launch", "dasc_ros", "dasc.launch.py", f"params_file:={file}", "model:=1e3") as launch:
        launch.finish()
        assert str(Path("1e3").resolve()) in launch.output


def test_a_later_include_keeps_its_own_defaults(ros2, tmp_path):
    file = tmp_path / "robot.launch.xml"
    file.write_text(
        f"""<launch>
          <include file="{ROOT}/launch/dasc.launch.py"/>
          <arg name="params_file" default="nav.yaml"/>
          <arg name="autostart" default="yes"/>
          <log message="later: $(var params_file) $(var autostart)"/>
        </launch>"""
    )
    with ros2("launch", file) as launch:
        launch.finish()
        assert "later: nav.yaml yes" in launch.output


def test_the_arguments_are_listed(ros2):
    with ros2("launch", "dasc_ros", "dasc.launch.py", "--show-args") as launch:
        assert launch.finish() == 0
        assert "'min_score'" in launch.output


def test_replay_records_every_frame_and_ends(ros2, model_path, write_bag, scenes, tmp_path):
    bag, output = write_bag("/head/image_raw", [scene.image for scene in scenes]), tmp_path / "recording"
    arguments = (f"model:={model_path}", f"bag:={bag}", f"output:={output}", "rate:=0")
    with ros2("launch", "dasc_ros", "replay.launch.py", *arguments) as launch:
        assert launch.finish() == 0, launch.output
    with Bag(output) as recording:
        assert recording.topics["/dasc/detections"].messages == len(scenes)
        assert recording.topics["/head/image_raw"].messages == len(scenes)


def test_replay_fails_if_the_node_does(ros2, write_bag, image, tmp_path):
    arguments = ("model:=nowhere.dasc", f"bag:={write_bag('/image', [image])}", f"output:={tmp_path / 'new'}")
    with ros2("launch", "dasc_ros", "replay.launch.py", *arguments) as launch:
        assert launch.finish() == 1
        assert "nowhere.dasc" in launch.output
