import threading

from dasc_ros.ros.session import wait_until
from dasc_ros.ros.worker import Worker
from tools.harness import expect


def test_only_the_newest_waiting_item_is_worked_on():
    seen, release = [], threading.Event()
    worker = Worker(lambda item, _: (seen.append(item), release.wait()))
    worker.put(0)
    expect(lambda: seen, "the first item")
    for item in range(1, 100):
        worker.put(item)
    release.set()
    expect(lambda: len(seen) > 1, "another item")
    worker.close()
    assert (seen, worker.received, worker.dropped) == ([0, 99], 100, 98)


def test_lifting_the_rate_limit_ends_the_pause():
    seen = []
    worker = Worker(lambda item, _: seen.append(item))
    worker.limit_rate(0.001)
    worker.put(0)
    expect(lambda: seen, "the first item")
    worker.put(1)
    assert not wait_until(lambda: len(seen) > 1, 0.2)
    worker.limit_rate(0)
    expect(lambda: len(seen) > 1, "the second item")
    worker.close()


def test_an_unforeseen_error_is_counted_and_work_goes_on():
    results = []
    worker = Worker(lambda item, _: results.append(1 / item))
    worker.put(0)
    expect(lambda: worker.failed, "the failure")
    worker.put(2)
    expect(lambda: results, "the next item")
    worker.close()
    assert worker.last_error.startswith("ZeroDivisionError")
    assert (worker.failed_lately(), worker.failed_lately()) == (True, False)
