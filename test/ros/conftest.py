"""These tests talk to real node processes over DDS. Most share one, as a start takes seconds."""

import os
import shutil
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import count

import pytest

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as strict about field types as Humble always is

_numbers = count()


class NeedsRos(pytest.Module):
    def collect(self):
        pytest.skip("ROS 2 is not installed: rclpy cannot be imported")


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("rclpy") else NeedsRos.from_parent(parent, path=module_path)


@pytest.fixture(scope="session", autouse=True)
def ros(tmp_path_factory):
    from dasc_ros.ros.session import ros_context
    from tools.harness import isolate

    isolate()
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
    with ros_context([]):
        yield


@pytest.fixture(scope="session")
def served_path(model_path, tmp_path_factory):
    """The shared node's own copy of the model."""
    return shutil.copy(model_path, tmp_path_factory.mktemp("served") / "cartons.dasc")


@pytest.fixture(scope="session")
def node(served_path):
    """Runs on simulated time that never ticks, which must make no difference."""
    from tools.harness import NodeProcess

    with NodeProcess("/shared", model=served_path, use_sim_time=True) as process:
        yield process.ready()
        assert "Traceback" not in process.output


@pytest.fixture
def client(node):
    from tools.harness import client_of

    with client_of(node.namespace) as client:
        yield client


@pytest.fixture
def change(client):
    """Sets parameters of the shared node until the test ends."""
    from dasc_ros.ros.parameters import Parameters

    defaults = {}

    def change(**parameters):
        defaults.update({name: getattr(Parameters, name) for name in parameters})
        result = client.set(**parameters)
        assert result.successful, result.reason

    yield change
    assert client.set(**defaults).successful


@pytest.fixture
def start(model_path):
    """Starts another node in a namespace of its own, and returns it with a client at once."""
    from tools.harness import NodeProcess, client_of

    with ExitStack() as stack:

        def start(environment=None, topics=None, **parameters):
            namespace = f"/camera_{next(_numbers)}"
            process = NodeProcess(namespace, environment, topics, **{"model": model_path} | parameters)
            return stack.enter_context(process), stack.enter_context(client_of(namespace))

        yield start


@pytest.fixture(scope="session")
def image(scenes):
    return scenes[0].image


@pytest.fixture(scope="session")
def assert_same():
    """Compares a Detection2DArray with the library's detections, up to rounding in the kernels."""
    from dasc_ros.io.messages import read_detections

    def assert_same(message, expected):
        found = read_detections(message)
        assert [each.label for each in found] == [each.label for each in expected]
        for ours, theirs in zip(found, expected, strict=True):
            assert (ours.score, *ours.box) == pytest.approx((theirs.score, *theirs.box), abs=1e-3)

    return assert_same


@pytest.fixture
def write_bag(tmp_path):
    """Writes lossless frames, a tenth of a second apart from 1 s on."""
    from dasc_ros.io.bags import MESSAGES, writing_bag

    def write_bag(topic, images):
        with writing_bag(tmp_path / "camera_bag") as bag:
            for index, image in enumerate(images):
                stamp = 10**9 + index * 10**8
                bag.write(topic, stamp, MESSAGES.image(MESSAGES.header(stamp, "camera"), image))
        return tmp_path / "camera_bag"

    return write_bag


@pytest.fixture(scope="session")
def groceries(shared_data, tmp_path_factory):
    """The path of a model of three real products, and test photos that show them."""
    from dasc_ros import train
    from dasc_ros.io.datasets import read_dataset
    from dasc_ros.records import Dataset

    def showing(names, data):
        return [sample for sample in data.samples if sample.labels and set(sample.labels) <= set(names)]

    data = read_dataset(shared_data / "groceries/train")
    names = data.classes[:3]
    path = tmp_path_factory.mktemp("groceries") / "groceries.dasc"
    train(Dataset(names, showing(names, data))).save(path)
    photos = showing(names, read_dataset(shared_data / "groceries/test"))
    return path, [sample.load().image for sample in photos[::3]]
