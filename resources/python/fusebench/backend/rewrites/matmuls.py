"""Library calls that are plain matmuls, or that a matmul can take in."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch.fx import Graph, Node

from fusebench.backend.graph_text import is_static
from fusebench.backend.rewrites.rewrite import Rewrite, arguments_of, op_name, results_of, value_of

GEOMETRY = ("input", "weight", "stride", "padding", "dilation", "transposed", "groups")


def multiply_patches(
    image: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    kernel = weight.shape[2:]
    counts = [size // step for size, step in zip(image.shape[2:], kernel, strict=True)]
    covered = image[(..., *(slice(count * step) for count, step in zip(counts, kernel, strict=True)))]
    split = covered.reshape(
        *image.shape[:2], *(size for pair in zip(counts, kernel, strict=True) for size in pair)
    )
    across, within = range(2, split.dim(), 2), range(3, split.dim(), 2)
    # A patch is gathered in the order in which it lies in memory.
    is_channels_last = image.stride(1) == 1
    patches = split.permute(0, *across, *([*within, 1] if is_channels_last else [1, *within]))
    filters = weight.movedim(1, -1) if is_channels_last else weight
    products = F.linear(patches.reshape(-1, weight[0].numel()), filters.flatten(1), bias)
    return products.view(len(image), *counts, len(weight)).movedim(-1, 1)


def is_as_exact_as_convolution(dtype: torch.dtype) -> bool:
    """An f32 matmul may have been allowed fewer bits."""
    backends = torch.backends
    precisions = (backends.cuda.matmul.fp32_precision, backends.mkldnn.matmul.fp32_precision)
    return dtype != torch.float32 or set(precisions) <= {"none", "ieee", backends.cudnn.conv.fp32_precision}


def takes_whole_patches(call: Node) -> bool:
    given = arguments_of(call)
    if not all(is_static(value_of(each)) for each in (call, *call.all_input_nodes)):
        return False
    kernel, dtype = list(value_of(given["weight"]).shape[2:]), value_of(call).dtype
    strides = list(given["stride"]) * (len(kernel) // len(given["stride"]))
    is_plain = (
        not given["transposed"]
        and given["groups"] == 1
        and not any(given["padding"])
        and set(given["dilation"]) == {1}
    )
    return (
        is_plain
        and strides == kernel
        and math.prod(kernel) > 1
        and dtype.is_floating_point
        and is_as_exact_as_convolution(dtype)
    )


def find_convolutions_of_patches(graph: Graph) -> Iterator[Rewrite]:
    for call in [
        each for each in graph.nodes if op_name(each) == "convolution" and takes_whole_patches(each)
    ]:
        given = arguments_of(call)
        inputs = [given["input"], given["weight"], *([given["bias"]] if given["bias"] else [])]
        backwards = [
            user
            for user in given["weight"].users
            if op_name(user) == "convolution_backward"
            and all(arguments_of(user)[name] == given[name] for name in GEOMETRY)
        ]
        with contextlib.suppress(LookupError):
            gradients = results_of(backwards[0]) if backwards else {}
            if len(backwards) <= 1 and max(gradients, default=0) < len(inputs):
                yield Rewrite(multiply_patches, inputs, call, call, next(iter(backwards), None), gradients)


def multiply_into_f32(left: torch.Tensor, right: torch.Tensor, *, is_transposed: bool) -> torch.Tensor:
    product = torch.mm(left, right, out_dtype=torch.float32)
    return product.t() if is_transposed else product


def find_casts_of_matmuls(graph: Graph) -> Iterator[Rewrite]:
    """As of a weight's gradient under autocast. A cast that is not returned is fused with its reader."""
    for cast in [
        each for each in graph.output_node().all_input_nodes if op_name(each) == "convert_element_type"
    ]:
        call, is_transposed = cast.args[0], False
        while op_name(call) == "permute" and len(call.users) == 1:
            call, is_transposed = call.args[0], is_transposed != (call.args[1][0] % 2 == 1)
        if call.target is not torch.ops.aten.mm.default or len(call.users) > 1 or len(cast.users) > 1:
            continue
        product = value_of(call)
        widens = product.dtype in (torch.bfloat16, torch.float16) and value_of(cast).dtype == torch.float32
        if widens and product.is_cuda and all(is_static(value_of(each)) for each in call.args):
            yield Rewrite(
                functools.partial(multiply_into_f32, is_transposed=is_transposed), list(call.args), cast, call
            )
