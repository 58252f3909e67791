"""The dump folder, and how the hook reports trouble without disturbing the script."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ["FUSEBENCH_CAPTURE_FOLDER"])

_notes: dict[str, str] = {}
os.register_at_fork(after_in_child=_notes.clear)


def own_path(stem: str, suffix: str = "") -> Path:
    """A name in the dump folder that no other process uses."""
    rank = os.environ.get("RANK", "")
    return FOLDER / f"{stem}-{f'rank{rank}-' if rank.isdigit() else ''}{os.getpid()}{suffix}"


def note(topic: str, text: str) -> None:
    """Sets the user's warning about a topic, or withdraws it if the text is empty.

    It goes to disk at once, since the process may die without notice. Fusebench merges the files of
    all processes into capture_notes.txt when the command has ended.
    """
    if _notes.get(topic, "") != text:
        _notes[topic] = text
        lines = "".join(" ".join(line.split()) + "\n" for line in _notes.values() if line)
        own_path("capture_notes", ".txt").write_text(lines, encoding="utf-8", errors="replace")


def guarded(function: Callable[..., object]) -> Callable[..., None]:
    """Turns the function's failures into a note, or into one line on stderr if none can be written."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> None:
        try:
            function(*arguments, **keywords)
        except Exception as error:
            if "failure" not in _notes:
                text = f"The recording is incomplete, as {function.__name__} failed: {error!r:.300}"
                try:
                    note("failure", text)
                except OSError:
                    with contextlib.suppress(Exception):
                        sys.stderr.write(f"fusebench: warning: {text}\n")

    return call
