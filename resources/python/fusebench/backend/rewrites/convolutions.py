"""Convolutions that the library runs badly as they stand."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import Graph, Node

from fusebench.backend.graph_text import is_static
from fusebench.backend.rewrites.rewrite import (
    VIEWS,
    Rewrite,
    ancestors,
    are_in_same_phase,
    arguments_of,
    op_name,
    results_of,
    value_of,
)

GEOMETRY = ("input", "weight", "stride", "padding", "dilation", "transposed", "groups")
LIBRARY_CALLS = ("convolution", "mm", "addmm", "bmm")
MOST_PIXELS = 4  # Of 1 to 16, cuDNN is fastest with this, for kernels of 3 and of 7.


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


def gather_blocks(tensor: torch.Tensor, strides: list[int]) -> torch.Tensor:
    """Each block of pixels becomes the channels of one, which lie last and are a multiple of 8."""
    count, channels, height, width = tensor.shape
    split = tensor.reshape(count, channels, height // strides[0], strides[0], width // strides[1], strides[1])
    blocks = split.permute(0, 2, 4, 3, 5, 1).flatten(3)
    return F.pad(blocks, (0, -blocks.shape[3] % 8)).permute(0, 3, 1, 2)


def convolve_blocks(
    image: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    strides: list[int],
    padding: list[int],
) -> torch.Tensor:
    """With a stride of 1, over blocks as large as the old stride. Zeros fill the kernel to whole blocks."""
    around_image: list[int] = []
    around_weight: list[int] = []
    for side, (stride, before) in enumerate(zip(strides, padding, strict=True), start=2):
        size, kernel = image.shape[side], weight.shape[side]
        filling = -kernel % stride
        covered = (size + 2 * before - kernel) // stride * stride + kernel - before
        if covered < size:  # The filling must not meet pixels that no window covers.
            image = image.narrow(side, 0, covered)
        around_image[:0] = [before, covered + filling - image.shape[side]]
        around_weight[:0] = [0, filling]
    return F.conv2d(
        gather_blocks(F.pad(image, around_image), strides),
        gather_blocks(F.pad(weight, around_weight), strides),
        bias,
    )


def convolve_side_by_side(
    image: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    strides: list[int],
    padding: list[int],
    pixels: int,
) -> torch.Tensor:
    """Neighbouring pixels of the result are the channels of one, so the blocks are that much wider.

    Each has a copy of the filters, shifted to its window. In channels-last, the result lies as before.
    """
    step = strides[1]
    copies = torch.cat(
        [F.pad(weight, (pixel * step, (pixels - 1 - pixel) * step)) for pixel in range(pixels)]
    )
    biases = None if bias is None else bias.repeat(pixels)
    wide = convolve_blocks(image, copies, biases, strides=[strides[0], pixels * step], padding=padding)
    return wide.movedim(1, -1).reshape(len(image), wide.shape[2], -1, len(weight)).movedim(-1, 1)


def for_each_side(call: Node, name: str) -> list[int]:
    given = list(arguments_of(call)[name])
    return list(given * ((value_of(call).dim() - 2) // len(given)))


def is_plain(call: Node) -> bool:
    if op_name(call) != "convolution" or not all(
        is_static(value_of(each)) for each in (call, *call.all_input_nodes)
    ):
        return False
    given = arguments_of(call)
    return bool(
        not given["transposed"]
        and given["groups"] == 1
        and set(given["dilation"]) == {1}
        and value_of(call).is_floating_point()
    )


def kernel_of(call: Node) -> list[int]:
    return list(value_of(call.args[1]).shape[2:])


def takes_whole_patches(call: Node) -> bool:
    kernel = kernel_of(call)
    is_tiling = for_each_side(call, "stride") == kernel and not any(for_each_side(call, "padding"))
    return is_tiling and math.prod(kernel) > 1 and is_as_exact_as_convolution(value_of(call).dtype)


def has_few_channels(call: Node) -> bool:
    """As a network's first. Tensor cores take channels in eights, so most of their work on it is padding."""
    strides, kernel = for_each_side(call, "stride"), kernel_of(call)
    overlaps = all(size > stride for size, stride in zip(kernel, strides, strict=True))
    return len(kernel) == 2 and value_of(call.args[0]).shape[1] < 8 and math.prod(strides) > 1 and overlaps


def readers_past_casts(node: Node) -> list[Node]:
    readers = []
    for user in node.users:
        is_cast = op_name(user) == "convert_element_type" and value_of(user).is_floating_point()
        readers += readers_past_casts(user) if is_cast else [user]
    return readers


def is_result_of(node: Any, call: Node) -> bool:
    while isinstance(node, Node) and op_name(node) in (
        *VIEWS,
        "squeeze",
        "unsqueeze",
        "convert_element_type",
    ):
        node = node.args[0]
    return isinstance(node, Node) and node.target is operator.getitem and node.args[0] is call


def is_standardized(call: Node) -> bool:
    """Over all its pixels, as by a batch norm in training, and read by nothing else."""
    readers = readers_past_casts(call)
    moments = next((each for each in readers if op_name(each) == "var_mean"), None)
    if moments is None or not {2, 3} <= set(arguments_of(moments)["dim"] or ()):
        return False
    readers.remove(moments)
    return all(op_name(each) == "sub" and is_result_of(each.args[1], moments) for each in readers)


def may_fill_with_zeros(rewrite: Rewrite) -> bool:
    """A zero that fills the kernel makes NaN of an infinity beside the window.

    That changes nothing only where one such pixel spoils all the others anyway.
    """
    has_image_gradient = 0 in rewrite.gradients
    return is_standardized(rewrite.call) and not has_image_gradient


def pixels_side_by_side(call: Node) -> int:
    """More fill the tensor cores' tiles better, but multiply more zeros."""
    return math.gcd(value_of(call).shape[3], MOST_PIXELS)


def bytes_of_private_image(call: Node, backwards: list[Node]) -> int:
    """A cast that only this convolution reads is never stored, once it is gathered into patches or blocks."""
    image = call.args[0]
    if op_name(image) != "convert_element_type":
        return 0
    # PyTorch merges equal casts later on.
    twins = [each for each in image.args[0].users if each.target is image.target and each.args == image.args]
    is_private = all(set(each.users) <= {call, *backwards} for each in twins)
    return int(value_of(image).nbytes) if is_private else 0


def has_shortcut(call: Node) -> bool:
    """Whether its result is read both before and after a library call, as by a residual block.

    A rewrite's result is a view. PyTorch's partitioner does not recompute a view's late reader, as it does
    a library call's, so the forward would save one more tensor.
    """
    readers = [user for user in call.users if are_in_same_phase(user, call)]
    last = max(readers, default=call)
    between = [node for node in ancestors(last.all_input_nodes, [call]) if node > call]
    return len(readers) > 1 and any(op_name(node) in LIBRARY_CALLS for node in between)


def rewrites_of(call: Node, function: Callable[..., torch.Tensor]) -> Iterator[Rewrite]:
    """None if it has several backwards, or if it would make the forward save more."""
    given = arguments_of(call)
    inputs = [given["input"], given["weight"], *([given["bias"]] if given["bias"] else [])]
    backwards = [
        user
        for user in given["weight"].users
        if op_name(user) == "convolution_backward"
        and all(arguments_of(user)[name] == given[name] for name in GEOMETRY)
    ]
    if backwards and has_shortcut(call):
        return
    with contextlib.suppress(LookupError):
        gradients = results_of(backwards[0]) if backwards else {}
        if len(backwards) <= 1 and max(gradients, default=0) < len(inputs):
            backward, room_bytes = next(iter(backwards), None), bytes_of_private_image(call, backwards)
            yield Rewrite(function, inputs, call, call, backward, gradients, room_bytes=room_bytes)


def find_convolutions_of_patches(graph: Graph) -> Iterator[Rewrite]:
    for call in [each for each in graph.nodes if is_plain(each) and takes_whole_patches(each)]:
        yield from rewrites_of(call, multiply_patches)


def find_convolutions_of_few_channels(graph: Graph) -> Iterator[Rewrite]:
    for call in [each for each in graph.nodes if is_plain(each) and has_few_channels(each)]:
        geometry = {"strides": for_each_side(call, "stride"), "padding": for_each_side(call, "padding")}
        needs_filling = any(map(operator.mod, kernel_of(call), geometry["strides"]))
        for rewrite in rewrites_of(call, functools.partial(convolve_blocks, **geometry)):
            if may_fill_with_zeros(rewrite):
                pixels = pixels_side_by_side(call)
                rewrite.function = functools.partial(convolve_side_by_side, **geometry, pixels=pixels)
                yield rewrite
            elif not needs_filling:
                yield rewrite
