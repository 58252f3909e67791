"""Instructions get the lines of the kernel's own source. It needs no GPU."""

import tempfile
from pathlib import Path

import common
import triton
import triton.language as tl
from fusebench.triton.listing import list_instructions
from torch._inductor.runtime import triton_helpers
from triton.backends.compiler import GPUTarget


@triton.jit
def kernel(pointer, SIZE: tl.constexpr):
    x = tl.load(pointer + tl.arange(0, SIZE))
    total = tl.sum(x, 0)
    tl.store(pointer + tl.arange(0, SIZE), triton_helpers.maximum(x, total))


def inlined_functions_go_to_their_callers():
    source = triton.compiler.ASTSource(kernel, {"pointer": "*fp32", "SIZE": "constexpr"}, {"SIZE": 128})
    built = triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm
    request = {"cubin": built["cubin"].hex(), "ptx": built["ptx"], "function": "kernel"}
    with tempfile.TemporaryDirectory() as folder:
        instructions = list_instructions(request, Path(folder))["instructions"]
    lines = Path(__file__).read_text().splitlines()
    for name, code in (("SHFL", "tl.sum"), ("STG", "tl.store")):
        (line,) = {line for _, line, text in instructions if name in text}
        assert code in lines[line - 1], (name, line)


if __name__ == "__main__":
    common.run_cases(globals())
