from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dasc_ros import Intrinsics
from dasc_ros.errors import DascError, DataError
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.frames import open_frames
from dasc_ros.io.images import write_image
from dasc_ros.io.photo_depth import write_depth
from dasc_ros.io.rgbd import with_depth
from tools.recordings import PERIOD, START, camera, camera_info, depth_image, write_bag

IMAGES = np.zeros((4, 48, 64, 3), np.uint8)
INFO = camera_info("/camera/camera_info", START, (64, 48), 50)
MILLISECOND = 10**6

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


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


@seeded
@given(st.sets(st.integers(-100, 400), max_size=8), st.integers(0, 900))
def test_any_depth_stream_gives_each_frame_the_nearest_of_its_moment(tmp_path_factory, moments, lag):
    """In milliseconds. The quarter keeps any two from being equally near."""
    stamps = START + MILLISECOND * np.array(sorted(moments), int) + MILLISECOND // 4
    entries = [
        depth_image("/camera/depth", stamp, np.full((24, 32), n + 1))
        for n, stamp in enumerate(stamps.tolist())
    ]
    late = [(topic, time + lag * MILLISECOND, message) for topic, time, message in entries]
    gaps = [np.abs(stamps - (START + n * PERIOD)) for n in range(len(IMAGES))]
    expected = [each.argmin() + 1 if (each <= 50 * MILLISECOND).any() else None for each in gaps]
    assert read(tmp_path_factory.mktemp("bag"), late)[1] == expected


def write_view(root, depth, lens):
    write_image(root / "mug/a.png", IMAGES[0])
    write_depth(root / "mug/a.png", depth, lens)


@seeded
@given(
    st.lists(st.floats(width=32), min_size=12, max_size=12),
    st.floats(1, 5000),
    st.lists(st.floats(-1, 1), min_size=4, max_size=4),
    st.sampled_from(["plumb_bob", "equidistant"]),
)
def test_any_view_keeps_its_lens_and_its_depth_in_a_folder(tmp_path_factory, metres, focal, bends, model):
    root, depth = tmp_path_factory.mktemp("views"), np.reshape(metres, (3, 4))
    lens = Intrinsics([[focal, 0, 30], [0, focal, 20], [0, 0, 1]], (64, 48), bends, model)
    write_view(root, depth, lens)
    (photo,) = (sample.load() for sample in read_dataset(root).samples)
    assert np.allclose(photo.camera.matrix, lens.matrix)
    assert (photo.camera.model, photo.camera.distortion.tolist()) == (model, lens.distortion.tolist())
    expected = np.where((depth > 0.0005) & (depth < 65.5345), depth, np.nan)
    assert np.allclose(photo.depth, expected, atol=0.00051, equal_nan=True)


@settings(seeded, max_examples=200)
@given(
    st.sampled_from(["a_depth.png", "a_camera.yaml"]),
    st.lists(st.tuples(st.integers(0, 1000), st.sampled_from(b"\x00\xff\n -:,[{09e")), max_size=3),
    st.none() | st.integers(0, 250),
)
def test_any_damaged_view_gives_a_sound_one_or_our_error(tmp_path_factory, name, changes, length):
    root = tmp_path_factory.mktemp("views")
    write_view(root, np.ones((24, 32)), Intrinsics(np.diag([50, 50, 1]), (64, 48), (0.1, 0, 0, 0, 0)))
    content = bytearray((root / "mug" / name).read_bytes())
    for position, value in changes:
        content[position % len(content)] = value
    (root / "mug" / name).write_bytes(content[:length])
    with suppress(DascError):
        (photo,) = (sample.load() for sample in read_dataset(root).samples)
        assert photo.depth.shape == (24, 32) and not (photo.depth <= 0).any()
        assert photo.camera.size == (64, 48) and np.isfinite(photo.camera.matrix).all()


def test_real_robots_calibration_is_found_and_their_unregistered_depth_is_not_used(shared_data):
    with open_frames(shared_data / "bags/raspicam_jpg.bag") as frames:
        assert [frame.camera.size for frame in with_depth(frames)] == [(1280, 960)]
    with open_frames(shared_data / "bags/spot_raw.bag", "/spot/camera/frontleft/image") as plain:
        frames = with_depth(plain)
        assert [frames.depth_of(frame) for frame in frames] == [None]
    assert "in the frame 'frontleft', but the image in 'frontleft_fisheye'" in frames.notes[0]
