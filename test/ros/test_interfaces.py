import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import dasc_ros
from dasc_ros.ros.topics import PER_FRAME

ROOT = Path(__file__).parents[2]
UPSTREAM_HASHES = {
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "vision_msgs/msg/Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "vision_msgs/msg/Classification": "f74db28d0eaef3afb78f48bf2161cd709a1383a0309d3454383b25be11345143",
    "vision_msgs/msg/LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "vision_msgs/msg/VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_generated_messages_have_upstreams_type_hashes(name):
    package = name.partition("/")[0]
    prefix = Path(import_module(package).__file__).parents[4]
    if prefix != Path(sys.prefix):
        pytest.skip(f"{package} comes from a ROS installation, not from tools/")
    hashes = json.loads((prefix / f"share/{name}.json").read_text())["type_hashes"]
    assert {each["type_name"]: each["hash_string"] for each in hashes}[
        name
    ] == f"RIHS01_{UPSTREAM_HASHES[name]}"


def test_the_versions_agree():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == dasc_ros.__version__
    assert f'version="{dasc_ros.__version__}"' in (ROOT / "setup.py").read_text()


def test_ros_can_play_the_bags_that_we_write():
    needs = [each.text for each in ElementTree.parse(ROOT / "package.xml").findall("exec_depend")]
    assert "rosbag2_storage_mcap" in needs


def test_rviz_shows_topics_that_the_node_has():
    displays = yaml.safe_load((ROOT / "config/dasc.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {each["Topic"]["Value"]: each["Class"].split("/")[1] for each in displays if "Topic" in each}
    assert shown == {
        f"/dasc/{name}": PER_FRAME[name].__name__ for name in ("annotated", "markers", "objects")
    }


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("node", {"rosbags", "tqdm", "matplotlib", "sklearn"}),
        ("parameters", {"rosbags", "numba", "threadpoolctl"}),  # `ros2 launch` has no pip packages
    ],
)
def test_starting_the_node_imports_no_more_than_it_must(module, unwanted):
    code = f"import sys, dasc_ros.ros.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not unwanted & set(loaded.split())
