"""Sets the counters of `explain --device` beside Nsight Compute's. Prints Markdown.

It does so for a Triton kernel and a library matmul as PyTorch itself runs them, and for a native kernel.
"""

import argparse
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODEL = """
import torch
x, weight = (torch.randn(rows, 2048, device="cuda", dtype=torch.bfloat16) for rows in (65536, 4096))
step = torch.compile(lambda x, weight: (x @ weight.t()).softmax(-1))
for _ in range(8):
    step(x, weight)
torch.cuda.synchronize()
"""


def nsight(metrics, kernels, command):
    """Of the last launch whose name matches."""
    options = ["--csv", "--print-units", "base", "--clock-control", "none", "--target-processes", "all"]
    options += ["--metrics", ",".join(metrics), "--kernel-name", f"regex:{kernels}", "--launch-count", "2"]
    printed = subprocess.check_output(
        ["ncu", *options, *command], text=True, env=os.environ | {"FUSEBENCH_TIMER": "events"}
    )
    rows = csv.DictReader(io.StringIO(printed[printed.index('"ID"') :]))
    return {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    program, scratch = parser.parse_args().fusebench, tempfile.TemporaryDirectory()
    os.chdir(scratch.name)
    os.environ["FUSEBENCH_DB"] = f"{scratch.name}/counters.db"
    Path("model.py").write_text(MODEL)
    model = [sys.executable, "model.py"]
    subprocess.run([program, "capture", "--quiet", "--", *model], check=True, stdout=subprocess.DEVNULL)
    print("| Kernel | Counter | Ours | Nsight Compute's | Difference |\n|---|---|--:|--:|--:|")
    for origin, pattern, launched, command in (
        ("inductor", "triton_*", "triton_", model),
        ("inductor", "aten.mm", "nvjet|gemm", model),
        ("native", "fused_*", "fused_", [program, "run", "--quiet", "--device", "cuda:0"]),
    ):
        explaining = [
            program,
            "explain",
            pattern,
            "--origin",
            origin,
            "--device",
            "cuda:0",
            "--python",
            sys.executable,
        ]
        subprocess.run(explaining, check=True, stdout=sys.stderr)
        exporting = [program, "export", "counters", "--origin", origin, "--json"]
        rows = [row for row in json.loads(subprocess.check_output(exporting)) if row["nsight_metric"]]
        rows = [row for row in rows if row["kernel_name"] == rows[-1]["kernel_name"]]
        theirs = nsight([row["nsight_metric"] for row in rows], launched, command)
        for row in rows:
            own, other = row["value"], theirs[row["nsight_metric"]]
            difference = abs(own - other) / max(own, other, 1e-9)
            name = f"`{row['kernel_name']:.30}` | {row['metric']}"
            print(f"| {name} | {own:.4g} | {other:.4g} | {difference:.1%} |", flush=True)


if __name__ == "__main__":
    main()
