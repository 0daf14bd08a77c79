"""On a busy machine, vectors may come later than the second that a read waits for them."""

import time
from collections.abc import Callable

PATIENCE_SECONDS = 120


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
