"""Sets `tune --origin inductor` beside Inductor's own coordinate descent, back to back on one GPU.

Prints Markdown tables. WORKLOADS is a folder with cases.py and baseline.py, which times torch.compile,
and DUMPS has a folder of dumps for each workload. It takes about 10 minutes. Each stage prints its result
on standard error and keeps it in --folder, and is skipped if that is there.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMED = ["gpt2_train", "resnet18_infer", "llama_layer_train"]
MODELS = [*TIMED, "kv_cache_update"]
LOOP = "import torch._inductor.config, cases; step = cases.build({!r})[0]\nfor _ in range({}): step()"
# baseline.py profiles a copy, and then its workload. For that, each process waits for all, and takes the GPU.
TURNS = """
import fcntl, os, time, torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
meeting, processes, profiles = {!r}, {}, []
gpu = os.open(os.path.join(meeting, "gpu"), os.O_WRONLY | os.O_CREAT)
profile, autotune = torch.profiler.profile, CachingAutotuner.benchmark_all_configs
def autotune_in_turn(*arguments, **keywords):
    fcntl.lockf(gpu, fcntl.LOCK_EX)
    times = autotune(*arguments, **keywords)
    fcntl.lockf(gpu, fcntl.LOCK_UN)
    return times
def profile_in_turn(**keywords):
    profiles.append(profile(**keywords))
    if len(profiles) == 2:
        os.mkdir(os.path.join(meeting, str(os.getpid())))
        deadline = time.time() + 300
        while len(os.listdir(meeting)) <= processes:
            assert time.time() < deadline, "another process did not arrive"
            time.sleep(0.1)
        fcntl.lockf(gpu, fcntl.LOCK_EX)
        time.sleep(2)  # The driver is still clearing up after the process before.
    return profiles[-1]
torch.profiler.profile, CachingAutotuner.benchmark_all_configs = profile_in_turn, autotune_in_turn
"""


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

    def start_baseline(self, mode, names, prelude=""):
        """baseline.py gives itself empty caches."""
        code = f"{prelude}import runpy; runpy.run_path({str(self.workloads / 'baseline.py')!r})"
        return self.start([sys.executable, "-c", code, mode, *names])

    def baselines(self, *preludes):
        """Without descent, once after each prelude. They compile side by side, and are timed in turn."""
        with tempfile.TemporaryDirectory() as meeting:
            turns = TURNS.format(meeting, len(preludes) * len(MODELS))
            sides = [
                [self.start_baseline("default", [name], each + turns) for name in MODELS] for each in preludes
            ]
            return [rows_of("".join(map(finish, side))) for side in sides]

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

    def verify_cold(self, prelude):
        """Meanwhile it fills a cache of Inductor's for each workload, as its user would have."""
        filling = [self.start(loop(name, 1), f"cache-{name}") for name in MODELS]
        reports = self.verify("fresh", prelude, False)
        for process in filling:
            finish(process)
        return reports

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


def rows_of(output):
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return {row.get("case", "gpu"): row for row in rows}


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

    bench.stage("import", lambda: finish(bench.fusebench("import", *(bench.dumps / name for name in MODELS))))
    together = bench.stage("tune", lambda: bench.tune(TIMED))
    bench.stage("tune-rest", lambda: bench.tune(MODELS[len(TIMED) :]))
    descent = bench.stage("coordesc", lambda: rows_of(finish(bench.start_baseline("coordesc", MODELS))))
    bench.stage("apply", lambda: finish(bench.fusebench("apply", "-o", "module", "--python", sys.executable)))
    ours, untuned = bench.stage("applied", lambda: bench.baselines(imports, ""))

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

    cold = bench.stage("verify-cold", lambda: bench.verify_cold(imports))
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
