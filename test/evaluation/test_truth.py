from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dasc_ros.errors import DataError
from dasc_ros.evaluation.export import export_frames
from dasc_ros.evaluation.spans import Span, read_spans
from dasc_ros.evaluation.stamps import Moment, moment_in
from dasc_ros.evaluation.truth import open_truth
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.frames import open_frames
from dasc_ros.records import Detection
from tools.recordings import PERIOD, START, camera, write_bag, write_video

IMAGES = [np.full((16, 32, 3), 10 * index, np.uint8) for index in range(6)]
SPANS = "start,end,class\n0.1,0.3,green tea\n0.3,0.4,7\n"


def truth_of(path, labels):
    """The labels by the frame's number, and the notes."""
    with open_truth(path, str(labels)) as truth:
        return {
            int(case.source.split("#")[1]): [each.label for each in case.shapes] for case in truth.cases
        }, truth.notes


def truth_message(index, *labels, late=0):
    header = MESSAGES.header(START + index * PERIOD + late, "lens")
    return "/truth", START, MESSAGES.detections(header, [Detection(name, 1, (1, 2, 9, 8)) for name in labels])


def test_a_topic_labels_the_frames_with_its_stamps_in_any_order(tmp_path):
    messages = [
        truth_message(4, "mug", "tea"),
        truth_message(1),
        truth_message(2, "mug", late=200),
        truth_message(9),
    ]
    labels, notes = truth_of(write_bag(tmp_path / "bag", [*messages, *camera(IMAGES)]), "truth")
    assert labels == {1: [], 2: ["mug"], 4: ["mug", "tea"]}
    assert notes == ["1 of 4 labelled frames have no frame with their stamp."]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "needs --labels: .*/truth"),
        ("/other", "no file or folder.* it has /truth"),
        ("/truth", "another camera"),
    ],
)
def test_labels_that_do_not_fit_a_bag_are_explained(tmp_path, labels, cause):
    bag = write_bag(tmp_path / "bag", [truth_message(99), *camera(IMAGES)])
    with pytest.raises(DataError, match=cause), open_truth(bag, labels) as truth:
        list(truth.cases)


@pytest.mark.parametrize("kind", ["bag", "stamps at zero", "video"])
def test_exported_frames_find_their_way_back(tmp_path, kind):
    entries = list(camera(IMAGES))
    for *_, message in entries if kind == "stamps at zero" else ():
        message.header = MESSAGES.header(0, "lens")
    source = (
        write_video(tmp_path / "a.mp4", IMAGES) if kind == "video" else write_bag(tmp_path / "bag", entries)
    )
    with open_frames(source) as frames:
        assert export_frames(frames, tmp_path / "out", None, every=2) == 3
    (tmp_path / "out/labels").mkdir()
    (tmp_path / "out/data.yaml").write_text("names: [mug]")
    second = sorted((tmp_path / "out/images").iterdir())[1]
    (tmp_path / f"out/labels/{second.stem}.txt").write_text("0 .5 .5 .5 .5")
    assert truth_of(source, tmp_path / "out") == ({0: [], 2: ["mug"], 4: []}, [])
    for image in (tmp_path / "out/images").iterdir():
        image.unlink()
    assert truth_of(source, tmp_path / "out")[0] == {2: ["mug"]}


@pytest.mark.parametrize(
    "name",
    [
        "1700000000_250000000.png",
        "1700000000_250000000_png.rf.0a1b2c3d.jpg",
        "9f86d081-1700000000_250000000.png",
        "1700000000.250000.png",
        "1700000000250000000.png",
        "cam0_1700000000_250000000.png",
        "run_20240131_101500_1700000000.250000.png",
    ],
)
def test_stamps_are_found_in_file_names(name):
    assert moment_in(name) == Moment(1_700_000_000_250_000_000)


@pytest.mark.parametrize("start", [0, 500 * 10**9, START])
@pytest.mark.parametrize("as_stamps", [False, True])
def test_spans_count_from_the_first_frame_or_are_stamps(tmp_path, start, as_stamps):
    times = [divmod(start * as_stamps + index * PERIOD, 10**9) for index in (1, 3, 3, 4)]
    (tmp_path / "a.csv").write_text(
        "{},{},tea\n{},{},mug".format(*(f"{whole}.{part:09}" for whole, part in times))
    )
    labels, _ = truth_of(write_bag(tmp_path / "bag", camera(IMAGES, start=start)), tmp_path / "a.csv")
    assert list(labels.values()) == [[], ["tea"], ["tea"], ["mug"], ["mug"], []]


def test_spans_that_miss_the_bag_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("100,200,tea")
    with pytest.raises(DataError, match="seconds from its first frame"):
        truth_of(write_bag(tmp_path / "bag", camera(IMAGES)), tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        SPANS,
        "\ufeff" + SPANS.replace("\n", "\r\n\r\n"),
        SPANS.partition("\n")[2],
        SPANS.replace(",", ";").replace(".", ","),
        SPANS.replace(",", "\t"),
        SPANS.replace("0.1", "# a remark\n1E-01"),
        "Kitchen run, 3 March\n,,,\nLabel, Note, Start (s), End (s)\n"
        '"green tea","a, b", 0:00.1, .3\n7,,00:00:00.3,0.40\n,,,',
    ],
)
def test_spans_as_people_and_spreadsheets_write_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_spans(tmp_path / "a.csv") == [
        Span(PERIOD, 3 * PERIOD, "green tea"),
        Span(3 * PERIOD, 4 * PERIOD, "7"),
    ]


@pytest.mark.parametrize("time", ["1,200.5", "1.200,5", "1\xa0200,5"])
def test_thousands_may_be_marked_where_decimals_are_too(tmp_path, time):
    (tmp_path / "a.csv").write_text(f'start,end,class\n1,"{time}",mug', "utf-8")
    assert read_spans(tmp_path / "a.csv")[0].end == 1_200_500_000_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SPANS + "5,4,mug", "line 4: the span ends at 4, before"),
        (SPANS + "noon,4,mug", "line 4: 'noon' is not a time"),
        (SPANS + "#REF!,4,mug", "line 4: '#REF!' is not a time"),
        (SPANS + "1.70E+09,1.70E+09,mug", "line 4: .* has rounded"),
        (SPANS + "1,5,2,5,mug", "line 4: more than the 3 columns"),
        (SPANS + '1,"1,500",mug', "line 4: the comma in '1,500' could mark"),
        (SPANS + '1,2,"mug\n3,4,tea\n', "quotation mark"),
        ("start_ms,end_ms,class\n1,2,mug", "start, end .in seconds. and class"),
        ("start,end,class\n", "no time spans"),
        ("start,end,class\n1,2,\n", "nothing in its column of classes"),
    ],
)
def test_unclear_spans_are_refused_with_their_line(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_spans(tmp_path / "a.csv")


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, len(SPANS)), st.integers(0, 5), st.text('0159.,;:-e" \t\r\n\0é', max_size=4))
def test_any_edit_gives_ordered_spans_or_our_error(tmp_path, position, length, typed):
    (tmp_path / "a.csv").write_text(SPANS[:position] + typed + SPANS[position + length :])
    with suppress(DataError):
        assert all(0 <= span.start <= span.end for span in read_spans(tmp_path / "a.csv"))
