"""What holds for this whole process: the user's wishes, the budget, and whether we have failed."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

log = logging.getLogger("fusebench")

UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600}
REWRITES = (
    "dense_causal_mask",
    "repeated_heads",
    "few_queries",
    "convolution_as_matmul",
    "few_channels",
    "shared_input",
    "cast_into_matmul",
    "few_rows",
    "matmul_epilogue",
    "library_matmul",
    "dependent_launch",
    "shared_launch",
    "norm_prologue",
)
# With less, a tuner could not even start.
FEWEST_SECONDS = 1

spent_seconds = 0.0
has_failed = False


def keep() -> str:
    side = os.environ.get("FUSEBENCH_KEEP") or "faster"
    if side not in ("faster", "native", "inductor"):
        raise ValueError(f"FUSEBENCH_KEEP takes faster, native or inductor, not {side!r}")
    return side


def rewrites_off() -> set[str]:
    names = set(os.environ.get("FUSEBENCH_REWRITES_OFF", "").replace(",", " ").split())
    if unknown := names - {"all", *REWRITES}:
        raise ValueError(
            f"FUSEBENCH_REWRITES_OFF takes all, or some of {', '.join(REWRITES)}, not {min(unknown)!r}"
        )
    return set(REWRITES) if "all" in names or keep() == "inductor" else names


def seconds_left() -> float:
    text = os.environ.get("FUSEBENCH_BUDGET") or "60s"
    parts = re.fullmatch(r"(\d+\.?\d*)(ms|s|m|min|h|)", text)
    if parts is None:
        raise ValueError(f"FUSEBENCH_BUDGET takes a time such as 0s, 60s or 5m, not {text!r}")
    return 0 if has_failed else max(float(parts[1]) * UNITS[parts[2]] - spent_seconds, 0)


def model_name() -> str:
    script = Path(sys.argv[0] if sys.argv else "")
    name = script.parent.name if script.stem == "__main__" else script.stem
    return name.encode(errors="replace").decode() if name.strip("-c ") else "model"


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


@functools.cache
def say(text: str) -> None:
    """Each line once."""
    with contextlib.suppress(OSError, ValueError):
        print(f"fusebench: {' '.join(text.split()):.400}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def failing_safely() -> Iterator[None]:
    """A failure ends the block, and all tuning in this process. The first gets a line."""
    global has_failed
    try:
        yield
    except Exception as error:
        log.info("The backend failed", exc_info=True)
        if not has_failed:
            say(f"Inductor's own code runs, since {error or type(error).__name__}")
        has_failed = True


class Allowance:
    """A share of the budget that is left. Only the time within `spending` counts."""

    def __init__(self, share: float) -> None:
        self.reserved_seconds = (1 - share) * seconds_left()
        self.started: float | None = None

    def seconds(self) -> float:
        running = 0 if self.started is None else time.monotonic() - self.started
        return max(seconds_left() - self.reserved_seconds - running, 0)

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        global spent_seconds
        self.started = time.monotonic()
        try:
            yield
        finally:
            spent_seconds += time.monotonic() - self.started
            self.started = None
