"""Compares a kernel with its fp64 reference on seeded data, as Fusebench does when it tunes.

core/plan/candidate.h says how the buffers are numbered.
"""

from __future__ import annotations

from typing import Any

import torch

from ._kernels import Entry, Module, make_launcher, stream_of

# What is compared at once, so that the copies in fp64 stay small.
CHUNK_ELEMENTS = 1 << 22


def make_argument(argument: dict[str, Any], generator: torch.Generator) -> torch.Tensor:
    dtype, low, high = getattr(torch, argument["dtype"]), argument["low"], argument["high"]
    count, device = argument["bytes"] // dtype.itemsize, generator.device
    if argument["use"] == "written":
        return torch.full((argument["bytes"],), 0x7B, dtype=torch.uint8, device=device).view(dtype)
    if argument["recipe"] == "zero":
        return torch.zeros(count, dtype=dtype, device=device)
    if dtype.is_floating_point and dtype.itemsize == 1:  # The range of fp8 is one of codes.
        return (
            torch.randint(int(low), int(high), (count,), generator=generator, device=device)
            .byte()
            .view(dtype)
        )
    if argument["recipe"] == "distinct":
        order = torch.randperm(int(high - low), generator=generator, device=device) + int(low)
        return order.repeat(-(count // -len(order)))[:count].to(dtype)
    if not dtype.is_floating_point:
        return torch.randint(
            int(low), max(int(high), int(low) + 1), (count,), generator=generator, device=device
        ).to(dtype)
    data = torch.empty(count, dtype=dtype, device=device)
    if argument["recipe"] == "normal":
        return data.normal_(generator=generator)
    return data.uniform_(low, high, generator=generator)


def count_wrong(actual: torch.Tensor, expected: torch.Tensor, slack: torch.Tensor) -> int:
    wrong = 0
    for own, right, allowed in zip(
        *(each.split(CHUNK_ELEMENTS) for each in (actual, expected, slack)), strict=True
    ):
        is_equal = (
            own.view(torch.uint8).view(len(own), -1).eq(right.view(torch.uint8).view(len(own), -1)).all(1)
        )
        a, b = own.double(), right.double()
        # Two large integers can differ and yet be the same double.
        error = (a - b).abs().clamp(min=0 if own.is_floating_point() else 1)
        is_open = allowed > 0 if own.dtype == torch.bool else allowed.isinf()
        wrong += int((~(is_equal | is_open | (error <= allowed) | (a.isnan() & b.isnan()))).sum())
    return wrong


def check_kernel(check: Entry, modules: dict[str, Module], device: torch.device) -> None:
    """Raises if it is wrong. PyTorch's own random state is not touched."""
    generator = torch.Generator(device).manual_seed(0)
    tensors = [make_argument(argument, generator) for argument in check["arguments"]]
    fault = torch.zeros(4, dtype=torch.int32, device=device)
    bounds = {
        i: (tensor.clone(), torch.zeros(len(tensor), dtype=torch.float32, device=device))
        for i, tensor in enumerate(tensors)
        if check["arguments"][i]["use"] != "read" and len(tensor) > 0
    }
    expected = [each for i, tensor in enumerate(tensors) for each in bounds.get(i, (tensor, tensor))]
    for routine, given in (
        (check["reference"], [*tensors, fault, *expected]),
        (check["candidate"], [*tensors, fault]),
    ):
        given += [torch.empty(size, dtype=torch.uint8, device=device) for size in routine["temporary_bytes"]]
        launcher = make_launcher(routine | {"temporary_bytes": []}, modules, device, [0] * len(given))
        launcher(*given, stream_of(device))
    if wrong := sum(count_wrong(tensors[i], *bound) for i, bound in bounds.items()):
        raise RuntimeError(f"{check['candidate']['launches'][0]['file']} gets {wrong} elements wrong here")
