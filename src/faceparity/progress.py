"""Progress with time left: a bar on a terminal, and an occasional plain line when piped."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 15


class Progress:
    def __init__(self, label: str) -> None:
        self.label = label
        self.bar = tqdm(desc=label, leave=False, disable=None, delay=0.5)
        self.printed = time.monotonic()
        self.start: tuple[float, int] | None = None

    def reach(self, done: int, total: int) -> None:
        now = time.monotonic()
        started, first = self.start = self.start or (now, done)  # Resumed work does not start at zero.
        self.bar.total = total
        self.bar.update(done - self.bar.n)
        if self.bar.disable and first < done < total and now - self.printed > SECONDS_BETWEEN_LINES:
            left = (now - started) / (done - first) * (total - done)
            print(f"{self.label}: {done / total:.0%}, {tqdm.format_interval(left)} left", file=sys.stderr)
            self.printed = now
        if done == total:
            self.bar.close()


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    progress = Progress(label)
    for done, item in enumerate(items, 1):
        progress.reach(done, total)
        yield item
