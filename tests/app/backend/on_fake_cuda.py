"""What only CUDA code has, which this PyTorch writes from fake tensors: tuned configs, and some rewrites."""

import runpy
import sys
from pathlib import Path

import torch
from fusebench.backend.rewrites.choosing import Choice
from fusebench.backend.rewrites.matmuls import find_casts_of_matmuls
from fusebench.backend.rewrites.splicing import old_side, splice
from fusebench.backend.triton_configs import HEAD, fix_configs
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

generate = GraphLowering.codegen


def generate_tuned(graph):
    wrapper, *rest = generate(graph)
    names = [head["name"] for head in HEAD.finditer(wrapper.value)]
    lines = wrapper.value.count("\n")
    fix_configs(graph, wrapper, {name: {"XBLOCK": 16, "num_warps": 2, "num_stages": 1} for name in names})
    assert wrapper.value.count("\n") == lines
    return wrapper, *rest


def casts_go_into_matmuls():
    def gradients(x, y):
        cast = lambda tensor: torch.ops.prims.convert_element_type(tensor, torch.float32)  # noqa: E731
        shared = y.permute(1, 0) @ y
        return cast((x.permute(1, 0) @ y).permute(1, 0)), cast(x.permute(1, 0) @ x) + 1, cast(shared), shared

    with FakeTensorMode(shape_env=ShapeEnv()) as mode, V.set_fake_mode(mode):
        module = make_fx(gradients)(
            *(torch.empty(64, width, device="cuda", dtype=torch.bfloat16) for width in (16, 32))
        )
        (rewrite,) = find_casts_of_matmuls(module.graph)
        choice = Choice("", old_side(rewrite), [rewrite])
        old, new = choice.entry()["sources"]
        (result,) = splice(rewrite, choice.new).values()
    module.graph.lint()
    assert "@triton.jit" in old and "@triton.jit" not in new and "out_dtype=torch.float32" in new
    assert (result.meta["val"].shape, result.meta["val"].stride()) == (
        (32, 16),
        rewrite.output.meta["val"].stride(),
    )


GraphLowering.codegen = generate_tuned
sys.argv[1:] = ["NVIDIA H100"]
runpy.run_path(str(Path(__file__).parents[2] / "fixtures/triton/fake_cuda.py"))
casts_go_into_matmuls()
