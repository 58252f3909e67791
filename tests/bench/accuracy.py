"""Sets the errors of a form of a workload beside eager PyTorch's, both against fp64."""

import copy
import dataclasses

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

NARROW = (torch.float16, torch.bfloat16, torch.float32)


class InDoubles(TorchDispatchMode):
    """Turns operands and casts of 16 and 32 bits into 64. A quantiser's last cast stays, as does a cache."""

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        if keywords.get("dtype") in NARROW:
            keywords["dtype"] = torch.float64
        target = arguments[0] if function._schema.is_mutable else None
        dtype = target.dtype if torch.is_tensor(target) and target.is_floating_point() else torch.float64

        def convert(tensor):
            return tensor.to(dtype) if tensor.dtype in (*NARROW, torch.float64) else tensor

        return function(*tree_map_only(torch.Tensor, convert, arguments), **keywords)


class AttentionInDoubles(TorchFunctionMode):
    """It compares its operands' types before it is dispatched."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        if function is torch.nn.functional.scaled_dot_product_attention:
            arguments = (*(each.double() for each in arguments[:3]), *arguments[3:])
        return function(*arguments, **keywords or {})


def exact_results(workload):
    def widen(tensor):
        return (
            tensor.detach().double().requires_grad_(tensor.requires_grad)
            if tensor.is_floating_point()
            else tensor
        )

    function = workload.function
    function = copy.deepcopy(function).double() if isinstance(function, torch.nn.Module) else function
    wide = dataclasses.replace(workload, function=function, arguments=tuple(map(widen, workload.arguments)))
    with AttentionInDoubles(), InDoubles():
        return wide.step(function)


def last_place(exact, dtype):
    if not dtype.is_floating_point:
        return 1
    limits = torch.finfo(dtype)
    return torch.exp2(exact.abs().clamp(min=limits.tiny).log2().floor()) * limits.eps


def errors(workload, function):
    """For each output: its largest error over eager's, and the most units in the last place."""
    ours, eager = workload.step(function), workload.step(workload.function)
    found = []
    for mine, theirs, exact in zip(ours, eager, exact_results(workload), strict=True):
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape)
        exact = exact.double()
        error, allowed = (mine.double() - exact).abs(), (theirs.double() - exact).abs().max()
        ratio = 0.0 if error.max() == 0 else (error.max() / allowed).item()
        found.append({"ratio": ratio, "units": (error / last_place(exact, mine.dtype)).max().item()})
    return found


def error_ratios(workload, inductors, ours):
    """Our error over the larger of eager's and Inductor's: of all results, and of the worst, with its size.

    A result's error is the norm of its difference from fp64, over its own norm.
    """
    sides = [workload.step(function) for function in (workload.function, inductors, ours)]
    exact = [each.double() for each in exact_results(workload)]
    tiny = torch.finfo(torch.float64).tiny
    found = torch.tensor(
        [
            [
                ((result.double() - right).norm() / right.norm().clamp(min=tiny)).item()
                for result, right in zip(side, exact, strict=True)
            ]
            for side in sides
        ],
        dtype=torch.float64,
    )
    # What is 0 but for rounding, as the gradient of a bias before a norm, has no digits to compare.
    found[:, found[:2].amax(0) >= 1] = 0
    together = found.norm(dim=1)
    worst, position = (found[2] / found[:2].amax(0).clamp(min=tiny)).max(0)
    return (together[2] / together[:2].max().clamp(min=tiny)).item(), worst.item(), exact[position].numel()


def is_accurate(error):
    return error["ratio"] <= 2 or error["units"] <= 1


def special_mismatches(workload, function):
    """With NaN and both infinities in the first input: how many elements are such on just one side."""
    first = workload.arguments[0].detach().clone()
    for part, value in enumerate(("nan", "inf", "-inf"), 1):
        first.view(-1)[first.numel() // 7 * part + part] = float(value)
    special = dataclasses.replace(
        workload, arguments=(first.requires_grad_(workload.trains), *workload.arguments[1:])
    )
    mismatches = 0
    for mine, theirs in zip(special.step(function), special.step(special.function), strict=True):
        for test in (torch.isnan, torch.isposinf, torch.isneginf) if mine.is_floating_point() else ():
            mismatches += (test(mine.float()) != test(theirs.float())).sum().item()
    return mismatches
