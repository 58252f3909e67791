"""Steps in where Inductor lowers a graph: after its passes and the user's, before any kernel is built."""

from __future__ import annotations

import collections
import functools
import hashlib
from typing import Any

import torch
from torch._inductor import compile_fx, config
from torch._inductor.graph import GraphLowering
from torch.fx import GraphModule
from torch.utils._ordered_set import OrderedSet

from fusebench.backend import caching, entry, process
from fusebench.backend.cutting import is_candidate
from fusebench.backend.layouts import Layouts, rehearse
from fusebench.backend.native_call import NativeSide, with_definitions
from fusebench.backend.regions import compilable_among, find_regions
from fusebench.backend.replacing import Replacer
from fusebench.backend.search import Search
from fusebench.backend.server import server_for
from fusebench.backend.triton_configs import fix_configs
from fusebench.runtime._graph import saturates_float8

# A training forward leaves the rest of the budget to its backward, which costs more.
FORWARD_SHARE = 0.45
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


def start_search(module: GraphModule, device: torch.device, keywords: dict[str, Any]) -> tuple[Search, str]:
    """With the words for all that its results depend on."""
    server = server_for(device)
    switches = {
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "float8_saturation": saturates_float8_here(),
    }
    settings = {name: "on" for name, is_on in switches.items() if is_on}
    inductors = [getattr(config, name) for name in INDUCTORS_SETTINGS]
    versions = f"{entry.version()} {torch.__version__} {server.device_model}"
    setup = f"{versions} {process.keep()} {settings} {inductors}"
    text = module.print_readable(print_output=False, include_stride=True)
    phase = (
        "backward"
        if keywords.get("is_backward")
        else "inference"
        if keywords.get("is_inference")
        else "forward"
    )
    name = f"{phase}_{hashlib.sha256((setup + text).encode()).hexdigest()[:8]}"
    graph = {"model": process.model_name(), "name": name, "phase": phase, "transformed": text}
    return Search(
        server, graph, settings, process.Allowance(FORWARD_SHARE if phase == "forward" else 1)
    ), setup


def saturates_float8_here() -> bool:
    with torch.utils._python_dispatch._disable_current_modes():
        return saturates_float8()


def choose_sides(
    module: GraphModule, search: Search, setup: str, keywords: dict[str, Any]
) -> tuple[list[NativeSide], Layouts | None]:
    candidates = [node for node in module.graph.nodes if is_candidate(node, search.server.device)]
    # Our kernels round only what they store.
    if not candidates or config.emulate_precision_casts or not config.triton.codegen_upcast_to_fp32:
        return [], None
    compilable = compilable_among(candidates, search.server)
    layouts = rehearse(module, keywords)
    return search.choose(find_regions(module.graph, layouts, compilable, setup)), layouts


class Lowering(GraphLowering):  # type: ignore[misc]
    def __init__(self, module: GraphModule, **keywords: Any) -> None:
        self.start_plain = functools.partial(super().__init__, module, **keywords)
        self.search: Search | None = None
        self.native_sides: list[NativeSide] = []
        caching.note_graph(is_finished=not takes_part(keywords))
        if takes_part(keywords) and not process.has_failed:
            with process.failing_safely():
                self.take_part(module, keywords)
        if not self.native_sides:
            self.start_plain()

    def take_part(self, module: GraphModule, keywords: dict[str, Any]) -> None:
        device = device_of(module)
        if device is None:
            caching.note_graph(is_finished=True)
            return
        search, setup = start_search(module, device, keywords)
        with search.server.in_use():
            sides, layouts = choose_sides(module, search, setup, keywords)
        if sides and layouts is not None:
            replacer = Replacer([(site, side) for side in sides for site in side.region.sites])
            # Inductor chooses layouts by the graph as a whole, and must choose as it did in the rehearsal.
            super().__init__(replacer.replace(module), **keywords | {"layout_opt": layouts.optimizes_layouts})
            channels_last = [copy for node, copy in replacer.copies.items() if node in layouts.channels_last]
            self.nodes_prefer_channels_last = OrderedSet(channels_last)
        self.search, self.native_sides = search, sides

    def run(self, *inputs: Any) -> Any:
        self.run_inputs = inputs
        if self.native_sides:
            with process.failing_safely():
                return super().run(*inputs)
            self.start_again()
        return super().run(*inputs)

    def generate(self) -> Any:
        if self.native_sides:
            with process.failing_safely():
                return super().codegen()
            self.start_again()
            super().run(*self.run_inputs)
        return super().codegen()

    def start_again(self) -> None:
        """On the graph as Inductor gave it."""
        self.search, self.native_sides = None, []
        self.start_plain()

    def codegen(self) -> Any:
        wrapper, *rest = self.generate()
        if self.search is not None:
            with process.failing_safely(), self.search.server.in_use():
                fix_configs(self, wrapper, self.search.configs_for(wrapper.value))
                caching.note_graph(self.search.is_finished() and not process.has_failed)
                if (
                    process.is_first_rank()
                    and not process.has_failed
                    and (line := self.search.why_unfinished())
                ):
                    process.say(line)
        wrapper.value = with_definitions(wrapper.value, self.native_sides)
        return wrapper, *rest


@functools.cache
def install() -> None:
    caching.install()
    compile_fx.GraphLowering = Lowering
