"""Records what torch.compile does within a `with` block."""

from __future__ import annotations

import contextlib
import datetime
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fusebench.database import Database
from fusebench.module_paths import noting_modules
from fusebench.programs import ask

# They compile and tune.
COLD_STEPS = 2
PROFILED_STEPS = 10


class Recording:
    def __init__(self, database: Database, folder: Path) -> None:
        self.database = database  # Its run is filled when the block ends.
        self._folder = folder
        self._steps = 0
        self._profiler: Any = None

    def step(self) -> None:
        """Call it after each step. The first two warm up, and up to ten more are profiled."""
        import torch

        self._steps += 1
        if self._steps == COLD_STEPS:
            schedule = torch.profiler.schedule(wait=0, warmup=1, active=PROFILED_STEPS, repeat=1)
            self._profiler = torch.profiler.profile(schedule=schedule, on_trace_ready=self._save)
            self._profiler.start()
        if self._profiler is not None:
            self._profiler.step()

    def _save(self, profiler: Any) -> None:
        profiler.export_chrome_trace(str(self._folder / "profile.json"))

    def _finish(self) -> None:
        if self._profiler is not None:
            self._profiler.stop()


@contextlib.contextmanager
def fusion_log(file: Path) -> Iterator[None]:
    import torch._inductor.scheduler

    logger = torch._inductor.scheduler.fusion_log
    handler = logging.FileHandler(file, encoding="utf-8")
    handler.setFormatter(torch._logging._internal.TorchLogsFormatter())
    level, propagates = logger.level, logger.propagate
    logger.propagate = propagates and logger.isEnabledFor(logging.DEBUG)
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()
        logger.setLevel(level)
        logger.propagate = propagates


def is_no_announcement(record: logging.LogRecord) -> bool:
    return "debug trace:" not in str(record.msg)


@contextlib.contextmanager
def dumps_in(folder: Path) -> Iterator[None]:
    """A hit in a graph cache skips scheduling, so those caches are neither read nor written."""
    import torch._inductor.debug

    inductor = {
        "trace.enabled": True,
        "trace.provenance_tracking_level": 1,
        "fx_graph_cache": False,
        "fx_graph_remote_cache": False,
    }
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch._inductor.config.patch(inductor))
        stack.enter_context(
            torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False)
        )
        stack.enter_context(torch._dynamo.config.patch(debug_dir_root=str(folder / "torch_compile_debug")))
        stack.enter_context(fusion_log(folder / "fusion.log"))
        formatter = torch._inductor.debug.DebugFormatter
        stack.callback(setattr, formatter, "fx_graph_transformed", formatter.fx_graph_transformed)
        formatter.fx_graph_transformed = noting_modules(formatter.fx_graph_transformed)
        torch._inductor.debug.log.addFilter(is_no_announcement)
        stack.callback(torch._inductor.debug.log.removeFilter, is_no_announcement)
        yield


@contextlib.contextmanager
def capture(
    db: str | os.PathLike[str] | None = None, run: str | None = None, name: str | None = None
) -> Iterator[Recording]:
    """Imports what is compiled within the block, as the model `name` of a run that is new by default.

    What has been compiled before is compiled again, as after torch.compiler.reset().
    """
    import torch

    run = run or datetime.datetime.now().isoformat(timespec="milliseconds")
    database = Database(None if db is None else os.path.abspath(db), run)
    torch.compiler.reset()
    with tempfile.TemporaryDirectory(prefix="fusebench-") as folder:
        recording = Recording(database, Path(folder))
        with dumps_in(Path(folder)):
            try:
                yield recording
            finally:
                recording._finish()
        ask("import", folder, *database.flags(name=name or Path(sys.argv[0]).stem or "model"))
