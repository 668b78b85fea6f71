import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from itertools import chain

import cv2
import numpy as np
import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.bags import MESSAGES, Bag, writing_bag
from dasc_ros.io.bags.types import typestore
from dasc_ros.io.encodings import decode_depth, decode_frame
from dasc_ros.io.frames import open_frames
from dasc_ros.io.kinds import bag_files
from tools.recordings import KINDS, PERIOD, START, camera, write_bag, write_plain_mcap

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 120, 160, 3), np.uint8)


def read(path, topic=None):
    """The images that could be read, and the faults."""
    with open_frames(path, topic) as frames:
        images = [frames.image_of(frame) for frame in frames]
        return [image for image in images if image is not None], list(frames.damage.faults)


def assert_whole(path, expected=IMAGES):
    images, faults = read(path)
    assert not faults
    assert np.array_equal(images, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_is_read_with_and_without_metadata(tmp_path, kind):
    bag = write_bag(tmp_path / "bag", camera(IMAGES[:3], form="png" if " " in kind else "raw"), kind)
    with open_frames(bag) as frames:
        assert (frames.count, frames.rate) == (3, 10)
        assert [(each.stamp, each.frame_id) for each in frames] == [
            (START + n * PERIOD, "lens") for n in range(3)
        ]
    (tmp_path / "bag" / "metadata.yaml").unlink(missing_ok=True)
    assert_whole(bag, IMAGES[:3])
    assert_whole(bag_files(bag)[0], IMAGES[:3])


@pytest.mark.parametrize("kind", ["mcap", "sqlite3 file", "ros1"])
def test_a_split_bag_is_read_in_order(tmp_path, kind):
    (folder := tmp_path / "run #1, 100%?").mkdir()
    for part in range(11):
        entries = camera(IMAGES[part : part + 1], start=START + part * PERIOD)
        shutil.move(*bag_files(write_bag(tmp_path / f"run_{part}", entries, kind)), folder)
    assert_whole(folder, IMAGES[:11])


@pytest.mark.parametrize(
    ("profile", "with_json"), [("ros2", False), ("ros1", False), ("", False), ("ros2", True)]
)
def test_a_whole_mcap_of_any_profile_needs_no_message_index(tmp_path, profile, with_json):
    file = write_plain_mcap(tmp_path / "a.mcap", camera(IMAGES[:3]), profile, with_json=with_json)
    assert_whole(file, IMAGES[:3])
    file.write_bytes(file.read_bytes()[:-1])
    images, (fault,) = read(file)
    assert len(images) == 3
    assert "cut off or damaged after" in fault


def test_a_changed_byte_in_an_mcap_is_found_by_its_checksum(tmp_path):
    data = bytearray(write_plain_mcap(tmp_path / "a.mcap", camera(IMAGES[:3]), "").read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "a.mcap").write_bytes(data)
    with pytest.raises(DataError, match="damaged"):
        read(tmp_path / "a.mcap")


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_a_whole_bag_with_no_messages_is_not_called_damaged(tmp_path, kind):
    with pytest.raises(DataError, match="only no messages"):
        read(write_bag(tmp_path / "bag", [], kind))


def test_a_whole_sqlite_bag_with_a_definition_that_rosbags_refuses(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(IMAGES[:3]), "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown'")
    assert_whole(bag, IMAGES[:3])


def test_a_camera_that_sends_video_is_named_once_and_not_as_damage(tmp_path):
    entries = list(camera(IMAGES[:2], form="jpg"))
    for _, _, message in entries:
        message.format = "h264"
    with pytest.raises(DataError, match=r"^h264 video is not supported"):
        read(write_bag(tmp_path / "bag", entries))


def test_a_missing_part_is_reported(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(IMAGES[:2]))
    metadata = (bag / "metadata.yaml").read_text()
    (bag / "metadata.yaml").write_text(metadata.replace("- bag.mcap", "- bag.mcap\n  - bag_1.mcap"))
    images, (fault,) = read(bag)
    assert len(images) == 2
    assert "bag_1.mcap is a part of the bag, but is missing" in fault


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ros1 bz2"])  # its blocks are larger
def test_a_cut_bag_is_read_as_far_as_it_goes(tmp_path, kind):
    bag = write_bag(tmp_path / "bag", camera(IMAGES), kind)
    (file,) = bag_files(bag)
    file.write_bytes(file.read_bytes()[: int(0.625 * file.stat().st_size)])
    images, faults = read(bag)
    assert 9 <= len(images) <= 12
    assert np.array_equal(images, IMAGES[: len(images)])
    assert "cut off" in faults[0] and file.name in faults[0]


@pytest.mark.parametrize("share", [0.2, 0.99])
def test_a_long_sqlite_bag_is_read_up_to_the_cut_without_the_top_of_its_tree(tmp_path, share):
    small = [*IMAGES[:, :40, :60]] * 50
    file = write_bag(tmp_path / "bag", camera(small), "sqlite3") / "bag.db3"
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    images, _ = read(file)
    assert len(images) == pytest.approx(share * len(small), abs=10)
    assert np.array_equal(images, small[: len(images)])


def test_a_ros1_bag_that_was_being_recorded(tmp_path):
    data = bytearray(write_bag(tmp_path / "bag", camera(IMAGES[:5]), "ros1").read_bytes())
    index, size = data.index(b"index_pos=") + 10, data.index(b"size=") + 5
    data[index : index + 8] = bytes(8)
    data[size : size + 8] = bytes(8)  # the open chunk's last header field, and its length
    (active := tmp_path / "run.bag.active").write_bytes(data[: -IMAGES[0].nbytes // 2])
    images, faults = read(active)
    assert np.array_equal(images, IMAGES[:4])
    assert faults


def test_messages_still_in_sqlites_log_are_read_and_the_files_left_alone(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(IMAGES[:1]), "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT 2, topic_id, timestamp + 1, data FROM messages")
        database.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    images, faults = read(crashed)
    assert len(images) == 2 and faults
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd"])
@pytest.mark.parametrize(
    "content", [b"", b"\x89MCAP0\r\n\x05" + b"\xff" * 99, b"#ROSBAG V2.0\n" + b"\xff" * 99]
)
def test_what_only_looks_like_a_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=name):
        read(tmp_path / name)


def test_a_broken_frame_is_reported_and_the_others_are_read(tmp_path):
    entries = list(camera(IMAGES[:3]))
    entries[1][2].step = 1
    images, (fault,) = read(write_bag(tmp_path / "bag", entries))
    assert np.array_equal(images, IMAGES[[0, 2]])
    assert fault.startswith("/camera/image_raw#1: step 1 is too short")


def test_several_cameras_are_listed(tmp_path):
    bag = write_bag(
        tmp_path / "bag", chain(camera(IMAGES[:1], "/left"), camera(IMAGES[1:2], "/right", "png"))
    )
    with pytest.raises(DataError, match="choose one with --topic: /left, /right/compressed"):
        read(bag)
    with pytest.raises(DataError, match="topic /rear; it has /left, /right/compressed"):
        read(bag, "/rear")
    assert np.array_equal(read(bag, "right")[0], IMAGES[1:2])


@pytest.mark.parametrize("form", ["raw", "png"])
def test_the_zstd_transports_copy_is_no_second_camera(tmp_path, form):
    ((_, time, copy),) = camera(IMAGES[1:2], form="png")
    copy.format = "zstd"
    entries = [*camera(IMAGES[:1], form=form), ("/camera/image_raw/zstd", time, copy)]
    assert_whole(write_bag(tmp_path / "bag", entries), IMAGES[:1])


def test_depth_copies_and_drawings_are_no_second_camera(tmp_path):
    (depth,) = camera(IMAGES[:1], "/range")
    depth[2].encoding = "32FC1"
    others = [depth, *camera(IMAGES[:1], form="jpg"), *camera(IMAGES[1:2], "/dasc/annotated")]
    assert_whole(write_bag(tmp_path / "bag", [*camera(IMAGES[:1]), *others]), IMAGES[:1])


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_a_long_bag_is_not_held_in_memory(tmp_path, kind):
    bag = write_bag(tmp_path / "bag", camera([*IMAGES] * 25), kind)
    tracemalloc.start()
    with open_frames(bag) as frames:
        assert sum(frame.load().nbytes for frame in frames) > 28e6
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7e6


def test_an_interrupted_bag_does_not_appear(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing_bag(tmp_path / "bag") as writer:
        writer.write("/image", 1, MESSAGES.image(MESSAGES.header(1, "lens"), IMAGES[0]))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "upstream"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Classification", "f74db28d0eaef3afb78f48bf2161cd709a1383a0309d3454383b25be11345143"),
        ("LabelInfo", "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"),
        ("VisionInfo", "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284"),
    ],
)
def test_written_types_have_upstreams_hashes(name, upstream):
    assert typestore().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{upstream}"


def test_real_robots_raw_and_compressed_frames_agree(shared_data):
    pictures = {}
    for path in (shared_data / "bags").iterdir():
        with Bag(path) as bag:
            for record, message in bag.messages([name for name in bag.topics if "/image" in name]):
                image = decode_depth(message) if bag.is_depth(record.topic) else decode_frame(message)
                pictures.setdefault(record.topic.partition("/image")[0], []).append(image.astype(float))
            bag.damage.check()
    assert sorted(map(len, pictures.values())) == [1, 2, 2, 2, 3]
    for first, *others in pictures.values():
        assert np.nanstd(first) > 0.1
        for other in others:  # JPEG's errors cancel out over a few blocks
            assert np.abs(cv2.blur(np.nan_to_num(first - other), (24, 24))).max() < 0.2 * np.nanstd(first)
