"""The native compiler, the tuner and the database. core/workbench/serving.cpp is the other side."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch

from fusebench import programs
from fusebench.backend import process
from fusebench.backend.child import Child
from fusebench.runtime._kernels import model_of

# For a request that tunes nothing; and for a tuning, beyond its budget.
PATIENCE_SECONDS = 120
GRACE_SECONDS = 20
# Its compilers take long to start and hold much of the host's memory, so it waits a while for the next graph.
IDLE_SECONDS = 30


def architecture_of(device: torch.device) -> str:
    return "cpu" if device.type == "cpu" else "sm_{}{}".format(*torch.cuda.get_device_capability(device))


class Server:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.device_model = model_of(device)
        self.database = ""
        self.child: Child | None = None
        self.lock = threading.RLock()
        self.timer: threading.Timer | None = None
        atexit.register(self.close, grace_seconds=2)

    def start(self) -> Child:
        command = [
            str(programs.FOLDER / "fusebench"),
            "--serve",
            "aloud" if process.is_first_rank() else "quietly",
        ]
        self.child = Child("the tuner", command, programs.environment())
        self.database = self.ask(
            "hello",
            run=os.environ.get("FUSEBENCH_RUN") or "backend",
            device=str(self.device),
            deviceModel=self.device_model,
            arch=architecture_of(self.device),
            torch=str(torch.__version__),
            python=sys.executable,
        )
        return self.child

    def close(self, grace_seconds: float = 0) -> None:
        child, self.child = self.child, None
        if child is not None:
            child.close(grace_seconds)

    def close_if_idle(self) -> None:
        if self.lock.acquire(blocking=False):
            self.close(grace_seconds=2)
            self.lock.release()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with self.lock:
            if self.timer is not None:
                self.timer.cancel()
            try:
                yield
            except BaseException:
                self.close()  # It may be in the middle of a request.
                raise
            self.timer = threading.Timer(IDLE_SECONDS, self.close_if_idle)
            self.timer.daemon = True
            self.timer.start()

    def send(self, action: str, **fields: Any) -> Child:
        child = self.child or self.start()
        child.send({"do": action, **fields})
        return child

    def receive(self, seconds: float) -> Any:
        assert self.child is not None
        reply = self.child.receive(seconds)
        if "error" in reply:
            raise programs.FusebenchError(reply["error"])
        return reply["answer"]

    def ask(self, action: str, **fields: Any) -> Any:
        self.send(action, **fields)
        return self.receive(PATIENCE_SECONDS)

    def tune(self, seconds: float, meanwhile: Iterator[Any] | None = None, **fields: Any) -> None:
        """Takes items of `meanwhile` for as long as the tuner works."""
        child = self.send("tune", seconds=seconds, **fields)
        for _ in meanwhile or ():
            if child.is_ready():
                break
        try:
            self.receive(seconds + GRACE_SECONDS)
        except TimeoutError:
            self.close()  # What it has measured is stored.


@functools.cache
def server_for(device: torch.device) -> Server:
    return Server(device)


os.register_at_fork(after_in_child=server_for.cache_clear)
