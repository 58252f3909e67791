"""Times `fusebench summary` on a stored model, and on one with ten times its graphs or its launches.

Prints a Markdown table. The model's folder has a trace and a profile that marks its steps.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from importing import ROOT, write_repeated


def lengthened(profile, times):
    """One step, which is the first one so many times in a row."""
    events = [each for each in profile["traceEvents"] if each.get("ph") == "X" and "args" in each]
    marks = [each for each in events if each["name"].startswith("ProfilerStep#")]
    first, second = sorted(each["ts"] for each in marks if each["cat"] == "user_annotation")[:2]
    step = [each for each in events if first <= each["ts"] < second and each not in marks]
    repeated = [{**marks[0], "cat": "user_annotation", "ts": first, "dur": times * (second - first)}]
    for turn in range(times):
        for each in step:
            links = {
                key: each["args"][key] + turn * 10**7
                for key in ("correlation", "External id")
                if key in each["args"]
            }
            repeated.append(
                {**each, "ts": each["ts"] + turn * (second - first), "args": each["args"] | links}
            )
    return {**profile, "traceEvents": repeated}


def seconds_of(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    arguments = parser.parse_args()
    trace = next((arguments.model / "trace").glob("*.log"))
    profile = json.loads(next(arguments.model.glob("profile*.json")).read_bytes())
    print("| Graphs | Launches | Summary, s |\n|--:|--:|--:|")
    for graphs, launches in ((1, 1), (1, 10), (10, 10)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            folder.mkdir()
            write_repeated(trace, folder / "trace.log", (graphs - 0.5) * trace.stat().st_size, True)
            (folder / "profile.json").write_text(json.dumps(lengthened(profile, launches)))
            program = [arguments.fusebench, "--db", Path(scratch, "bench.db"), "--quiet"]
            seconds_of([*program, "import", folder])
            seconds = statistics.median(seconds_of([*program, "summary"]) for _ in range(5))
            print(f"| ×{graphs} | ×{launches} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
