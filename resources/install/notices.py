"""Collects the licences of the libraries that go into the wheel, from the packages that they came in."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from pathlib import Path

# These are compiled in, so no list of shared libraries has them.
HEADERS = ["CLI/CLI.hpp", "nlohmann/json.hpp", "rapidjson/reader.h", "SQLiteCpp/Database.h"]
# Every host has them.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(
        command, check=False, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ).stdout


def libraries_of(program: Path) -> list[Path]:
    found = re.findall(r"(\S+) => (/.*) \(", output_of("ldd", program))
    return [Path(path) for name, path in found if not SYSTEM_LIBRARIES.match(name)]


def debian_notices(files: list[Path]) -> dict[str, list[Path]]:
    notices = {}
    for file in files:
        # By a pattern, since dpkg knows some files under /lib and others under /usr/lib.
        owner = output_of("dpkg-query", "--search", f"*/{file.parent.name}/{file.name}").partition(":")[0]
        notice = Path("/usr/share/doc", owner, "copyright")
        named = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text(encoding="utf-8"))
        notices[owner] = [notice, *filter(Path.exists, map(Path, named))]
    return notices


def conda_notices(files: list[Path], prefix: Path) -> dict[str, list[Path]]:
    wanted = {file.resolve() for file in files}
    notices = {}
    for record in (json.loads(each.read_bytes()) for each in prefix.glob("conda-meta/*.json")):
        if any(prefix / name in wanted for name in record["files"]) or record["name"] == "libstdcxx":
            about = Path(record["extracted_package_dir"], "info")
            notices[record["name"]] = [
                about / "about.json",
                *filter(Path.is_file, about.glob("licenses/**/*")),
            ]
    return notices


def write_notices(build: Path, programs: list[Path], folder: Path) -> None:
    cache = (build / "CMakeCache.txt").read_text(encoding="utf-8")
    conda = re.search(r"^CMAKE_PREFIX_PATH:\w+=(.+)", cache, re.MULTILINE)
    prefix = Path(conda[1] if conda else "/usr").resolve()
    libraries = {library for program in programs for library in libraries_of(program)}
    files = [*libraries, *(prefix / "include" / name for name in HEADERS)]
    for package, notices in (conda_notices(files, prefix) if conda else debian_notices(files)).items():
        (folder / package).mkdir(parents=True)
        for notice in notices:
            shutil.copy(notice, folder / package)
