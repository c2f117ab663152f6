"""Tell the user how a long run is going."""

import os
import sys
import time

from gatekeeper.text import printable

BAR_AFTER = 2.0
BAR_WIDTH = 24
LONG_RUN = 1800.0
ESTIMATE_AFTER = 5.0


class Progress:
    """A bar on a terminal. In a log, nothing but one line if the plan is going to take very long."""

    def __init__(self, name: str) -> None:
        self.name = printable(name)[:40]
        self.interactive = sys.stderr.isatty() and not os.environ.get("CI")
        self.planned = self.done = 0
        self.started = self.drawn = 0.0
        self.warned = False

    def plan(self, fits: int) -> None:
        if self.done == self.planned:
            self.started, self.planned, self.done = time.monotonic(), 0, 0
        self.planned += fits

    def show(self, workers: int) -> None:
        now = time.monotonic()
        elapsed = now - self.started
        if self.done >= self.planned or elapsed < BAR_AFTER:
            return
        remaining = elapsed / self.done * (self.planned - self.done) if self.done >= workers else None
        if remaining and remaining > LONG_RUN and elapsed > ESTIMATE_AFTER and not self.warned:
            self.warned = True
            self.clear()
            print(
                f"gatekeeper: {self.name} has {self.planned:,} fits to make, which will take about "
                f"{spoken(remaining)} at the pace of the first {self.done:,}. "
                "Fewer folds or more workers would be quicker.",
                file=sys.stderr,
                flush=True,
            )
        if self.interactive and now - self.drawn > 0.1:
            self.drawn = now
            bar = ("#" * (BAR_WIDTH * self.done // self.planned)).ljust(BAR_WIDTH, "-")
            left = f", {spoken(remaining)} left" if remaining else ""
            print(
                f"\r\033[K{self.name} [{bar}] {self.done:,}/{self.planned:,}{left}", end="", file=sys.stderr, flush=True
            )

    def clear(self) -> None:
        if self.drawn:
            self.drawn = 0.0
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def spoken(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:,.1f} hours"
    if seconds >= 90:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds:.3g} s" if seconds < 10 else f"{seconds:.0f} s"
