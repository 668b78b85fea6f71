import pytest

from dasc_ros.threads import map_in_order, side_by_side


def test_jobs_side_by_side_keep_their_order_also_inside_other_jobs():
    def pair(number):
        return side_by_side(lambda: number, lambda: -number, lambda: 0)

    assert list(map_in_order(pair, range(50))) == [[number, -number, 0] for number in range(50)]


@pytest.mark.parametrize("jobs", [(int, lambda: 1 / 0), (lambda: 1 / 0, int)])
def test_an_error_in_either_job_reaches_the_caller(jobs):
    with pytest.raises(ZeroDivisionError):
        side_by_side(*jobs)
