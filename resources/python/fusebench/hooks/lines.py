"""Notes which line of the script runs when, so that a profile's idle time and eager ops have a line.

The profiler's own stacks name only functions, and slow every call. This traces just the user's files, and
the functions around the compiled call, such as a trainer's loop.
"""

from __future__ import annotations

import collections
import inspect
import json
import os
import re
import shutil
import sys
import sysconfig
import time
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

# A function that runs more lines than this in a step would be slowed, so its time goes to its caller's line.
MOST_LINES = 500
HEAD_BYTES = 1 << 20


class LineTracer:
    """Starts when it is made, on the calling thread, unless a debugger or a coverage tool traces already."""

    def __init__(self) -> None:
        ours = os.path.dirname(os.path.dirname(__file__))
        inductor = os.environ.get("TORCHINDUCTOR_CACHE_DIR", "<")  # Inductor sets it as it compiles.
        self.frameworks = (
            os.path.dirname(sys.modules["torch"].__file__ or "") + os.sep,
            ours + os.sep,
            inductor,
            "<",
        )
        self.library = sysconfig.get_path("stdlib") + os.sep
        # When each began, in ns. The line is None where it is unknown.
        self.marks: list[tuple[int, tuple[str, int] | None, bool]] = []
        self.lines_run: collections.Counter[CodeType] = collections.Counter()
        self.is_traced: dict[CodeType, bool] = {}
        self.loops: set[CodeType] = set()  # Around the compiled call.
        self.fetcher: FrameType | None = None
        self.is_on = sys.gettrace() is None
        if self.is_on:
            self.start()

    def start(self) -> None:
        for function in (self.on_call, self.on_event, self.on_fetch, self.mark, self.is_framework):
            sys.modules["torch._dynamo.eval_frame"].skip_code(function.__code__)
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            if not self.is_framework(frame.f_code):
                self.is_traced[frame.f_code] = True
                self.loops.add(frame.f_code)
                frame.f_trace = self.on_event
            frame = frame.f_back
        self.mark(sys._getframe())
        sys.settrace(self.on_call)

    def stop(self) -> None:
        if self.is_on and sys.gettrace() == self.on_call:
            sys.settrace(None)
        self.is_on = False
        self.marks.append((time.time_ns(), None, False))
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            frame.f_trace = None if frame.f_trace == self.on_event else frame.f_trace
            frame = frame.f_back

    def begin_step(self) -> None:
        self.lines_run.clear()

    def is_framework(self, code: CodeType) -> bool:
        file = code.co_filename
        is_standard = file.startswith(self.library) and "-packages" not in file
        # Inductor also makes each kernel's launcher from a string.
        is_typed_in = file in ("<string>", "<stdin>") and code.co_name != "launcher"
        return is_standard or (file.startswith(self.frameworks) and not is_typed_in)

    def mark(self, frame: FrameType | None, fetches: bool = False) -> None:
        """At the line of the innermost traced frame."""
        while frame is not None and frame.f_trace != self.on_event:
            frame = frame.f_back
        place = None if frame is None else (frame.f_code.co_filename, frame.f_lineno)
        self.marks.append((time.time_ns(), place, fetches))

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code not in self.is_traced:
            self.is_traced[code] = not self.is_framework(code) and "-packages" not in code.co_filename
        if self.fetcher is not None:
            return None
        yields = code.co_name == "__next__" or (
            code.co_flags & inspect.CO_GENERATOR and code.co_name != "<genexpr>"
        )
        is_called_by_script = frame.f_back is not None and frame.f_back.f_trace == self.on_event
        if yields and is_called_by_script and code not in self.loops and not self.is_framework(code):
            self.mark(frame.f_back, fetches=True)
            self.fetcher = frame
            return self.on_fetch
        return self.on_event if self.is_traced[code] and self.lines_run[code] < MOST_LINES else None

    def on_fetch(self, frame: FrameType, event: str, argument: object) -> Any:
        frame.f_trace_lines = event == "return"
        if event == "return":
            self.fetcher = None
            self.mark(frame.f_back)
        return self.on_fetch

    def on_event(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and frame.f_lineno:
            self.lines_run[frame.f_code] += 1
            self.marks.append((time.time_ns(), (frame.f_code.co_filename, frame.f_lineno), False))
            if self.lines_run[frame.f_code] > MOST_LINES and frame.f_code not in self.loops:
                frame.f_trace_lines = False
        elif event == "return":
            self.mark(frame.f_back)
        return self.on_event

    def events(self, base_ns: int) -> str:
        """Each ends with a comma."""
        texts = []
        for (start, place, fetches), (end, _, _) in zip(self.marks, self.marks[1:], strict=False):
            if place is not None:
                details = {"file": place[0], "line": place[1], "fetches": int(fetches)}
                name = f"{os.path.basename(place[0])}:{place[1]}"
                when = {"ts": (start - base_ns) / 1000, "dur": max(end - start, 0) / 1000}
                event = {"ph": "X", "cat": "python_line", "name": name, "pid": os.getpid(), "tid": 0}
                texts.append(json.dumps({**event, **when, "args": details}) + ",\n")
        return "".join(texts)

    def copy_with_lines(self, profile: Path, target: Path) -> None:
        """The profile's times count from a base, which it names before or after its events."""
        with profile.open("rb") as source, target.open("wb") as copy:
            source.seek(max(profile.stat().st_size - HEAD_BYTES, 0))
            tail = source.read()
            source.seek(0)
            head = source.read(HEAD_BYTES)
            base = re.search(rb'"baseTimeNanoseconds":\s*(\d+)', head + tail)
            events = self.events(int(base[1]) if base else 0).encode()
            copy.write(re.sub(rb'"traceEvents":\s*\[', lambda found: found[0] + events, head, count=1))
            shutil.copyfileobj(source, copy)
