import numpy as np
import pytest

from benchmarks.sequences import crossing_copies
from benchmarks.tracking import count_errors, filmed, ids_survive, recorded
from dasc_ros.detection.tracking import Tracker
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Detection, Features, Photo, Result
from tools.rendering import Placement, backdrop, render

SCENE = backdrop(0, (320, 240))
MUG = Detection("mug", 0.99, (100, 80, 180, 170))
NO_FEATURES = Features(np.empty((0, 2)), [], np.empty(0), np.empty(0), np.empty(0))


def update(tracker, stamp, *detections, image=SCENE):
    return tracker.update(Result(None, [], NO_FEATURES, list(detections)), stamp, image)


def scored(score):
    return Detection("mug", score, MUG.box)


def tracking_a_mug(stamps=(9.9, 10.0, 10.1, 10.2)):
    tracker = Tracker(0.5)
    for stamp in stamps:
        tracks = update(tracker, stamp, MUG)
    assert [(track.id, track.label) for track in tracks] == [(1, "mug")]
    return tracker


def test_a_doubtful_detection_must_repeat_and_a_weak_one_never_counts():
    once, steady, weak = Tracker(0.5), Tracker(0.5), Tracker(0.5)
    for frame in range(30):
        assert not update(once, frame / 10, *[scored(0.55)] * (frame % 10 == 0))
        assert not update(weak, frame / 10, scored(0.3))
        tracks = update(steady, frame / 10, scored(0.55))
    assert [track.id for track in tracks] == [1]


def test_one_sure_detection_is_a_track_but_earns_no_time_unseen():
    tracker = Tracker(0.5)
    assert update(tracker, 0.0, MUG)
    assert not update(tracker, 0.1)


def test_a_part_of_a_tracked_object_starts_no_second_track():
    part = Detection("mug", 0.99, (150, 80, 180, 170))
    assert [track.box for track in update(tracking_a_mug(), 10.3, MUG, part)] == [
        pytest.approx(MUG.box, abs=1)
    ]


def test_weak_detections_continue_a_track():
    tracker = tracking_a_mug()
    for frame in range(15):
        assert [track.id for track in update(tracker, 10.3 + frame / 10, scored(0.3))] == [1]


def test_a_track_outlasts_a_gap_then_hides_then_ends():
    tracker = tracking_a_mug()
    assert [track.id for track in update(tracker, 10.7)] == [1]
    assert not update(tracker, 11.8)
    assert [track.id for track in update(tracker, 11.9, MUG)] == [1]
    for stamp in (13, 14, 15):
        update(tracker, stamp)
    update(tracker, 15.1, MUG)
    assert [track.id for track in update(tracker, 15.2, MUG)] == [2]


@pytest.mark.parametrize("stamp", [10.1, 0.0, 13.0, float("nan")])
def test_a_jump_in_time_resets_and_ids_are_not_used_again(stamp):
    tracker = tracking_a_mug()
    assert not update(tracker, stamp)
    update(tracker, 20.0, MUG)
    assert [track.id for track in update(tracker, 20.1, MUG)] == [2]


def test_another_image_size_resets():
    assert not update(tracking_a_mug(), 10.3, image=SCENE[:200])


@pytest.mark.parametrize("stamp", [0.0, 7.0])
def test_tracks_start_and_end_when_stamps_stand_still(stamp):
    tracker = tracking_a_mug([stamp] * 6)
    shown = [bool(update(tracker, stamp)) for _ in range(40)]
    assert shown[10] and not shown[-1]


@pytest.mark.parametrize("image", [np.zeros((4, 4), np.uint8), np.zeros((1, 900, 3), np.uint8)])
def test_tiny_and_black_frames(image):
    tracker = Tracker(0.5)
    for frame in range(3):
        tracks = update(tracker, frame / 10, Detection("mug", 0.95, (0, 0, 3, 1)), image=image)
    assert [track.id for track in tracks] == [1]


def test_an_undetected_object_is_followed_as_the_camera_turns_back_and_until_it_leaves():
    wide, tracker = backdrop(0, (800, 240)), Tracker(0.5)
    for frame, left in enumerate([200, 200, 200, 190, 185, 195, 210, 235, 265, 295, 325, 355]):
        truth = np.add(MUG.box, [200 - left, 0, 200 - left, 0])
        image = np.ascontiguousarray(wide[:, left : left + 320])
        tracks = update(tracker, frame / 10, *[MUG] * (frame < 3), image=image)
        if frame >= 2 and truth[0] >= 0:
            assert overlaps(tracks[0].box, truth) > 0.85
    assert not tracks


@pytest.mark.parametrize("second", [0, 1], ids=["copies", "two classes"])
@pytest.mark.parametrize("frames", [24, 45])
def test_crossing_objects_keep_their_ids(products, second, frames):
    tracker, rng, owners = Tracker(0.5), np.random.default_rng(0), set()
    for frame, x in enumerate(np.linspace(0.2, 0.8, frames)):
        front, behind = Placement(products[0], (x, 0.5), 0.7), Placement(products[second], (1 - x, 0.5), 0.75)
        scene = render([front, behind], SCENE, seed=frame)
        visible = [item for item in scene.objects if item.mask.sum() > 0.4 * scene.objects[0].mask.sum()]
        found = [Detection(item.label, 0.95, tuple(item.box + rng.normal(0, 1, 4))) for item in visible]
        tracks = update(tracker, frame / 30, *rng.permutation(found), image=scene.image)
        assert frame < 2 or len(tracks) == 2
        if abs(x - 0.5) > 0.15:
            nearest = overlaps([track.box for track in tracks], [item.box for item in scene.objects])
            owners |= {(track.id, row.argmax()) for track, row in zip(tracks, nearest, strict=True)}
    assert len(owners) == 2


def test_tracks_halve_the_frames_that_blur_and_an_occluder_cost(recognizer, scenes):
    counts = count_errors(filmed(recognizer, Photo(scenes[0].image, scenes[0].objects), seed=0))
    assert counts["detections", "all"] >= 10
    assert counts["tracks", "all"] <= counts["detections", "all"] / 2
    assert counts["tracks", "false"] <= counts["detections", "false"]


def test_recognised_copies_keep_their_ids_as_they_cross(recognizer, scenes):
    photo = Photo(scenes[0].image, scenes[0].objects)
    assert ids_survive(recorded(recognizer, crossing_copies(photo, photo.objects[1], seed=0)))
