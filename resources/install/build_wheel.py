"""What pip calls to build a wheel: the command line, the worker, their libraries and the Python package.

With the setting `name=fusebench-gui` it is the window's instead, with its Qt. The setting `build=FOLDER`
takes a finished build, and `platform=TAG` has auditwheel hold the wheel to that tag.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import tomli
from notices import write_notices

ROOT = Path(__file__).resolve().parents[2]
WINDOW = "fusebench-gui"
QT_PLUGINS = ["platforms/libqxcb.so", "platforms/libqoffscreen.so"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def write_metadata(folder: Path, version: str, **own: str) -> None:
    project = tomli.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    metadata = {
        "Metadata-Version": "2.1",
        "Name": project["name"],
        "Version": version,
        "Summary": project["description"],
        "Requires-Python": project["requires-python"],
        "Description-Content-Type": "text/markdown",
        **own,
    }
    platform = sysconfig.get_platform().replace("-", "_")
    wheel = {
        "Wheel-Version": "1.0",
        "Generator": "fusebench",
        "Root-Is-Purelib": "false",
        "Tag": f"cp310-abi3-{platform}",
    }
    readme = (ROOT / project["readme"]).read_text(encoding="utf-8")
    for name, fields, body in (("METADATA", metadata, f"\n{readme}"), ("WHEEL", wheel, "")):
        (folder / name).write_text(
            "".join(f"{key}: {value}\n" for key, value in fields.items()) + body, encoding="utf-8"
        )


def lay_out(build: Path, tree: Path) -> None:
    program, package = build / "bin/fusebench", tree / "fusebench"
    run(program, "--write-python", tree)
    (package / "bin").unlink()
    run("cmake", "--install", build, "--prefix", package, "--component", "commands", "--strip")
    version = run(program, "--version").split()[-1]
    about = (tree / "fusebench.dist-info").rename(tree / f"fusebench-{version}.dist-info")
    write_metadata(about, version)
    write_notices(build, [program], about / "licenses")


def lay_out_window(build: Path, tree: Path) -> None:
    """It goes into the first wheel's package, where it finds the worker and the samples."""
    package = tree / "fusebench"
    run("cmake", "--install", build, "--prefix", package, "--component", "window", "--strip")
    source = Path(run("qmake6", "-query", "QT_INSTALL_PLUGINS").strip())
    plugins = [source / name for name in QT_PLUGINS]
    (package / "plugins/platforms").mkdir(parents=True)
    for plugin in plugins:
        shutil.copy(plugin, package / "plugins/platforms")
    (package / "bin/qt.conf").write_text("[Paths]\nPrefix=..\n", encoding="utf-8")

    version = run(build / "bin/fusebench", "--version").split()[-1]
    about = tree / f"fusebench_gui-{version}.dist-info"
    about.mkdir()
    fields = {
        "Name": WINDOW,
        "Summary": "Fusebench's window",
        "License": "GPL-3.0-only",
        "Requires-Dist": f"fusebench=={version}",
    }
    write_metadata(about, version, **fields)
    (about / "entry_points.txt").write_text(
        f"[gui_scripts]\n{WINDOW} = fusebench.programs:run_window\n", encoding="utf-8"
    )
    write_notices(build, [build / "bin" / WINDOW, *plugins], about / "licenses")


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    if settings.get("name", "fusebench") not in ("fusebench", WINDOW):
        raise ValueError(f"name is fusebench or {WINDOW}")
    level, arrange = ("package", lay_out_window) if settings.get("name") == WINDOW else ("wheel", lay_out)
    if "build" not in settings:
        run("resources/setup", level)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        arrange(ROOT / settings.get("build", f"build/{level}"), folder / "tree")
        run(sys.executable, "-m", "wheel", "pack", folder / "tree", "--dest-dir", folder)
        # It copies the libraries in, and tags the wheel with the oldest system that can run it.
        run(
            sys.executable,
            "-m",
            "auditwheel",
            "repair",
            "--plat",
            settings.get("platform", "auto"),
            *folder.glob("*.whl"),
            "--wheel-dir",
            folder / "repaired",
        )
        (wheel,) = (folder / "repaired").iterdir()
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    name = "fusebench-" + run("sed", "-nE", r"s/^project.* VERSION (\S+).*/\1/p", "CMakeLists.txt").strip()
    with tempfile.TemporaryDirectory() as scratch:
        write_metadata(Path(scratch), name.partition("-")[2])
        about = (Path(scratch) / "METADATA").rename(Path(scratch) / "PKG-INFO")
        archive = Path(sdist_directory).resolve() / f"{name}.tar.gz"
        run("git", "archive", f"--prefix={name}/", f"--add-file={about}", "--output", archive, "HEAD")
    return archive.name
