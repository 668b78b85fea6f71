from dataclasses import replace

import numpy as np
import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.frames import open_frames
from dasc_ros.io.rgbd import with_depth
from tools.recordings import PERIOD, START, camera, camera_info, depth_image, write_bag

IMAGES = np.zeros((4, 48, 64, 3), np.uint8)
INFO = camera_info("/camera/camera_info", START, (64, 48), 50)


def depths(topic="/camera/depth", steps=range(4), delay=0, shape=(24, 32), frame_id="lens"):
    """The depth of step n is n + 1 metres."""
    return [depth_image(topic, START + n * PERIOD + delay, np.full(shape, n + 1), frame_id) for n in steps]


def read(tmp_path, entries, kind="mcap", images=None, **topics):
    """Each frame's focal length, each frame's distance, and the notes."""
    entries = sorted([*(images or camera(IMAGES)), *entries], key=lambda entry: entry[1])
    with open_frames(write_bag(tmp_path / "bag", entries, kind)) as plain:
        frames = with_depth(plain, **topics)
        pairs = [(frame.camera, frames.depth_of(frame)) for frame in frames]
        frames.damage.check()
    focals = [lens and round(lens.matrix[0, 0]) for lens, _ in pairs]
    return focals, [None if depth is None else round(depth.mean()) for _, depth in pairs], frames.notes


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
@pytest.mark.parametrize("delay", [-PERIOD // 3, 0, PERIOD // 3])
def test_each_frame_gets_its_calibration_and_the_depth_of_its_moment(tmp_path, kind, delay):
    assert read(tmp_path, [INFO, *depths(delay=delay)], kind) == ([50] * 4, [1, 2, 3, 4], [])


def test_a_frame_whose_depth_was_dropped_gets_no_other(tmp_path):
    _, distances, (note,) = read(tmp_path, depths(steps=[0, 3]))
    assert distances == [1, None, None, 4]
    assert "none on /camera/depth is of the same moment" in note


def test_depth_that_was_recorded_late_is_paired_by_its_stamp(tmp_path):
    late = [(topic, time + 25 * PERIOD, message) for topic, time, message in depths()]
    assert read(tmp_path, late)[1] == [1, 2, 3, 4]


@pytest.mark.parametrize("stamps", [[0, 0, 0, 0], [50, 51, 1, 2]])
def test_stamps_that_stay_at_zero_or_start_again(tmp_path, stamps):
    def restamped(entries, stamps):
        return [
            (topic, time, replace(message, header=MESSAGES.header(stamp * PERIOD, "lens")))
            for (topic, time, message), stamp in zip(entries, stamps, strict=True)
        ]

    unpaired = restamped(depths(steps=[1], delay=PERIOD // 2), [stamps[1] and stamps[1] + 1])
    entries = restamped(depths(), stamps) + unpaired
    assert read(tmp_path, entries, images=restamped(camera(IMAGES), stamps))[1] == [1, 2, 3, 4]


def test_the_registered_depth_is_chosen_among_several(tmp_path):
    raw = depths("/camera/depth/image_rect_raw", steps=[9], frame_id="depth_lens")
    assert read(tmp_path, raw + depths("/camera/aligned_depth/image_raw"))[1:] == ([1, 2, 3, 4], [])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (depths(frame_id="other"), "the depth is in the frame 'other'"),
        (depths(shape=(24, 42)), "do not show the same view"),
        (depths() + depths("/other/depth"), "choose one with --depth"),
        ([camera_info("/camera/camera_info", START, (64, 36), 50)], "do not show the same view"),
        ([camera_info("/camera/camera_info", START, (64, 48), 0)], "not calibrated"),
        ([camera_info("/rear/camera_info", START, (64, 48), 50, "rear")], "--camera-info: /rear/camera_info"),
    ],
)
def test_what_does_not_fit_the_camera_is_left_out_with_the_reason(tmp_path, entries, cause):
    focals, distances, (note,) = read(tmp_path, entries)
    assert focals == distances == [None] * 4
    assert cause in note


def test_named_topics_are_taken_if_they_fit(tmp_path):
    entries = [INFO, camera_info("/zoomed", START, (64, 48), 90), *depths(), *depths("/far/depth", [1])]
    focals, distances, _ = read(tmp_path / "a", entries, depth_topic="far/depth", info_topic="/zoomed")
    assert (focals, distances) == ([90] * 4, [None, 2, None, None])
    with pytest.raises(DataError, match="in the frame 'other'"):
        read(tmp_path / "b", depths(frame_id="other"), depth_topic="/camera/depth")


def test_real_robots_calibration_is_found_and_their_unregistered_depth_is_not_used(shared_data):
    with open_frames(shared_data / "bags/raspicam_jpg.bag") as frames:
        assert [frame.camera.size for frame in with_depth(frames)] == [(1280, 960)]
    with open_frames(shared_data / "bags/spot_raw.bag", "/spot/camera/frontleft/image") as plain:
        frames = with_depth(plain)
        assert [frames.depth_of(frame) for frame in frames] == [None]
    assert "in the frame 'frontleft', but the image in 'frontleft_fisheye'" in frames.notes[0]
