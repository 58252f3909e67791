"""Whatever of ours fails, the job gets its right result from Inductor's code, and one line that says why."""

import contextlib
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import common
import torch
from common import DEVICE, compiled, normal
from fusebench import programs
from fusebench.backend import native_call, process, search, server
from torch.testing import assert_close


def function(x):
    y = x.exp().sum(1)
    torch._dynamo.graph_break()
    return y.sqrt() + 1


@contextlib.contextmanager
def falls_back(cause):
    """The block sets the fault up, on a database of its own."""
    process.has_failed = False
    process.say.cache_clear()
    server.server_for.cache_clear()
    said, before = io.StringIO(), common.launches
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(mock.patch.dict(os.environ, FUSEBENCH_DB=str(folder / "faults.db")))
        yield stack, folder
        with contextlib.redirect_stderr(said):
            assert_close(compiled(function)(x := normal(8, 16)), function(x))
    (line,) = (each for each in said.getvalue().splitlines() if each.startswith("fusebench: "))
    assert "Inductor's own code runs" in line and cause in line, line
    assert common.launches == before


def make_database():
    programs.ask("import", str(Path(__file__).parents[3] / "resources/samples/rms_norm"))
    return os.environ["FUSEBENCH_DB"]


def with_programs(stack, folder, **scripts):
    shutil.copy(programs.FOLDER / "fusebench", folder)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o700)
    stack.enter_context(mock.patch.object(programs, "FOLDER", folder))


def a_locked_database():
    with falls_back("locked") as (stack, _):
        other = stack.enter_context(contextlib.closing(sqlite3.connect(make_database())))
        other.execute("BEGIN EXCLUSIVE")


def a_read_only_database():
    with falls_back("faults.db") as (stack, folder):
        make_database()
        for each in (*folder.iterdir(), folder):
            each.chmod(0o500)
        start = subprocess.Popen
        as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        stack.enter_context(
            mock.patch("subprocess.Popen", lambda command, **rest: start([*as_a_user, *command], **rest))
        )


def a_worker_dies():
    with falls_back("worker") as (stack, folder):
        with_programs(stack, folder, **{"fusebench-worker": "kill -KILL $$"})


def the_tuner_dies():
    with falls_back("the tuner ended") as (stack, folder):
        with_programs(stack, folder, fusebench="kill -KILL $$")


def no_memory():
    with falls_back("free memory") as (stack, _):
        if DEVICE == "cpu":
            stack.enter_context(mock.patch.object(search, "has_room_for", return_value=False))
        else:
            ballast = [
                torch.empty(torch.cuda.mem_get_info()[0] - (1 << 30), dtype=torch.uint8, device=DEVICE)
            ]
            stack.callback(torch.cuda.empty_cache)
            stack.callback(ballast.clear)


def an_unknown_gpu():
    send = server.Server.send

    def on_another_device(self, action, **fields):
        return send(self, action, **fields | {"device": "cuda:77"})

    with falls_back("cuda:77") as (stack, _):
        stack.enter_context(mock.patch.object(server.Server, "send", on_another_device))


def a_bug_of_ours():
    for step in ("__init__", "codegen"):
        with falls_back("a bug") as (stack, _):
            stack.enter_context(
                mock.patch.object(native_call.NativeCall, step, side_effect=KeyError("a bug"))
            )
        torch.compiler.reset()


def a_misspelt_variable():
    with falls_back("FUSEBENCH_BUDGET takes a time") as (stack, _):
        stack.enter_context(mock.patch.dict(os.environ, FUSEBENCH_BUDGET="soon"))


if __name__ == "__main__":
    common.run_cases(globals())
