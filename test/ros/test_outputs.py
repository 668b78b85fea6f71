import cv2
import numpy as np
import pytest

from dasc_ros.io.drawing import annotate
from dasc_ros.io.encodings import decode_image
from dasc_ros.io.messages import NANOSECONDS, read_detections
from dasc_ros.ros.session import wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from tools import rendering
from tools.harness import read_cloud, values

FLAT = ("detections", "features", "classification", "annotated", "tracks")


def test_every_output_is_the_librarys_result_under_the_frames_header(client, image, recognizer, assert_same):
    expected = recognizer.recognize(image)
    assert len(expected.detections) == 3
    client.listen(*FLAT)
    frame = MESSAGES.image(client.header(), image)
    detections, cloud, classification, annotated, tracks = client.ask(client.camera(), frame, FLAT)

    assert_same(detections, expected.detections)
    assert all(each.header == frame.header for each in [*detections.detections, *tracks.detections])
    points = read_cloud(cloud)
    assert np.allclose(np.column_stack([points["u"], points["v"]]), expected.features.xy, atol=1e-3)
    flat = np.column_stack([points[axis] for axis in "xyz"])
    assert np.allclose(flat, np.pad(expected.features.xy / 1000, ((0, 0), (0, 1))), atol=1e-5)
    assert np.array_equal(points["label"], expected.features.label_numbers)
    assert np.allclose(points["score"], expected.features.scores, atol=1e-3)
    assert np.array_equal(points["cluster"], expected.features.clusters)
    ranking = [(name, pytest.approx(score, abs=1e-3)) for name, score in expected.ranking]
    assert [(each.class_id, each.score) for each in classification.results] == ranking
    assert (
        np.mean(decode_image(annotated) != annotate(image, expected, classes=recognizer.model.classes))
        < 0.001
    )


def test_masks_number_each_detections_pixels(client, scenes):
    client.listen("masks", "detections")
    camera = client.camera()
    masks, detections = client.ask(camera, scenes[0].image, ["masks", "detections"])
    assert (masks.encoding, masks.step) == ("mono16", 1280)
    numbers = np.frombuffer(masks.data, "<u2").reshape(480, 640)
    truth = {each.label: each.mask for each in scenes[0].objects}
    assert numbers.max() == len(detections.detections) == 3
    for index, found in enumerate(read_detections(detections)):
        ours, theirs = numbers == index + 1, truth[found.label]
        assert (ours & theirs).sum() > 0.75 * (ours | theirs).sum()
    (empty,) = client.ask(camera, np.zeros((48, 64), np.uint8), ["masks"])
    assert bytes(empty.data) == bytes(2 * 48 * 64)


def test_the_classes_filter_changes_live(client, change, image, recognizer, assert_same):
    everything = recognizer.recognize(image)
    last = everything.detections[-1]
    client.listen(*FLAT)
    camera = client.camera()
    client.ask(camera, image, FLAT)
    change(classes=[last.label])
    detections, cloud, classification, _, tracks = client.ask(camera, image, FLAT)

    assert_same(detections, [last])
    assert [each.label for each in read_detections(tracks)] == [last.label]
    assert [each.class_id for each in classification.results] == [last.label]
    points = read_cloud(cloud)
    assert np.array_equal(points["cluster"], np.where(everything.features.clusters == 2, 0, -1))
    assert len(set(points["label"]) - {65535}) == 1

    change(classes="cocoa, tea")
    assert {each.label for each in read_detections(*client.ask(camera, image))} == {"cocoa", "tea"}
    change(classes=[])
    assert_same(*client.ask(camera, image), everything.detections)


def test_a_best_effort_camera_is_followed_and_so_is_its_reliable_successor(
    client, image, recognizer, assert_same
):
    small = cv2.resize(image, (400, 300), interpolation=cv2.INTER_AREA)  # best effort loses large frames
    expected = recognizer.recognize(small).detections
    assert expected
    client.listen("detections")
    camera = client.camera(reliable=False)
    frame = MESSAGES.image(client.header(), small)
    for _ in range(100):
        camera.publish(frame)
        if wait_until(lambda: client.heard["detections"], 0.5):
            break
    assert_same(client.answer("detections", frame.header), expected)

    client.node.destroy_publisher(camera)
    assert_same(*client.ask(client.camera(reliable=True), small), expected)


def test_a_late_subscriber_learns_the_labels_and_the_model(client, recognizer, served_path):
    client.listen()
    model, labels, about = recognizer.model, client.heard["label_info"][-1], client.heard["vision_info"][-1]
    assert {each.class_id: each.class_name for each in labels.class_map} == dict(
        zip(model.label_numbers, model.classes, strict=True)
    )
    assert labels.threshold == pytest.approx(model.settings.min_score)
    assert (about.database_location, about.database_version) == (str(served_path), model.revision)


@pytest.mark.parametrize("shape", [(480, 640, 3), (4, 4)])
def test_a_black_frame_gets_empty_outputs(client, shape):
    client.listen(*FLAT)
    black = MESSAGES.image(client.header(1), np.zeros(shape, np.uint8))  # an early stamp ends older tracks
    detections, cloud, classification, _, tracks = client.ask(client.camera(), black, FLAT)
    assert not (detections.detections or cloud.width or classification.results or tracks.detections)


def test_a_frame_is_not_recognised_while_nobody_listens(client, image):
    camera = client.camera()
    before = values(client.status())
    camera.publish(MESSAGES.image(client.header(), image))
    client.status(lambda status: values(status)["frames_received"] != before["frames_received"])
    after = client.status()
    assert values(after)["frames_answered"] == before["frames_answered"]


def play_pass(client, camera, frames, stamps):
    names = ("detections", "tracks")
    return [
        client.ask(camera, MESSAGES.image(client.header(stamp), frame), names)
        for frame, stamp in zip(frames, stamps, strict=True)
    ]


@pytest.fixture(scope="module")
def two_copies(products):
    """Six frames in which two copies of one carton drift sideways."""
    return [
        rendering.render(
            [rendering.Placement(products[0], (x + 0.01 * step, 0.5), 0.6) for x in (0.25, 0.7)],
            rendering.backdrop(1),
        ).image
        for step in range(6)
    ]


def test_a_looping_bag_gets_the_same_results_and_new_tracks_on_each_pass(client, two_copies):
    client.listen("detections", "tracks")
    camera = client.camera()
    stamps = [100 * NANOSECONDS + step * NANOSECONDS // 10 for step in range(6)]
    first, second = (play_pass(client, camera, two_copies, stamps) for _ in range(2))

    assert [[read_detections(each) for each in frame] for frame in first] == [
        [read_detections(each) for each in frame] for frame in second
    ]
    ids = [[{each.id for each in tracks.detections} for _, tracks in run[2:]] for run in (first, second)]
    for run in ids:
        assert len(run[0]) == 2
        assert all(frame == run[0] for frame in run)
    assert not ids[0][0] & ids[1][0]


@pytest.mark.parametrize("stamp", [0, 7 * NANOSECONDS])
def test_stamps_that_never_change_still_get_answers(client, two_copies, recognizer, assert_same, stamp):
    client.listen("detections", "tracks")
    answers = play_pass(client, client.camera(), two_copies, [stamp] * 6)
    for (detections, _), frame in zip(answers, two_copies, strict=True):
        assert_same(detections, recognizer.recognize(frame).detections)
    assert len(answers[-1][1].detections) == 2


def test_tracks_outlast_a_frame_in_which_the_objects_are_hidden(client, two_copies):
    client.listen("detections", "tracks")
    frames = [*two_copies[:4], rendering.backdrop(1), two_copies[5]]
    stamps = [200 * NANOSECONDS + step * NANOSECONDS // 30 for step in range(6)]
    answers = play_pass(client, client.camera(), frames, stamps)
    assert not answers[4][0].detections
    before, during, after = ({each.id for each in tracks.detections} for _, tracks in answers[3:])
    assert len(before) == 2
    assert before == during == after
