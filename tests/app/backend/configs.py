"""Tuned configs in the wrapper of CUDA code, which this PyTorch writes from fake tensors."""

import runpy
import sys
from pathlib import Path

from fusebench.backend.triton_configs import HEAD, fix_configs
from torch._inductor.graph import GraphLowering

generate = GraphLowering.codegen


def generate_tuned(graph):
    wrapper, *rest = generate(graph)
    names = [head["name"] for head in HEAD.finditer(wrapper.value)]
    lines = wrapper.value.count("\n")
    fix_configs(graph, wrapper, {name: {"XBLOCK": 16, "num_warps": 2, "num_stages": 1} for name in names})
    assert wrapper.value.count("\n") == lines
    return wrapper, *rest


GraphLowering.codegen = generate_tuned
sys.argv[1:] = ["NVIDIA H100"]
runpy.run_path(str(Path(__file__).parents[2] / "fixtures/triton/fake_cuda.py"))
