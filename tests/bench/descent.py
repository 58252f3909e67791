"""Sets `tune --origin inductor` beside Inductor's own coordinate descent, back to back on one GPU.

Prints Markdown tables. WORKLOADS is a folder with cases.py and baseline.py, which times torch.compile,
and DUMPS has a folder of dumps for each workload. It takes 12 to 25 minutes. Each stage prints its result
on standard error and keeps it in --folder, and is skipped if that is there.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMED = ["gpt2_train", "resnet18_infer", "llama_layer_train"]
MODELS = [*TIMED, "kv_cache_update"]
LOOP = "import torch._inductor.config, cases; step = cases.build({!r})[0]\nfor _ in range({}): step()"


class Bench:
    def __init__(self, arguments):
        self.program = Path(arguments.fusebench).resolve()
        self.workloads = Path(arguments.workloads).resolve()
        self.dumps = Path(arguments.dumps).resolve()
        self.folder = Path(arguments.folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def stage(self, name, work):
        file = self.folder / f"{name}.json"
        if not file.exists():
            file.write_text(json.dumps(work()))
            print(f"{time.strftime('%X')} {name}: {file.read_text():.300}", file=sys.stderr, flush=True)
        return json.loads(file.read_text())

    def start(self, command, cache="unused", **variables):
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(self.folder / cache)
        variables["PYTHONPATH"] = os.pathsep.join([str(self.workloads), str(self.folder / "module")])
        return subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, cwd=self.folder)

    def fusebench(self, command, *arguments, **keywords):
        flags = ["--db", self.folder / "bench.db", "--json", "--quiet"]
        return self.start([self.program, command, *flags, *arguments], **keywords)

    def baseline(self, mode, prelude=""):
        """baseline.py gives itself empty caches."""
        code = f"{prelude}import runpy; runpy.run_path({str(self.workloads / 'baseline.py')!r})"
        lines = finish(self.start([sys.executable, "-c", code, mode, *MODELS])).splitlines()
        rows = [json.loads(line) for line in lines if line.startswith("{")]
        return {row.get("case", "gpu"): row for row in rows}

    def prepare(self):
        """Imports the dumps, and fills a cache of Inductor's for each workload, as its user would have."""
        running = [self.start(loop(name, 1), f"cache-{name}") for name in MODELS]
        for process in [self.fusebench("import", *(self.dumps / name for name in MODELS)), *running]:
            finish(process)

    def tune(self, names, *flags):
        started = time.perf_counter()
        models = [word for name in names for word in ("--model", name)]
        options = ["--origin", "inductor", "--cache", "warm", "--python", sys.executable, *models, *flags]
        report = json.loads(finish(self.fusebench("tune", *options)))
        return {"seconds": time.perf_counter() - started, "trials": report["new_trials"]}

    def verify(self, cache, prelude, is_timed, **variables):
        """Side by side, unless the times count."""
        reports, running = {}, {}
        for name in MODELS:
            flags = ["--model", name, "--steps", "100" if is_timed else "2", "--", *loop(name, 999, prelude)]
            running[name] = self.fusebench("verify", *flags, cache=f"{cache}-{name}", **variables)
            if is_timed:
                reports[name] = json.loads(running.pop(name).communicate()[0])
        return reports | {name: json.loads(process.communicate()[0]) for name, process in running.items()}

    def verify_best_config(self):
        steps = []
        for name in MODELS:
            flags = ["--best-config", "--model", name, "--python", sys.executable]
            steps += json.loads(finish(self.fusebench("apply", *flags, cache=f"cache-{name}")))["next_steps"]
        # It does as `apply` says. The first run fills the cache of graphs, and the second starts from that.
        variables = dict(re.findall(r"(TORCHINDUCTOR_\w+)=(\d)", " ".join(steps)))
        settings = "; ".join(
            ["import torch._inductor.config", *set(re.findall(r"Set (.*?),", " ".join(steps))), ""]
        )
        return [self.verify("cache", settings, False, **variables) for _ in range(2)]


def loop(name, steps, prelude=""):
    return [sys.executable, "-c", prelude + LOOP.format(name, steps)]


def finish(process):
    output = process.communicate()[0].decode()
    assert process.returncode == 0, f"{process.args} failed"
    return output


def took(report):
    rows = report["verifications"]
    text = f"{sum(row['status'] == 'took' and row['benchmarks'] == 0 for row in rows)} of {len(rows)}"
    return text + "".join(f"; {failure}" for failure in report["failures"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads")
    parser.add_argument("dumps")
    parser.add_argument("--folder", required=True)
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    bench = Bench(parser.parse_args())
    imports = "import fusebench_winners; "

    bench.stage("prepare", bench.prepare)
    together = bench.stage("tune", lambda: bench.tune(TIMED))
    bench.stage("tune-rest", lambda: bench.tune(MODELS[len(TIMED) :]))
    descent = bench.stage("coordesc", lambda: bench.baseline("coordesc"))
    bench.stage("apply", lambda: finish(bench.fusebench("apply", "-o", "module", "--python", sys.executable)))
    ours = bench.stage("applied", lambda: bench.baseline("default", imports))
    untuned = bench.stage("default", lambda: bench.baseline("default"))

    print(f"{descent['gpu']['gpu']}\n")
    print("| Workload | Descent, s | Trials | Triton kernels untuned, µs | After descent | After `apply` |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in MODELS:
        cost = f"{descent[name]['spent']['coordesc']:.1f} | {descent[name]['count']['bench']}"
        times = " | ".join(f"{side[name]['triton_us']:.1f}" for side in (untuned, descent, ours))
        print(f"| `{name}` | {cost} | {times} |")
    theirs, mine = sum(descent[name]["spent"]["coordesc"] for name in TIMED), together["seconds"]
    print(f"\nThe first three: {mine:.1f} s for {together['trials']} trials, against {theirs:.1f} s", end=" ")
    print(f"({theirs / mine:.1f} times).\n", flush=True)

    cold = bench.stage("verify-cold", lambda: bench.verify("fresh", imports, False))
    warm = bench.stage("verify-warm", lambda: bench.verify("fresh", imports, True))
    files = bench.stage("verify-best-config", bench.verify_best_config)
    print("| Workload | Module, cold | Module, warm | `.best_config` | Again, warm | GPU work of a step |")
    print("|---|---|---|---|---|---|")
    for name in MODELS:
        work = next(row for row in warm[name]["totals"] if row["total"] == "gpu_work")
        shares = [100 * work[f"change{end}_us"] / work["before_us"] for end in ("", "_low", "_high")]
        change = "{:+.1f}% ({:+.1f}% to {:+.1f}%)".format(*shares)
        print(f"| `{name}` | {' | '.join(took(each[name]) for each in (cold, warm, *files))} | {change} |")


if __name__ == "__main__":
    main()
