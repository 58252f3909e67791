"""A process of ours that takes and gives lines of JSON."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from typing import Any

from fusebench.programs import FusebenchError


class Child:
    """It has a session of its own, so the terminal's Ctrl-C reaches only the job, which then ends it."""

    def __init__(
        self, title: str, command: list[str], environment: dict[str, str], is_silent: bool = False
    ) -> None:
        self.title = title
        self.unread = b""
        self.owner = os.getpid()
        self.process = subprocess.Popen(
            command,
            env=environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if is_silent else None,
            start_new_session=True,
        )

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        line = memoryview(json.dumps(message).encode() + b"\n")
        with contextlib.suppress(BrokenPipeError):  # receive() tells how it ended.
            while line:
                line = line[self.process.stdin.write(line) :]

    def is_ready(self, seconds: float = 0) -> bool:
        """Whether receive() has something to read."""
        assert self.process.stdout is not None
        waiting = select.poll()
        waiting.register(self.process.stdout, select.POLLIN)
        return b"\n" in self.unread or bool(waiting.poll(1000 * max(seconds, 0)))

    def receive(self, seconds: float) -> Any:
        """Raises TimeoutError, or FusebenchError if the process has ended."""
        assert self.process.stdout is not None
        deadline = time.monotonic() + seconds
        while b"\n" not in self.unread:
            if not self.is_ready(deadline - time.monotonic()):
                raise TimeoutError(f"{self.title} gave no answer within {seconds:.0f} s")
            if not (more := self.process.stdout.read(1 << 20)):
                raise FusebenchError(f"{self.title} ended with status {self.process.wait()}")
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        return json.loads(line)

    def close(self, grace_seconds: float = 0) -> None:
        """Waits for its end, since it may hold memory of the GPU until then."""
        if self.owner != os.getpid() or self.process.stdin is None or self.process.stdin.closed:
            return
        with self.process:
            self.process.stdin.close()
            if self.process.returncode is None:
                self.is_ready(grace_seconds)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
