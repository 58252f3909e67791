"""Makes torch.compile launch its Triton kernels with the configs that Fusebench chose.

Import this module before the first call of a compiled function. It needs only PyTorch.
"""

from __future__ import annotations

import functools
import os
import uuid
import warnings
from typing import Any

# What `fusebench apply` fills in. A kernel is known by a hash of its size hints and source, and by its
# argument types, so its name, its number and the device's index may change.
TORCH_VERSIONS: list[str] = []
SETTINGS: dict[str, Any] = {}  # Of torch._inductor.config.
WINNERS: list[dict[str, Any]] = []

# Autotuners are pickled into Inductor's cache, so a mark on one must not count in another process.
THIS_PROCESS = uuid.uuid4().hex


def key_of(kernel: Any) -> tuple[str, str]:
    from torch._inductor.runtime.triton_heuristics import generate_lookup_hash_from_source_code

    lookup_key = generate_lookup_hash_from_source_code(str(kernel.size_hints), kernel.fn.src)
    types = " ".join(kernel.triton_meta["signature"].values())
    # The wrapper sizes a mix-order reduction's workspace for its split, so another split is another kernel.
    split = kernel.inductor_meta.get("RSPLIT_SIZE")
    return lookup_key, types + (f" RSPLIT_SIZE={split}" if split else "")


def config_of(launcher: Any) -> dict[str, int]:
    config = launcher.config
    return {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}


def launcher_for(kernel: Any, wanted: dict[str, int]) -> Any:
    """Compiles the config unless the kernel has it, as Inductor's descent does for its own winner."""
    import torch
    import triton

    if any(config_of(each).get("RSPLIT") != wanted.get("RSPLIT") for each in kernel.launchers):
        raise ValueError("it was tuned for a GPU with another number of multiprocessors")
    launcher = next((each for each in kernel.launchers if config_of(each) == wanted), None)
    if launcher is None:
        if kernel.fn.fn is None:  # It was compiled in another process, or came from the cache.
            kernel.fn = kernel._reload_kernel().fn
        constants = {name: value for name, value in wanted.items() if name not in ("num_warps", "num_stages")}
        config = triton.Config(constants, num_warps=wanted["num_warps"], num_stages=wanted["num_stages"])
        with kernel.lock, torch.cuda.device(kernel.triton_meta["device"]):
            launcher = kernel._precompile_config(config).make_launcher()
    launcher.config.found_by_coordesc = True  # So that no descent starts from it.
    return launcher


def pin(kernel: Any, winners: dict[tuple[str, str], dict[str, Any]]) -> None:
    import torch
    import triton

    winner = winners.get(key_of(kernel)) if hasattr(kernel.fn, "src") else None
    if winner is None:
        return
    try:
        kernel.launchers = [launcher_for(kernel, winner["config"])]
    except Exception as error:
        warnings.warn(f"Fusebench's config for {winner['name']} is not used: {error!r}", stacklevel=1)
        return
    here = torch.cuda.get_device_name(kernel.triton_meta["device"]), triton.__version__
    if here != (winner["gpu"], winner["triton"]):
        warnings.warn(
            f"Fusebench's configs are stale: they were tuned on {winner['gpu']} with Triton "
            f"{winner['triton']}, and run on {here[0]} with Triton {here[1]}. Tune again.",
            stacklevel=1,
        )


def install() -> None:
    import torch

    if ".".join(str(torch.__version__).split(".")[:2]) not in TORCH_VERSIONS:
        warnings.warn(
            f"{os.path.basename(__file__)} does not know PyTorch {torch.__version__}, so it changes nothing. "
            f"It is for {' and '.join(TORCH_VERSIONS)}: capture, tune and apply again.",
            stacklevel=1,
        )
        return
    import torch._inductor.config as settings
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    # The table spares PyTorch from compiling its own candidates.
    table = {winner["key"]: winner["config"] for winner in WINNERS if winner["route"] == "table"}
    settings.autotune_lookup_table = {**settings.autotune_lookup_table, **table}
    for name, value in SETTINGS.items():
        setattr(settings, name, value)

    # The table carries only block sizes, compile workers can miss it, and Inductor may add a rival to
    # its entry. So every winner is also pinned before its kernel first runs.
    winners = {(winner["key"], winner["types"]): winner for winner in WINNERS}
    original = CachingAutotuner.run

    @functools.wraps(original)
    def run(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        if kernel.__dict__.get("fusebench_process") != THIS_PROCESS:
            kernel.fusebench_process = THIS_PROCESS
            pin(kernel, winners)
        return original(kernel, *arguments, **keywords)

    CachingAutotuner.run = run


# Triton's interpreter launches nothing, and Inductor cannot look its kernels up in a table.
if WINNERS and os.environ.get("TRITON_INTERPRET", "0") == "0":
    install()
