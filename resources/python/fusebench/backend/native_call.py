"""A region's native kernels as one operation of Inductor's, on Inductor's own buffers."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._inductor import config, ir
from torch._inductor.codegen.wrapper import can_match_buffer_size
from torch._inductor.lowering import lowerings
from torch._inductor.virtualized import V

from fusebench.backend.regions import Region
from fusebench.runtime._cublas import trim_workspace
from fusebench.runtime._kernels import Entry
from fusebench.runtime._regions import load_region, pack_region
from fusebench.runtime._tensors import View


def why_unfit(region: Region, plan: Entry) -> str:
    """A native plan follows eager PyTorch, which need not be what is asked for here."""
    outputs = [View.read(each["view"]) for each in plan["outputs"]]
    inputs = [each["view"]["buffer"] for each in plan["inputs"] if "view" in each]
    buffers = [*inputs, *(view.buffer for view in outputs)]
    written = {buffer for call in plan["steps"] for buffer in call.get("buffers", ())}
    if not plan["steps"] or not all("kernel" in call for call in plan["steps"]) or plan["assertions"]:
        return "it is not all kernels"
    if (
        len(inputs) != len(region.inputs)
        or len(set(buffers)) != len(buffers)
        or not written >= set(buffers[len(inputs) :])
    ):
        return "an output would be a view"
    if [i for i, each in enumerate(plan["inputs"]) if each["is_mutated"]] != sorted(region.mutated):
        return "it would write into an input"
    for own, wanted in zip(outputs, region.outputs, strict=True):
        fits = own.offset == 0 and plan["buffer_bytes"][own.buffer] <= wanted.extent_bytes()
        if (
            own.dtype != wanted.dtype
            or own.sizes != wanted.sizes
            or not own.has_strides(wanted.strides)
            or not fits
        ):
            return f"it would give {own}, and not {wanted}"
    return ""


class NativeSide:
    """A region with its binaries."""

    def __init__(self, region: Region, plan: Entry, device: torch.device) -> None:
        self.region, self.plan, self.device = region, plan, device
        for routine in plan["kernels"]:
            trim_workspace(routine, device)

    @functools.cached_property
    def names(self) -> list[str]:
        return [self.name_of(position, call) for position, call in enumerate(self.plan["steps"])]

    def name_of(self, position: int, call: Entry) -> str:
        """It tells core/formats/inductor/wrapper.cpp which arguments are written."""
        first, temporaries = (
            len(call["buffers"]),
            len(self.plan["kernels"][call["kernel"]]["temporary_bytes"]),
        )
        written = [*call["written"], *range(first, first + temporaries)]
        return f"fusebench_{self.region.key}_{position}_writes_{'_'.join(map(str, written))}"

    @functools.cached_property
    def packed(self) -> str:
        return pack_region(self.plan)

    def load(self) -> None:
        load_region(self.packed, str(self.device))

    def definition(self) -> str:
        return f"[{', '.join(self.names)}] = load_region({self.packed!r}, {str(self.device)!r})\n"

    def lowering(self, seeds: dict[int, int]) -> Any:
        """The target of an FX node. `seeds` has, for some inputs, the one element that is meant."""

        def native_region(*inputs: Any) -> list[Any]:
            fitted = []
            for position, (value, view) in enumerate(zip(inputs, self.region.inputs, strict=True)):
                if position in seeds:
                    value = lowerings[torch.ops.aten.slice.Tensor](
                        value, 0, seeds[position], seeds[position] + 1
                    )
                value = ir.ExternKernel.require_exact_strides(value, view.strides) if view.sizes else value
                fitted.append(ir.ExternKernel.realize_input(value))
                ir.as_storage_and_layout(fitted[-1])  # It fixes the strides.
            return [ir.TensorBox.create(each) for each in NativeCall(self, fitted).results]

        vars(native_region)["_inductor_lowering_function"] = True
        return native_region


def names_behind(name: str) -> set[str]:
    """A buffer, and those of which a library call has made it a view."""
    buffer = V.graph.name_to_buffer.get(name)
    return {name}.union(
        *map(names_behind, buffer.get_inputs_that_alias_output() if buffer is not None else ())
    )


class NativeResult(ir.InputsKernel):  # type: ignore[misc]
    """Only a buffer, though of the one kind that Inductor takes as stored and will reuse."""

    def __init__(self, view: View, call: NativeCall) -> None:
        sizes, strides = [*map(ir.Integer, view.sizes)], [*map(ir.Integer, view.strides)]
        super().__init__(
            name=None, layout=ir.FixedLayout(call.side.device, view.dtype, sizes, strides), inputs=[]
        )
        self.call = call
        self.name = V.graph.register_buffer(self)

    def get_defining_op(self) -> NativeCall:
        return self.call


class NativeCall(ir.ExternKernel):  # type: ignore[misc]
    def __init__(self, side: NativeSide, inputs: list[Any]) -> None:
        nothing = ir.NoneLayout(device=side.device)
        super().__init__(None, nothing, self.unwrap_storage(inputs))
        self.side = side
        self.mutation_outputs = [
            ir.MutationOutput(nothing, self.inputs[i], self) for i in side.region.mutated
        ]
        self.results = [NativeResult(view, self) for view in side.region.outputs]
        V.graph.register_operation(self)

    def get_outputs(self) -> list[Any]:
        return [*self.results, *self.mutation_outputs]

    def should_allocate(self) -> bool:
        return False

    def dead_buffer(self, given: Any, result: NativeResult, wrapper: Any) -> Any:
        """The buffer of an input, if the result may take it over. Only the schedule tells that."""
        scheduler, name = V.graph.scheduler, given.get_name()
        known = scheduler.name_to_donated_buffer.get(name) or scheduler.name_to_buf.get(name)
        is_dead = (
            config.inplace_buffers
            and known is not None
            and name in scheduler.current_node.last_usage
            and known.can_free()
            and sum(name in names_behind(each.get_name()) for each in self.inputs) == 1
            and name not in V.graph.mutated_buffers
            and given.get_layout().offset == 0
        )
        if (
            not is_dead
            or not isinstance(known.node.layout, ir.FixedLayout)
            or known.node.get_inputs_that_alias_output()
        ):
            return None
        return (
            known.node
            if wrapper.can_reuse(known.node) and can_match_buffer_size(known.node, result)
            else None
        )

    def codegen(self, wrapper: Any) -> None:
        plan, device = self.side.plan, self.side.device
        inputs = {
            each["view"]["buffer"]: given for each, given in zip(plan["inputs"], self.inputs, strict=True)
        }
        results = {
            each["view"]["buffer"]: result for each, result in zip(plan["outputs"], self.results, strict=True)
        }
        results = {
            buffer: result
            for buffer, result in results.items()
            if result.get_name() not in V.graph.removed_buffers
        }
        # A kernel takes only the address.
        names = {
            buffer: given.get_name() if given.get_layout().offset == 0 else given.codegen_reference()
            for buffer, given in inputs.items()
        }
        last_calls = {
            buffer: position for position, call in enumerate(plan["steps"]) for buffer in call["buffers"]
        }
        stream = wrapper.write_get_raw_stream(device.index, V.graph.name) if device.type == "cuda" else "0"

        def scratch(size_bytes: int) -> str:
            return f"empty_strided_{device.type}(({size_bytes}, ), (1, ), torch.uint8)"

        for position, call in enumerate(plan["steps"]):
            for buffer, over in call["may_overwrite"]:
                is_open = buffer in results and buffer not in names and last_calls.get(over) == position
                if is_open and (dead := self.dead_buffer(inputs[over], results[buffer], wrapper)) is not None:
                    wrapper.codegen_inplace_reuse(dead, results[buffer])
                    names[buffer] = names[over] = results[buffer].get_name()
            for buffer in (each for each in call["buffers"] if each not in names):
                if buffer in results:
                    wrapper.codegen_allocation(results[buffer])
                    names[buffer] = results[buffer].get_name()
                else:
                    names[buffer] = f"scratch{buffer}"
                    wrapper.writeline(f"scratch{buffer} = {scratch(plan['buffer_bytes'][buffer])}")
            temporaries = map(scratch, plan["kernels"][call["kernel"]]["temporary_bytes"])
            arguments = [*(names[buffer] for buffer in call["buffers"]), *temporaries, stream]
            wrapper.writeline(f"{self.side.names[position]}({', '.join(arguments)})")
            for buffer in sorted(set(call["buffers"]) - set(inputs) - set(results)):
                if last_calls[buffer] == position:
                    wrapper.writeline(f"del scratch{buffer}")


def with_definitions(wrapper: str, sides: list[NativeSide]) -> str:
    """At the end, so that the wrapper's lines keep their numbers."""
    if not sides:
        return wrapper
    head, main, tail = wrapper.partition('\nif __name__ == "__main__":')
    definitions = "".join(side.definition() for side in sides)
    return f"{head}\nfrom fusebench.runtime._regions import load_region\n{definitions}{main}{tail}"
