"""Parameters, reloading, the lifecycle, and starting and stopping the process."""

import json
import shutil
import signal
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pytest
import yaml
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import Trigger

from dasc_ros.editing import remove_class
from dasc_ros.io.messages import read_detections
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.session import every
from dasc_ros.ros.spatial_messages import MESSAGES
from tools.harness import Process, expect, program

CONFIG = Path(__file__).parents[2] / "config"
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def without_cocoa(recognizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("smaller") / "no cocoa.dasc"
    remove_class(recognizer.model, "cocoa").save(path)
    return path


def labels(client, camera, image):
    return {each.label for each in read_detections(*client.ask(camera, image))}


def test_the_parameter_file_holds_every_default():
    listed = yaml.safe_load((CONFIG / "dasc.yaml").read_text())["/**"]["ros__parameters"]
    assert listed.keys() == asdict(Parameters()).keys()
    assert Parameters(**listed) == Parameters()


def test_every_parameter_is_described_and_every_number_has_a_range(client):
    names = [declared.name for declared in fields(Parameters)]
    descriptors = client.call("describe_parameters", DescribeParameters, names=names).descriptors
    assert [each.name for each in descriptors if each.description] == names
    ranged = {each.name for each in descriptors if each.integer_range or each.floating_point_range}
    assert ranged == {name for name in names if type(getattr(Parameters, name)) in (int, float)}


def test_the_threshold_and_the_threads_change_live(client, change, image, recognizer, assert_same):
    client.listen("detections")
    camera = client.camera()
    for min_score, threads in [(0, 1), (recognizer.recognize(image).detections[-1].score + 0.001, 2)]:
        change(min_score=min_score, threads=threads)
        assert_same(*client.ask(camera, image), recognizer.recognize(image, min_score).detections)
    expect(lambda: client.heard["label_info"][-1].threshold == pytest.approx(min_score), "the new threshold")


def test_the_resolution_trades_small_objects_for_time_live(client, change, scenes, recognizer, assert_same):
    shelf = np.vstack([np.hstack([each.image for each in scenes[at : at + 2]]) for at in (0, 2)])
    client.listen("detections")
    camera, counts = client.camera(), []
    for resolution in (0, 320):
        change(resolution=resolution)
        (found,) = client.ask(camera, shelf)
        assert_same(found, recognizer.recognize(shelf, resolution=resolution or None).detections)
        assert len(json.loads(client.call("detect", Trigger).message)["detections"]) == len(found.detections)
        counts.append(len(found.detections))
    assert counts[0] >= 10 > counts[1]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"min_score": 1.5}, "range"),
        ({"min_score": "high"}, "must be a number"),
        ({"resolution": 10}, "64 or more"),
        ({"image_transport": "theora"}, "raw, compressed"),
        ({"classes": ["tea", "coco"]}, "'coco', but the model has only"),
        ({"output_queue": 3}, "read-only"),
        ({"model": "nowhere.dasc"}, "nowhere.dasc"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(client, values, reason):
    result = client.set(**values)
    assert not result.successful
    assert reason in result.reason


def test_reload_swaps_the_model_and_a_bad_file_leaves_the_old_one(
    client, image, served_path, model_path, without_cocoa
):
    client.listen("detections")
    camera = client.camera()
    try:
        served_path.write_bytes(model_path.read_bytes()[:1000])
        reply = client.call("reload", Trigger)
        assert not reply.success
        assert served_path.name in reply.message
        assert labels(client, camera, image) == {"cocoa", "tea", "pasta"}

        shutil.copy(without_cocoa, served_path)
        assert client.call("reload", Trigger).success
        assert labels(client, camera, image) == {"tea", "pasta"}
        expect(lambda: len(client.heard["label_info"][-1].class_map) == 2, "the new labels")
        expect(lambda: client.heard["vision_info"][-1].database_version == 2, "the new revision")
    finally:
        shutil.copy(model_path, served_path)
        assert client.call("reload", Trigger).success


def test_a_managed_node_beside_another(start, client, image, without_cocoa):
    """It also has no home to write logs in, and uses the Fast DDS profile."""
    profile = str(CONFIG / "fastdds.xml")
    environment = {"HOME": "/dev/null", "ROS_LOG_DIR": "", "ROS_HOME": ""}
    environment |= {"FASTRTPS_DEFAULT_PROFILES_FILE": profile, "FASTDDS_DEFAULT_PROFILES_FILE": profile}
    other, manager = start(environment, autostart=False)

    def step(label):
        assert manager.call("change_state", ChangeState, transition=Transition(label=label)).success
        return manager.call("get_state", GetState).current_state.label

    assert "configure" in manager.status().message
    assert not manager.call("reload", Trigger).success
    assert not manager.call("detect", Trigger).success
    assert step("configure") == "inactive"
    assert not manager.node.count_subscribers("image")
    assert step("activate") == "active"

    assert manager.set(model=str(without_cocoa)).successful
    for each in (manager, client):
        each.listen("detections")
    cameras = manager.camera(), client.camera()
    assert labels(manager, cameras[0], image) == {"tea", "pasta"}
    assert labels(client, cameras[1], image) == {"cocoa", "tea", "pasta"}
    assert len(manager.heard["detections"]) == len(client.heard["detections"]) == 1

    assert step("deactivate") == "inactive"
    expect(lambda: not cameras[0].get_subscription_count(), "the subscription to end")
    assert step("cleanup") == "unconfigured"
    assert (step("configure"), step("activate")) == ("inactive", "active")
    manager.listen("detections")
    assert labels(manager, manager.camera(), image) == {"tea", "pasta"}
    assert step("shutdown") == "finalized"
    assert "XMLPARSER" not in other.output


@pytest.mark.parametrize(
    ("number", "moment"), [(signal.SIGINT, "idle"), (signal.SIGTERM, "busy"), (signal.SIGINT, "starting")]
)
def test_a_signal_ends_the_process_cleanly(start, image, number, moment):
    process, client = start()
    if moment == "starting":
        expect(lambda: process.megabytes() > 40, "the imports")
    else:
        process.ready()
    if moment == "busy":
        client.listen("detections", "annotated")
        camera = client.camera()
        every(0.01, client.node, lambda: camera.publish(MESSAGES.image(client.header(), image)))
        expect(lambda: len(client.heard["detections"]) > 2, "answers")
    process.popen.send_signal(number)
    assert process.popen.wait(10) == 0
    assert "Traceback" not in process.output
    assert "ERROR" not in process.output


def test_the_first_start_and_a_reload_compile_in_a_child(start, image, tmp_path):
    model = tmp_path / "served.dasc"
    shutil.copy(FIXTURES / "v1_categories.dasc", model)  # it has the fewest kernels
    process, client = start({"NUMBA_CACHE_DIR": str(tmp_path)}, model=model)
    process.wait_for("compiling")
    expect(lambda: children_of(process), "the compiler")
    process.ready()
    client.listen("classification")
    camera = client.camera()
    client.ask(camera, image, ["classification"])
    assert not children_of(process)

    shutil.copy(FIXTURES / "v1_objects.dasc", model)
    reload = client.node.create_client(Trigger, "dasc/reload")
    expect(reload.service_is_ready, "the service")
    reload.call_async(Trigger.Request())
    expect(lambda: children_of(process), "the second compiler")
    client.ask(camera, image, ["classification"])
    assert "Traceback" not in process.output


def test_the_compiler_ends_with_the_node(start, tmp_path):
    process, _ = start({"NUMBA_CACHE_DIR": str(tmp_path)})
    process.wait_for("compiling")
    expect(lambda: children_of(process), "the compiler")
    (compiler,) = children_of(process)
    process.popen.terminate()
    assert process.popen.wait(10) == 0
    expect(lambda: not is_running(compiler), "the compiler's end", 10)


def children_of(process):
    return [each for each, (_, parent) in processes().items() if parent == str(process.popen.pid)]


def is_running(pid):
    return processes().get(pid, "Z")[0] != "Z"


def processes():
    """The state and the parent of each."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found[folder.name] = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
    return found


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "nowhere.dasc"}, "nowhere.dasc"),
        ({"model": "''"}, "set the parameter model"),
        ({"classes": "[coco]"}, "'coco', but the model has only"),
        ({"min_scor": 0.3}, "did you mean 'min_score'"),
    ],
)
def test_a_bad_start_fails_with_one_line(start, parameters, cause):
    process, _ = start(**parameters)
    assert process.finish() == 1
    (line,) = process.output.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("section", "name", "outcome"),
    [
        ("/**", "max_range", "ignoring the unknown parameter 'max_range'"),
        ("/**", "auto_start", "ignoring the unknown parameter 'auto_start'; did you mean 'autostart'"),
        ("dasc", "auto_start", "dasc_node: unknown parameter 'auto_start'"),
    ],
)
def test_only_a_slip_in_the_nodes_own_parameters_stops_it(tmp_path, section, name, outcome):
    file = tmp_path / "robot.yaml"
    file.write_text(yaml.safe_dump({section: {"ros__parameters": {name: 5}}}))
    with Process(program("dasc_node"), "--ros-args", "--params-file", file) as process:
        process.finish()
        assert outcome in process.output
        assert ("no model was given" in process.output) == outcome.startswith("ignoring")
