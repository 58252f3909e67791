"""Sets a region's two sides against each other, each as the wrapper that Inductor would run for it alone."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V

from fusebench import programs
from fusebench.backend import process
from fusebench.backend.child import Child
from fusebench.backend.cutting import tensors_of
from fusebench.backend.native_call import NativeSide, with_definitions
from fusebench.backend.regions import Region
from fusebench.backend.replacing import region_alone

# Its source alone is wanted: no dumps, no compiling ahead, and nothing that a whole graph does only once.
ALONE = {
    "trace.enabled": False,
    "compile_threads": 1,
    "size_asserts": False,
    "graph_partition": False,
    "triton.cudagraphs": False,
}


def wrapper_of(
    region: Region, device: torch.device, is_inference: bool, side: NativeSide | None = None
) -> str:
    module, inputs = region_alone(region, device, side)
    with config.patch(ALONE):
        graph = GraphLowering(
            module, inputs, shape_env=V.fake_mode.shape_env, is_inference=is_inference, layout_opt=False
        )
        with V.set_graph_handler(graph), V.set_extern_kernel_nodes([]):
            graph.run(*inputs)
            return with_definitions(graph.codegen()[0].value, [side] if side else [])


def entry_for(side: NativeSide, sources: list[str]) -> dict[str, Any]:
    region, plan = side.region, side.plan
    inputs = [
        plan["data"][each["name"]] | {"sizes": view.sizes, "strides": view.strides}
        for each, view in zip(plan["inputs"], region.inputs, strict=True)
    ]
    widths = [
        tensor.dtype.itemsize
        for node in region.sites[0].nodes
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

    def hold(self, entries: list[dict[str, Any]], allowance: process.Allowance) -> Iterator[dict[str, Any]]:
        """The results in order, for as long as the time lasts. After a fault, a new process goes on."""
        self.child.send({"device": str(self.device), "contests": entries})
        for position in range(len(entries)):
            try:
                result = self.child.receive(allowance.seconds())
            except TimeoutError:
                return
            except programs.FusebenchError as error:
                yield {"error": str(error), "isPassing": True}
                return
            yield result
            if result.get("isFatal") and (rest := entries[position + 1 :]):
                self.child.close()
                self.child = start_referee()
                self.child.send({"device": str(self.device), "contests": rest})
