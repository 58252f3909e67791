"""Sets the tuned template beside cuBLASLt, on the large matmuls of wall.py's models. Prints Markdown.

Both sides are timed by `fusebench tune` on the same GPU, with a warm L2.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Tokens, and a linear layer's inputs and outputs.
LAYERS = {
    "gpt2_up": (8192, 768, 3072),
    "gpt2_down": (8192, 3072, 768),
    "vit_qkv": (25216, 768, 2304),
    "llama_gate": (8192, 2048, 5632),
}
# As Inductor decomposes them.
TANH = """x = prims.convert_element_type.default(INPUT, torch.float32); square = aten.mul.Tensor(x, x)
cube = aten.mul.Tensor(square, x); term = aten.mul.Tensor(cube, 0.044715); inner = aten.add.Tensor(x, term)
scaled = aten.mul.Tensor(inner, 0.7978845608028654); tanh = aten.tanh.default(scaled)
half = aten.mul.Tensor(x, 0.5); right = aten.add.Tensor(tanh, 1)
"""
GELU = (
    TANH.replace("INPUT", "product")
    + """gelu = aten.mul.Tensor(half, right)
y = prims.convert_element_type.default(gelu, torch.bfloat16); return (product, y)"""
)
GELU_GRADIENT = (
    TANH.replace("INPUT", "saved")
    + """first = aten.mul.Tensor(right, 0.5); tanh2 = aten.mul.Tensor(tanh, tanh)
slope = aten.sub.Tensor(1, tanh2); rise = aten.mul.Tensor(square, 0.134145); rise1 = aten.add.Tensor(rise, 1)
rise2 = aten.mul.Tensor(rise1, 0.7978845608028654); outer = aten.mul.Tensor(half, slope)
second = aten.mul.Tensor(outer, rise2); both = aten.add.Tensor(first, second)
wide = prims.convert_element_type.default(product, torch.float32); gradient = aten.mul.Tensor(wide, both)
y = prims.convert_element_type.default(gradient, torch.bfloat16); s = aten.sum.dim_IntList(y, [0])
return (y, s)"""
)


def tensor(name, rows, columns, is_turned=False):
    return f'{name}: "bf16[{rows}, {columns}]{[1, rows] if is_turned else [columns, 1]}"'


def graphs():
    """By name: the inputs, the matmul, and the epilogue."""
    for name, (tokens, inputs, outputs) in LAYERS.items():
        for use, m, k, n, turns in (
            ("forward", tokens, inputs, outputs, (False, True)),
            ("input_gradient", tokens, outputs, inputs, (False, False)),
            ("weight_gradient", outputs, tokens, inputs, (True, False)),
        ):
            yield (
                f"{name}_{use}",
                [tensor("a", m, k, turns[0]), tensor("b", k, n, turns[1])],
                "mm.default(a, b)",
                "",
            )
    a, saved, bias = tensor("a", 8192, 768), tensor("saved", 8192, 3072), 'c: "bf16[3072][1]"'
    yield "bias_gelu", [a, tensor("b", 768, 3072, True), bias], "addmm.default(c, a, b)", GELU
    yield "gelu_gradient_sum", [a, tensor("b", 768, 3072), saved], "mm.default(a, b)", GELU_GRADIENT


def write_graph(folder, inputs, matmul, epilogue):
    body = f"product = aten.{matmul}; {epilogue or 'return (product,)'}"
    lines = body.replace("= ", "= torch.ops.").replace("; ", "\n").splitlines()
    head = f"class GraphModule(torch.nn.Module):\n    def forward(self, {', '.join(inputs)}):\n"
    folder.mkdir(parents=True)
    (folder / "fx_graph_readable.py").write_text(head + "".join(f"        {line}\n" for line in lines))
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    parser.add_argument("--db", help="keep the trials here")
    arguments = parser.parse_args()
    scratch = tempfile.TemporaryDirectory()
    chosen = [each for each in graphs() if each[0] in arguments.names or not arguments.names]

    def tune(setting, with_epilogues):
        folders = [
            write_graph(
                Path(scratch.name, setting, f"{name}_{setting}"),
                inputs,
                matmul,
                epilogue if with_epilogues else "",
            )
            for name, inputs, matmul, epilogue in chosen
        ]
        command = [
            arguments.fusebench,
            "tune",
            *folders,
            "--set",
            f"{setting}=on",
            "--device",
            "cuda:0",
            "--cache",
            "warm",
        ]
        command += [
            "--budget",
            "1h",
            "--db",
            arguments.db or f"{scratch.name}/trials.db",
            "--json",
            "--quiet",
        ]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return {row["model_name"].removesuffix(f"_{setting}"): row for row in report["kernels"]}

    libraries, templates, rates = tune("tune_library", False), tune("force_template", True), []
    print("| Matmul | cuBLASLt, µs | Its best algorithm, µs | Template, µs | Its rate | Config |")
    print("|---|--:|--:|--:|--:|---|")
    for name, *_, epilogue in chosen:
        library, template = libraries[name], templates[name]
        rate = library["baseline_us"] / template["best_us"]
        rates += [] if epilogue else [rate]
        times = " | ".join(
            f"{each:.1f}" for each in (library["baseline_us"], library["best_us"], template["best_us"])
        )
        print(f"| `{name}` | {times} | {rate:.2f} | {template['best_config']} |")
    if rates:
        print(f"\nThe bare template's rate, by geometric mean: {statistics.geometric_mean(rates):.3f}")


if __name__ == "__main__":
    main()
