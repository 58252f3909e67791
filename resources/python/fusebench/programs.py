"""The compiled programs that come with this package."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "bin"


class FusebenchError(RuntimeError):
    """Its text is the program's own line."""


def environment() -> dict[str, str]:
    """With this Python, and the libraries that its PyTorch brought, unless the user names others."""
    libraries = [
        str(each) for folder in sys.path if folder for each in sorted(Path(folder).glob("nvidia/*/lib"))
    ]
    return {"FUSEBENCH_PYTHON": sys.executable, "FUSEBENCH_CUDA_LIBRARIES": ":".join(libraries), **os.environ}


def ask(*words: str) -> Any:
    """What the command says in JSON."""
    command = [str(FOLDER / "fusebench"), "--json", "--quiet", *words]
    result = subprocess.run(command, env=environment(), capture_output=True, encoding="utf-8", check=False)
    if result.returncode != 0:
        raise FusebenchError(result.stderr.strip().rpartition("\n")[2].removeprefix("fusebench: "))
    return json.loads(result.stdout)


def become(name: str) -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # By Python, and so they would be by the program.
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(FOLDER / name, [name, *sys.argv[1:]], environment())


def run_fusebench() -> None:
    become("fusebench")


def run_worker() -> None:
    become("fusebench-worker")


def run_window() -> None:
    become("fusebench-gui")
