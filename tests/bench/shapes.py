"""shapes.py FUSEBENCH [NODES]: times `compile --plan-only` on graphs of many shapes. Prints Markdown."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# For each shape: the statements of one round, in which {last} is the round before's `c`; and what it returns.
LAYER = "a = mm.default({last}, w); b = relu.default(a); m = mean.dim(b, [1], True); d = sub.Tensor(b, m)"
STEP = "s = select.int(w, 0, {row}); a = mul.Tensor({last}, 0.9); b = add.Tensor(a, s); c = tanh.default(b)"
SHAPES = {
    "Layers": (LAYER + "; c = add.Tensor(d, {last})", "last"),
    "Sums of one tensor's rows": ("a = mul.Tensor(x, {round}); c = sum.dim_IntList(a, [1])", "all"),
    "Sums of its rows and columns": ("a = mul.Tensor(x, {round}); c = sum.dim_IntList(a, [{odd}])", "all"),
    "A recurrence": (STEP, "last"),
    "A recurrence that returns every state": (STEP, "all"),
    "A recurrence whose states are concatenated": (STEP, "joined"),
    "A chain of row maxima": (
        "a = amax.default({last}, [1], True); b = sub.Tensor({last}, a); c = exp.default(b)",
        "last",
    ),
    "Many products of one tensor": ("c = mul.Tensor(x, {round})", "all"),
    "Writes into one tensor": (
        "s = select.int({last}, 0, {row}); a = tanh.default(s); "
        "c = select_scatter.default({last}, a, 0, {next_row})",
        "last",
    ),
    "A sum of matmuls": ("a = mm.default(x, w); c = add.Tensor({last}, a)", "last"),
}


def graph_text(statements, returns, nodes):
    lines, results = [], []
    parts = [statement.split(" = ") for statement in statements.split("; ")]
    for i in range(nodes // len(parts)):
        last = results[-1] if results else "x"
        for name, call in parts:
            text = call.format(last=last, round=i + 2, odd=i % 2, row=i % 256, next_row=(i + 1) % 256)
            for earlier, _ in parts:
                text = text.replace(f"({earlier},", f"({earlier}{i},").replace(
                    f"({earlier})", f"({earlier}{i})"
                )
                text = text.replace(f" {earlier},", f" {earlier}{i},").replace(
                    f" {earlier})", f" {earlier}{i})"
                )
            lines.append(f"{name}{i} = torch.ops.aten.{text}")
        results.append(f"c{i}")
    if returns == "joined":
        lines.append(f"joined = torch.ops.aten.cat.default([{', '.join(results)}])")
    lines.append(
        f"return ({', '.join({'last': results[-1:], 'all': results, 'joined': ['joined']}[returns])},)"
    )
    head = 'class G(torch.nn.Module):\n    def forward(self, x: "f32[256, 512]", w: "f32[512, 512]"):\n'
    return head + "".join(f"        {line}\n" for line in lines)


def seconds_for(text):
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder) / "fx_graph_readable.py"
        graph.write_text(text)
        start = time.perf_counter()
        command = [sys.argv[1], "--db", Path(folder) / "db", "compile", graph, "--plan-only"]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


size = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
texts = {title: graph_text(*shape, size) for title, shape in SHAPES.items()}
times = {title: statistics.median(seconds_for(text) for _ in range(3)) for title, text in texts.items()}
print(f"| Shape, {size} nodes | Median of 3 | Against layers |\n|---|---|---|")
for title, seconds in times.items():
    print(f"| {title} | {seconds:.2f} s | {seconds / times['Layers']:.1f} |")
