"""A cubin's instructions with their lines of source, by the disassembler that comes with Triton."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FUNCTION = re.compile(r"\s*\.section\s+\.text\.([^,]+),")
# For an inlined function there is one of these for each call on the way, and the kernel's own comes last.
PLACE = re.compile(r"\s*//## File .* line (\d+)$")
PTX_PLACE = re.compile(r'\s*//## File ".nv_debug_ptx_txt", line (\d+)$')
INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;")


def lines_in_comments(ptx: str) -> dict[int, int]:
    """The kernel's line for each of PTX. Triton 3.6 names an inlined function's caller only in comments."""
    own = re.search(r'\.file\s+1\s+"([^"]+)"', ptx)
    if own is None or "@[" not in ptx:
        return {}
    place = re.compile(rf"\.loc\b.*//.* {re.escape(Path(own[1]).name)}:(\d+):")
    lines, line = {}, 0
    for number, text in enumerate(ptx.split("\n"), 1):
        if found := place.search(text):
            line = int(found[1])
        lines[number] = line
    return lines


def list_instructions(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Each is its offset, its line or 0, and its text."""
    from triton import knobs

    with tempfile.NamedTemporaryFile(dir=folder, suffix=".cubin") as file:
        file.write(bytes.fromhex(request["cubin"]))
        file.flush()
        options = ["--print-code", "--print-line-info-inline", "--print-line-info-ptx"]
        command = [knobs.nvidia.nvdisasm.path, *options, file.name]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    commented = lines_in_comments(request["ptx"])
    instructions, function, line = [], "", 0
    for text in listing.splitlines():
        if found := FUNCTION.match(text):
            function, line = found[1], 0
        elif found := PTX_PLACE.match(text):
            line = commented.get(int(found[1]), line)
        elif (found := PLACE.match(text)) and not commented:
            line = int(found[1])
        elif function == request["function"] and (found := INSTRUCTION.match(text)):
            instructions.append([int(found[1], 16), line, " ".join(found[2].split())])
    return {"instructions": instructions}
