"""Makes torch.compile launch its Triton kernels with the configs that Fusebench chose.

Import this module before the first call of a compiled function. It needs only PyTorch.
"""

from __future__ import annotations

import functools
import hashlib
import os
import uuid
import warnings
from typing import Any

# What `fusebench apply` fills in. A kernel is known by a hash of its size hints and source, and by its
# argument types, so its name, its number and the device's index may change.
SETTINGS: dict[str, Any] = {}  # Of torch._inductor.config.
WINNERS: list[dict[str, Any]] = []

# Autotuners are pickled into Inductor's cache, so a mark on one must not count in another process.
THIS_PROCESS = uuid.uuid4().hex


def check_autotuner() -> None:
    """Raises if Inductor's autotuner lacks something that pinning and verifying rely on."""
    import torch
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    for name in ("run", "bench", "precompile", "_precompile_config", "autotune_to_one_config"):
        if not hasattr(CachingAutotuner, name):
            raise RuntimeError(f"PyTorch {torch.__version__} has no CachingAutotuner.{name}")


def key_of(kernel: Any) -> tuple[str, str]:
    source = kernel.fn.src.strip()
    text = str(kernel.size_hints) + source[source.index("(") :]
    types = " ".join(kernel.triton_meta["signature"].values())
    # The wrapper sizes a mix-order reduction's workspace for its split, so another split is another kernel.
    split = kernel.inductor_meta.get("RSPLIT_SIZE")
    return hashlib.sha256(text.encode()).hexdigest(), types + (f" RSPLIT_SIZE={split}" if split else "")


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


def warn_of_stale(tuned: str, here: str) -> None:
    message = f"Fusebench's configs are stale, and not used: they were tuned {tuned}, and this runs {here}."
    warnings.warn(f"{message} Capture, tune and apply again.", stacklevel=1)


def pin(kernel: Any, winners: dict[tuple[str, str], dict[str, Any]]) -> None:
    import torch

    winner = winners.get(key_of(kernel)) if hasattr(kernel.fn, "src") else None
    if winner is None or hasattr(kernel, "fusebench_is_rival"):  # As `fusebench verify` marks PyTorch's own.
        return
    gpu = torch.cuda.get_device_name(kernel.triton_meta["device"])
    if gpu != winner["gpu"]:
        warn_of_stale(f"on {winner['gpu']}", f"on {gpu}")
        return
    try:
        kernel.launchers = [launcher_for(kernel, winner["config"])]
    except Exception as error:
        warnings.warn(f"Fusebench's config for {winner['name']} is not used: {error!r}", stacklevel=1)
        return
    if hasattr(kernel, "_cached_launcher"):  # A kernel that has run already would go on with that.
        kernel._cached_launcher = None


def current_winners() -> list[dict[str, Any]]:
    import torch
    import triton

    words = "with PyTorch {} and Triton {}"
    here = words.format(str(torch.__version__).split("+")[0], triton.__version__)
    tuned = [words.format(winner["torch"], winner["triton"]) for winner in WINNERS]
    for other in set(tuned) - {here}:
        warn_of_stale(other, here)
    return [winner for winner, versions in zip(WINNERS, tuned, strict=True) if versions == here]


def install() -> None:
    winners = {(winner["key"], winner["types"]): winner for winner in current_winners()}
    if not winners:
        return
    check_autotuner()
    import torch._inductor.config as settings
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    for name, value in SETTINGS.items():
        setattr(settings, name, value)
    original = CachingAutotuner.run

    @functools.wraps(original)
    def run(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        if kernel.__dict__.get("fusebench_process") != THIS_PROCESS:
            kernel.fusebench_process = THIS_PROCESS
            pin(kernel, winners)
        return original(kernel, *arguments, **keywords)

    CachingAutotuner.run = run


# Triton's interpreter launches nothing.
if WINNERS and os.environ.get("TRITON_INTERPRET", "0") == "0":
    install()
