"""Sets the errors of a form of a workload beside eager PyTorch's, both against fp64."""

import copy
import dataclasses

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class InDoubles(TorchDispatchMode):
    """Turns casts to 16 and 32 bits into casts to 64. A quantiser's last cast stays."""

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        if keywords.get("dtype") in (torch.float16, torch.bfloat16, torch.float32):
            keywords["dtype"] = torch.float64
        return function(*arguments, **keywords)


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
    with InDoubles():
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
