"""Switches Inductor's dumps on, quietly, and steers them into the dump folder."""

from __future__ import annotations

import csv
import functools
import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fusebench.hooks.imports import after_import, environments
from fusebench.hooks.output import FOLDER, guarded, own_path
from fusebench.module_paths import noting_modules

# These record decisions without changing them. persistent_red_perf would change which kernels run.
METRIC_TABLES = ("slow_fusion", "kernel_autotune", "fusion_failure_due_to_indexing_mismatch")

# How many graphs Inductor has compiled in this process, lazily compiled backward graphs included.
compiled_graphs = 0


def redirect_debug_folder(config: Any) -> None:
    """Unless the user asked for these dumps too."""
    if os.environ.get("TORCH_COMPILE_DEBUG", "0") != "1" and "TORCH_COMPILE_DEBUG_DIR" not in os.environ:
        config.debug_dir_root = str(FOLDER / "torch_compile_debug")


@guarded
def copy_users_dumps(context: Any) -> None:
    """Takes a graph's folder from wherever the user had it written."""
    path = Path(context._path).absolute() if context._path else FOLDER
    if FOLDER not in (path, *path.parents):
        ours = FOLDER / "torch_compile_debug" / f"run_0-pid_{os.getpid()}" / "torchinductor" / path.name
        shutil.copytree(path, ours, dirs_exist_ok=True)


def note_settings(after_aot: Any) -> None:
    """Adds to fx_graph_runnable.py the settings that change a graph's results, which PyTorch leaves out."""
    original = after_aot.generate_config_string

    def generate_config_string(*arguments: Any, **keywords: Any) -> str:
        torch = sys.modules["torch"]
        matmul = torch.backends.cuda.matmul
        # Reading the older flag raises once the newer one has been set.
        is_tf32 = matmul.fp32_precision == "tf32" if hasattr(matmul, "fp32_precision") else matmul.allow_tf32
        lines = [original(*arguments, **keywords)]
        lines += ["torch.use_deterministic_algorithms(True)"] * torch.are_deterministic_algorithms_enabled()
        lines += ["torch.backends.cuda.matmul.allow_tf32 = True"] * is_tf32
        return "\n".join(lines)

    after_aot.generate_config_string = generate_config_string


def tame_debug_writers(debug: Any) -> None:
    debug.log.addFilter(lambda record: "debug trace:" not in str(record.msg))
    leave = debug.DebugContext.__exit__

    def leave_and_copy(context: Any, *arguments: Any) -> Any:
        result = leave(context, *arguments)
        copy_users_dumps(context)
        return result

    debug.DebugContext.__exit__ = leave_and_copy
    # It would put a second copy of each dump into the user's cache.
    debug.DebugContext.copy = lambda *arguments, **keywords: None
    debug.DebugFormatter.fx_graph_transformed = noting_modules(debug.DebugFormatter.fx_graph_transformed)
    # A graph that cannot be printed would otherwise abort its compilation.
    for name in ("fx_graph", "fx_graph_transformed", "ir_pre_fusion", "ir_post_fusion", "output_code"):
        if hasattr(debug.DebugFormatter, name):
            setattr(debug.DebugFormatter, name, guarded(getattr(debug.DebugFormatter, name)))


def tap_fusion_log(module: Any) -> None:
    """Bypasses levels and handlers, which belong to the user and which set_logs() resets."""
    logger = getattr(module, "fusion_log", None)
    if logger is None:
        return
    formatter = sys.modules["torch._logging._internal"].TorchLogsFormatter()

    @guarded
    def write_fusion_log(record: logging.LogRecord) -> None:
        with own_path("fusion", ".log").open("a", encoding="utf-8") as file:
            file.write(formatter.format(record) + "\n")

    def handle(record: logging.LogRecord) -> None:
        write_fusion_log(record)
        if logging.Logger.isEnabledFor(logger, record.levelno):
            logging.Logger.handle(logger, record)

    logger.handle = handle
    logger.isEnabledFor = lambda level: True


def cache_copy_path(source: Path) -> Path:
    folder = FOLDER / "inductor_cache" / source.parent.name
    folder.mkdir(parents=True, exist_ok=True)
    return folder / source.name


def copy_from_cache(source: Path) -> None:
    if source.is_file():
        shutil.copyfile(source, cache_copy_path(source))


@guarded
def write_metric_row(table: Any, make_row: Callable[[], dict[str, object]]) -> None:
    """As Inductor's writer, which insists on the working folder and asserts on its own integer cells."""
    row = make_row()
    cells = [row[name] for name in table.column_names]
    path = own_path("metrics") / f"metric_table_{table.table_name}.csv"
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if file.tell() == 0:
            writer.writerow(["model_name", *table.column_names])
        writer.writerow(["", *(f"{cell:.6f}" if isinstance(cell, float) else cell for cell in cells)])
    for name, cell in row.items():
        if name.endswith("_debug_str") and str(cell).endswith(".txt"):
            copy_from_cache(Path(str(cell)))


def tap_metric_tables(metrics: Any) -> None:
    if not hasattr(metrics, "MetricTable"):
        return
    users_tables = metrics.enabled_metric_tables
    add_users_row = metrics.MetricTable.add_row

    def add_row(table: Any, row_fn: Callable[[], dict[str, object]]) -> None:
        if table.table_name in METRIC_TABLES:
            write_metric_row(table, row_fn)
        add_users_row(table, row_fn)

    metrics.MetricTable.add_row = add_row
    metrics.is_metric_table_enabled = lambda name: name in METRIC_TABLES or name in users_tables()


def keep_kernel(kernel: Any) -> None:
    module = Path(getattr(kernel, "filename", None) or kernel.fn.fn.__code__.co_filename)
    copy_from_cache(module)
    cache = getattr(getattr(kernel, "save_cache_hook", None), "__self__", None)
    local_cache = getattr(cache, "local_cache", None)
    best_config = Path(local_cache[1]) if local_cache else module.with_suffix(".best_config")
    # Tuning writes the file later, at the first launch. Fusebench replaces the link by a copy when
    # the command has ended, which also works after a crash.
    link = cache_copy_path(best_config)
    try:
        link.symlink_to(best_config.absolute())
    except FileExistsError:
        return  # Another graph or rank uses the same kernel.


@guarded
def keep_kernels(wrapper: Any) -> None:
    for value in list(getattr(wrapper, "__dict__", {}).values()):
        for kernel in value.kernels if type(value).__name__ == "MultiKernelCall" else [value]:
            if any(base.__name__ == "CachingAutotuner" for base in type(kernel).__mro__):
                keep_kernel(kernel)


def watch_compilations(graph: Any) -> None:
    original = graph.GraphLowering.compile_to_module

    @functools.wraps(original)
    def compile_to_module(*arguments: Any, **keywords: Any) -> Any:
        global compiled_graphs
        compiled_graphs += 1
        wrapper = original(*arguments, **keywords)
        keep_kernels(wrapper)
        return wrapper

    graph.GraphLowering.compile_to_module = compile_to_module


def install() -> None:
    # Each variable is set only while the module that takes its defaults from it is imported. Left
    # on, TORCH_COMPILE_DEBUG would also make Dynamo and the partitioner talk. A hit in a graph cache
    # skips scheduling, so those caches are neither read nor written; compiled kernels are reused.
    environments["torch._inductor.config"] = {
        "TORCH_COMPILE_DEBUG": "1",
        "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
        "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE": "0",
    }
    environments["torch._functorch.config"] = {
        "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
        "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE": "0",
    }
    environments["torch._dynamo.config"] = {"TORCH_CACHING_PRECOMPILE": "0"}
    after_import("torch._dynamo.config", guarded(redirect_debug_folder))
    after_import("torch._dynamo.repro.after_aot", guarded(note_settings))
    after_import("torch._inductor.debug", guarded(tame_debug_writers))
    after_import("torch._inductor.metrics", guarded(tap_metric_tables))
    after_import("torch._inductor.graph", guarded(watch_compilations))
    for name in ("scheduler", "codegen.simd", "codegen.triton"):
        after_import(f"torch._inductor.{name}", guarded(tap_fusion_log))
