from collections import Counter
from dataclasses import replace

from dasc_ros.learning.calibration import Trial, choose_held_out
from dasc_ros.records import Detection, Instance, Photo

BOX, ELSEWHERE = (0, 0, 10, 10), (50, 50, 60, 60)


def test_a_quarter_of_each_class_is_held_out_and_small_classes_stay_whole():
    labels = [["a"]] * 20 + [["b"]] * 3 + [["c"]] * 100 + [[]] * 4 + [["a", "rare"]]
    held_out = Counter(tuple(labels[at]) for at in choose_held_out(labels))
    assert held_out == {("a",): 5, ("c",): 8, (): 1}


def trial_of(*detections):
    trial = Trial()
    for _ in range(8):
        trial.record("mug", Photo(None, (Instance("mug", BOX),)), detections)
    return trial


def test_false_detections_lower_a_classs_scores():
    assert trial_of(Detection("mug", 0.9, BOX), Detection("mug", 0.8, ELSEWHERE)).offset() < -0.8
    assert trial_of(Detection("mug", 0.9, BOX), Detection("mug", 0.8, BOX)).offset() < -0.8


def test_easy_photos_raise_them_only_a_little():
    assert 0 < trial_of(Detection("mug", 0.1, BOX)).offset() <= 0.3


def test_photos_on_a_blank_backdrop_cannot_raise_them():
    assert replace(trial_of(Detection("mug", 0.1, BOX)), clutter=0).offset() == 0


def test_recall_and_rivals_are_counted():
    assert trial_of(Detection("mug", 0.9, BOX)).recall(0.5) == 1
    mistaken = trial_of(Detection("cup", 0.9, BOX), Detection("mug", 0.1, BOX))
    assert (mistaken.recall(0.5), mistaken.taken_for) == (0, {"cup": 8})
    assert Trial().recall(0.5) is None
