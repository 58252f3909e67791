"""Steps in where Inductor lowers a graph: after its passes and the user's, before any kernel is built."""

from __future__ import annotations

import functools
import hashlib
from typing import Any

from torch._inductor import compile_fx, config
from torch._inductor.graph import GraphLowering
from torch.fx import GraphModule, Node
from torch.utils._ordered_set import OrderedSet

from fusebench.backend import caching, process
from fusebench.backend.cutting import Cutter, is_candidate
from fusebench.backend.layouts import Layouts, rehearse
from fusebench.backend.matmul_regions import MatmulCutter
from fusebench.backend.native_call import NativeSide, with_definitions
from fusebench.backend.participation import describe_setup, device_of, native_settings, takes_part
from fusebench.backend.regions import Region, compilable_among, regions_of
from fusebench.backend.replacing import Replacer
from fusebench.backend.rewrites import hook
from fusebench.backend.search import Search
from fusebench.backend.server import Server, server_for
from fusebench.backend.triton_configs import fix_configs

# A training forward leaves the rest of the budget to its backward, which costs more.
FORWARD_SHARE = 0.45


def phase_of(keywords: dict[str, Any]) -> str:
    if keywords.get("is_backward"):
        return "backward"
    return "inference" if keywords.get("is_inference") else "forward"


def start_search(module: GraphModule, server: Server, phase: str) -> Search:
    text = module.print_readable(print_output=False, include_stride=True)
    name = f"{phase}_{hashlib.sha256((describe_setup(server) + text).encode()).hexdigest()[:8]}"
    graph = {"model": process.model_name(), "name": name, "phase": phase, "transformed": text}
    return Search(
        server, graph, native_settings(), process.Allowance(FORWARD_SHARE if phase == "forward" else 1)
    )


def find_regions(
    module: GraphModule, candidates: list[Node], layouts: Layouts, search: Search
) -> list[Region]:
    """The costliest first."""
    cutter = Cutter(module.graph, layouts, compilable_among(candidates, search.server, search.settings))
    plain, setup = cutter.cut(), describe_setup(search.server)
    matmuls = MatmulCutter(cutter, candidates, plain)
    regions = regions_of([*plain, *matmuls.bare_sites()], layouts, cutter, setup)
    regions += search.templates_among(regions_of(matmuls.epilogue_sites(), layouts, cutter, setup))
    return sorted(regions, key=Region.cost, reverse=True)


def choose_sides(
    module: GraphModule, search: Search, keywords: dict[str, Any]
) -> tuple[list[NativeSide], Layouts | None]:
    candidates = [node for node in module.graph.nodes if is_candidate(node, search.server.device)]
    # Our kernels round only what they store.
    if not candidates or config.emulate_precision_casts or not config.triton.codegen_upcast_to_fp32:
        return [], None
    try:
        layouts = rehearse(module, keywords)
    except Exception:  # Inductor is about to meet that error itself. Later graphs are none the worse for it.
        process.log.info("Inductor cannot lower the graph", exc_info=True)
        return [], None
    return search.choose(find_regions(module, candidates, layouts, search)), layouts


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
        search = start_search(module, server_for(device), phase_of(keywords))
        with search.server.in_use():
            sides, layouts = choose_sides(module, search, keywords)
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
    hook.install()
    compile_fx.GraphLowering = Lowering
