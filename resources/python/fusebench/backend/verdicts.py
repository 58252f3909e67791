"""Which side of a region is kept, from what its contest measured. Plain numbers in."""

from __future__ import annotations

import collections
import math
import statistics
from typing import Any, NamedTuple

from fusebench.module_paths import module_of

# A smaller difference does not repeat from one process to the next.
SMALLEST_GAIN = 0.01
# The native side may hold this much more memory, as a share of what the region reads and writes, or 1 MiB.
MEMORY_SHARE = 0.05
# Beyond that, it may hold this share of its graph's inputs. They are alive at once, so the peak is no lower.
ROOM_SHARE = 0.005
# In steps, since regions share a verdict only where their graphs have the same room.
ROOM_STEPS = (0, 2 << 20, 4 << 20, 8 << 20)


class Verdict(NamedTuple):
    kept: str = "inductor"
    reason: str = "It has not been measured yet."
    isFinal: bool = False  # The names are those of core/store/regions.h.
    inductorUs: float | None = None
    nativeUs: float | None = None

    def record(self, key: str, nodes: list[Any], repeats: int, device_model: str) -> dict[str, Any]:
        names = " ".join(node.name for node in nodes)
        modules = collections.Counter(filter(None, map(module_of, nodes)))
        return self._asdict() | {
            "region": key,
            "nodes": names,
            "module": max(modules, key=modules.__getitem__, default=""),
            "repeats": repeats,
            "deviceModel": device_model,
        }


def stored_verdicts(records: list[dict[str, Any] | None]) -> dict[str, Verdict]:
    """By key, those that are final or have times."""
    known = [each for each in records if each and (each["isFinal"] or each["nativeUs"] is not None)]
    return {each["region"]: Verdict(*(each[name] for name in Verdict._fields)) for each in known}


def ratio_interval(inductor: list[float], native: list[float]) -> tuple[float, float]:
    """The 95% interval of the median of native over Inductor, pair by pair."""
    ratios = sorted(own / theirs for theirs, own in zip(inductor, native, strict=True))
    outside = max(math.floor((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2) - 1, 0)
    return ratios[outside], ratios[-1 - outside]


def room_beside(input_bytes: int) -> int:
    """For a region's temporaries. They end with it, so those of several regions do not add up."""
    return max(each for each in ROOM_STEPS if each <= ROOM_SHARE * input_bytes)


def judge(result: dict[str, Any], size_bytes: int, is_final: bool, room_bytes: int = 0) -> Verdict:
    """`result` is the referee's. Each of its figures is a pair: Inductor's, and ours.

    `room_bytes` of our side's memory do not count, since the whole graph has room for them.
    """
    if "error" in result:
        return Verdict(reason=f"Its contest failed: {result['error']}", isFinal=not result["isPassing"])
    if result["difference"]:
        return Verdict(
            reason=f"The native side differs from Inductor's: {result['difference']}.", isFinal=True
        )
    device_us, host_us = (
        [statistics.median(side) for side in result[name]] for name in ("deviceUs", "hostUs")
    )

    def verdict(kept: str, reason: str) -> Verdict:
        return Verdict(kept, reason, is_final, *device_us)

    lowest, highest = ratio_interval(*result["deviceUs"])
    lowest_on_host, highest_on_host = ratio_interval(*result["hostUs"])
    more_bytes = result["peakBytes"][1] - room_bytes - result["peakBytes"][0]
    host = f"{host_us[1]:.0f} µs of the host's time against {host_us[0]:.0f}"
    if lowest > 1 and device_us[1] < (1 + SMALLEST_GAIN) * device_us[0]:
        return verdict("inductor", "Inductor's side is slightly faster.")
    if lowest > 1:
        return verdict("inductor", f"Inductor's side is {device_us[1] / device_us[0]:.2f} times as fast.")
    if more_bytes > max(MEMORY_SHARE * size_bytes, 1 << 20):
        return verdict("inductor", f"The native side needs {more_bytes / (1 << 20):.0f} MiB more.")
    if lowest_on_host > 1 + SMALLEST_GAIN and host_us[1] - host_us[0] > device_us[0] - device_us[1]:
        return verdict("inductor", f"Launching the native side takes {host}.")
    if highest < 1 - SMALLEST_GAIN:
        return verdict("native", f"The native side is {device_us[0] / device_us[1]:.2f} times as fast.")
    if highest <= 1 + SMALLEST_GAIN and highest_on_host < 1 - SMALLEST_GAIN:
        return verdict("native", f"They tie on the device, and launching the native side takes {host}.")
    return verdict("inductor", "It is too close to call.")
