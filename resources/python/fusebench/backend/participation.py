"""Whether we take part in a compile, on which device, and what our results there depend on."""

from __future__ import annotations

import collections
from typing import Any

import torch
from torch._inductor import config
from torch.fx import GraphModule

from fusebench.backend import entry, process
from fusebench.backend.server import Server
from fusebench.runtime._graph import saturates_float8

# They change the kernels that Inductor writes for a region.
INDUCTORS_SETTINGS = (
    "max_autotune",
    "max_autotune_pointwise",
    "coordinate_descent_tuning",
    "benchmark_fusion",
    "combo_kernels",
)


def device_of(module: GraphModule) -> torch.device | None:
    """Nothing for a graph that we leave alone."""
    values = (node.meta.get("val") for node in module.graph.nodes)
    devices = collections.Counter(value.device for value in values if isinstance(value, torch.Tensor))
    others = [device for device, _ in devices.most_common() if device.type not in ("cpu", "meta")]
    if others and (others[0].type != "cuda" or torch.version.hip):
        process.say(f"Inductor's own code runs, since the device {others[0]} is no NVIDIA GPU")
        return None
    if others:
        return others[0]
    # The host's graphs must not spend the budget of a job that has a GPU.
    return (
        torch.device("cpu")
        if devices and (process.keep() == "native" or not torch.cuda.is_initialized())
        else None
    )


def takes_part(keywords: dict[str, Any]) -> bool:
    if "fusebench" not in getattr(config, entry.MARKER):
        return False
    # Timing must not choose the kernels of a deterministic compile, and only a Python wrapper can call ours.
    for name in ("deterministic", "cpp_wrapper", "fx_wrapper", "aot_mode"):
        if keywords.get(name) or getattr(config, name, False):
            process.say(f"Inductor's own code runs, since its setting {name} is on")
            return False
    return True


def native_settings() -> dict[str, str]:
    """For the native compiler, as this PyTorch has them."""
    with torch.utils._python_dispatch._disable_current_modes():
        switches = {
            "deterministic": torch.are_deterministic_algorithms_enabled(),
            "float8_saturation": saturates_float8(),
            **{
                name: name not in process.rewrites_off()
                for name in ("few_rows", "dependent_launch", "shared_launch", "norm_prologue")
            },
            # A region has a matmul only so that these can be measured.
            "force_template": True,
            "tune_library": True,
        }
    return {name: "on" for name, is_on in switches.items() if is_on}


def describe_setup(server: Server) -> str:
    versions = f"{entry.version()} {torch.__version__} {server.device_model}"
    inductors = [getattr(config, name) for name in INDUCTORS_SETTINGS]
    return f"{versions} {process.keep()} {native_settings()} {inductors}"
