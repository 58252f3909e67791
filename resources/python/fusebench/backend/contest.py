"""Sets a region's two sides against each other, each as the wrapper that Inductor would run for it alone."""

from __future__ import annotations

import logging
import os
import sys
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.debug import DebugContext
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node

from fusebench import programs
from fusebench.backend import process
from fusebench.backend.child import Child
from fusebench.backend.cutting import Site, is_matmul, tensors_of
from fusebench.backend.native_call import NativeSide, with_definitions
from fusebench.backend.regions import Region
from fusebench.backend.replacing import region_alone

# Checking holds a region's tensors several times over, in processes that each have a context of their own.
COPIES = 4
CONTEXTS_BYTES = 3 << 29
# Its source alone is wanted: no dumps, no compiling ahead, and nothing that a whole graph does only once.
ALONE = {
    "trace.enabled": False,
    "compile_threads": 1,
    "size_asserts": False,
    "graph_partition": False,
    "triton.cudagraphs": False,
}


def source_of(module: GraphModule, inputs: list[Any], **keywords: Any) -> str:
    """The wrapper that Inductor writes for it."""
    with config.patch(ALONE), V.set_debug_handler(DebugContext()):
        graph = GraphLowering(module, inputs, shape_env=V.fake_mode.shape_env, **keywords)
        with V.set_graph_handler(graph), V.set_extern_kernel_nodes([]):
            graph.run(*inputs)
            return str(graph.codegen()[0].value)


def wrapper_of(
    region: Region, device: torch.device, is_inference: bool, side: NativeSide | None = None
) -> str:
    source = source_of(*region_alone(region, device, side), is_inference=is_inference, layout_opt=False)
    return with_definitions(source, [side] if side else [])


def has_room_for(device: torch.device, size_bytes: int) -> bool:
    """Whether other processes can check and time that much. PyTorch's cache gives way if it must."""
    if device.type != "cuda":
        return True
    wanted_bytes = COPIES * size_bytes + CONTEXTS_BYTES
    if torch.cuda.mem_get_info(device)[0] < wanted_bytes and not torch.cuda.is_current_stream_capturing():
        torch.cuda.empty_cache()
    return bool(torch.cuda.mem_get_info(device)[0] >= wanted_bytes)


def scales_of_weights(site: Site) -> dict[Node, float]:
    """As a model's have. Else results grow from matmul to matmul, until a rounding decides a softmax."""
    scales = {}
    for weight in (node.args[1 + ("add" in node.target._opname)] for node in site.nodes if is_matmul(node)):
        length = weight.meta["val"].shape[-2]
        while weight not in site.inputs and len(weight.all_input_nodes) == 1:
            weight = weight.all_input_nodes[0]
        if (
            weight in site.inputs
            and weight.meta["val"].is_floating_point()
            and weight.meta["val"].itemsize > 1
        ):
            scales[weight] = length**-0.5
    return scales


def entry_for(side: NativeSide, sources: list[str]) -> dict[str, Any]:
    region, plan = side.region, side.plan
    scales = scales_of_weights(region.example)
    inputs = [
        plan["data"][each["name"]] | {"sizes": view.sizes, "strides": view.strides, "scale": scales.get(node)}
        for each, view, node in zip(plan["inputs"], region.inputs, region.example.inputs, strict=True)
    ]
    widths = [
        tensor.dtype.itemsize
        for node in region.example.nodes
        for tensor in tensors_of(node)
        if tensor.is_floating_point()
    ]
    return {
        "sources": sources,
        "inputs": inputs,
        "mutated": region.mutated,
        "narrowest": min(widths, default=8),
    }


def start_referee() -> Child:
    environment = programs.environment() | {
        "PYTHONPATH": os.pathsep.join([str(Path(programs.__file__).parents[1]), *filter(None, sys.path)]),
        "TORCHINDUCTOR_WORKER_START": "fork",
    }
    for name in ("TORCH_TRACE", "TORCH_LOGS", "TORCH_COMPILE_DEBUG", "FUSEBENCH_CAPTURE_FOLDER"):
        environment.pop(name, None)
    command = [sys.executable, "-c", "from fusebench.backend.referee import main; main()"]
    return Child("its process", command, environment, is_silent=not process.log.isEnabledFor(logging.INFO))


class Referee:
    """Starts at once, since importing PyTorch takes as long as much of a search."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.child = start_referee()

    def hold(self, entries: list[dict[str, Any]], allowance: process.Allowance) -> list[dict[str, Any]]:
        """The results in order, for as long as the time lasts. After a fault, a new process goes on."""
        results: list[dict[str, Any]] = []
        try:
            while waiting := entries[len(results) :]:
                self.child.send({"device": str(self.device), "contests": waiting})
                self.child.receive(allowance.seconds())  # They are compiled.
                self.time_sides(len(waiting), allowance, results)
        except TimeoutError:
            pass
        except programs.FusebenchError as error:
            results.append({"error": str(error), "isPassing": True})
        return results

    def time_sides(self, contests: int, allowance: process.Allowance, results: list[dict[str, Any]]) -> None:
        self.child.send("start")
        for _ in range(contests):
            results.append(self.child.receive(allowance.seconds()))
            if results[-1].get("isFatal"):
                self.child.close()
                self.child = start_referee()
                return
