"""Sets native plans of matmuls with epilogues beside Inductor's max-autotune, back to back on one GPU.

Prints Markdown tables: the whole graphs, and each choice between the template and cuBLASLt. Both sides run
with a warm L2 and are timed by CUPTI kernel records.
"""

import argparse
import functools
import json
import subprocess
from pathlib import Path

import peer
from workloads import MATMULS

ROOT = Path(__file__).resolve().parents[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads (default: all)")
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    parser.add_argument("--db", default=f"{peer.SCRATCH.name}/trials.db", help="keep the trials here")
    arguments = parser.parse_args()

    def fusebench(*words):
        command = [arguments.fusebench, *words, "--db", arguments.db, "--json", "--quiet"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    print(f"{peer.describe_gpu()}\n")
    print("| Workload | max-autotune, µs | Native, µs | Ratio |\n|---|--:|--:|--:|")
    for name in arguments.names or MATMULS:
        dumps = Path(peer.SCRATCH.name, name)
        with peer.torch.device("cuda"):
            workload = MATMULS[name]()
        compiled = peer.compile_with_dumps(workload, dumps, max_autotune=True, benchmark_epilogue_fusion=True)
        theirs = sum(peer.time_by_turns([functools.partial(workload.step, compiled)])[0].values())
        report = fusebench("tune", dumps, "--origin", "native", "--device", "cuda:0", "--cache", "warm")
        ours = report["executions"][0]["time_us"]
        print(f"| `{name}` | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} |", flush=True)

    print("\n| Workload | Pair | cuBLASLt, µs | Epilogue, µs | Template with it, µs | Verdict |")
    print("|---|---|--:|--:|--:|---|")
    for row in fusebench("export", "decisions", "--origin", "native"):
        if row["kind"] == "template" and row["class"] == "measured":
            times = " | ".join(f"{row[f'{part}_us'] or 0:.1f}" for part in ("first", "second", "fused"))
            print(f"| `{row['model_name']}` | {row['first']}, {row['second']} | {times} | {row['verdict']} |")


if __name__ == "__main__":
    main()
