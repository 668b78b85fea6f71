"""Rates and latencies over the last few seconds."""

import time
from collections import deque

import numpy as np

_WINDOW = 5  # readings, which are a second apart


class Meter:
    def __init__(self) -> None:
        self.answered = 0
        self._latencies: deque[float] = deque(maxlen=100)
        self._readings = deque([(time.monotonic(), 0, 0)], maxlen=_WINDOW + 1)

    def count_answer(self, arrived: float) -> None:
        self._latencies.append(time.monotonic() - arrived)
        self.answered += 1

    def read(self, received: int) -> dict[str, float]:
        self._readings.append((time.monotonic(), received, self.answered))
        seconds, arrivals, answers = np.subtract(self._readings[-1], self._readings[0])
        median, slow = 1000 * np.percentile(self._latencies.copy() or [np.nan], [50, 95])
        return {
            "input_rate_hz": arrivals / seconds,
            "output_rate_hz": answers / seconds,
            "latency_p50_ms": median,
            "latency_p95_ms": slow,
        }
