"""Times `fusebench import` on one core: a model's whole folder, and its trace repeated to 100 MB and 1 GB.

Prints a Markdown table. Each repeat has other compile ids. In the "distinct" traces it also has
other code, so that every graph in them is parsed, planned and stored.
"""

import argparse
import hashlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORD = re.compile(r"^([^\t\n].*\n)((?:\t.*\n)*)", re.MULTILINE)


def write_repeated(trace, target, size, distinct):
    records = RECORD.findall(trace.read_text())
    with target.open("w") as out:
        repeat = 0
        while out.tell() < size:
            for header, payload in records:
                header = header.replace('"frame_id": 0', f'"frame_id": {repeat}')
                if distinct and "# AOT ID: ['0_" in payload:
                    payload = payload.replace("# AOT ID: ['0_", f"# AOT ID: ['{repeat}_")
                    digest = hashlib.md5(payload.replace("\n\t", "\n")[1:-1].encode()).hexdigest()
                    header = re.sub(r'"has_payload": "\w+"', f'"has_payload": "{digest}"', header)
                out.write(header + payload)
            repeat += 1


def measure(program, path, database):
    started = time.perf_counter()
    process = subprocess.Popen([program, "import", path, "--db", database, "-q"], stdout=subprocess.PIPE)
    summary = process.stdout.read().decode().splitlines()[-1]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"importing {path} failed"
    seconds = time.perf_counter() - started
    database.unlink()
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, summary.split()[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with torch_compile_debug and trace")
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    trace = next((arguments.model / "trace").glob("*.log"))
    print("| Input | MB | Graphs | Wall, s | CPU, s | MB/s | Memory, MB |\n|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:

        def report(name, path):
            files = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
            megabytes = sum(each.stat().st_size for each in files) / 1e6
            seconds, cpu, memory, graphs = measure(arguments.fusebench, path, Path(scratch) / "bench.db")
            figures = f"{seconds:.2f} | {cpu:.2f} | {megabytes / seconds:.0f} | {memory:.0f}"
            print(f"| {name} | {megabytes:.0f} | {graphs} | {figures} |", flush=True)

        report(f"`{arguments.model.name}`, whole folder", arguments.model)
        for distinct in (False, True):
            for size in (1e8, 1e9):
                write_repeated(trace, Path(scratch) / "long.log", size, distinct)
                report(
                    f"Its trace, {'distinct' if distinct else 'equal'} repeats", Path(scratch) / "long.log"
                )


if __name__ == "__main__":
    main()
