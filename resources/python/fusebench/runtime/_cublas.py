"""Prepares a call of cuBLASLt for the launcher. core/plan/cublas_problem.h describes the matmul.

core/device/cuda/cublas.cpp checks these numbers against the library's header.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import Any

import torch

from ._libraries import address_of, toolkit_library

TURNS_FIRST, TURNS_SECOND, EPILOGUE = 3, 4, 7
ADD_BIAS = 4
BATCH_COUNT, BATCH_STRIDE = 5, 6
MOST_WORKSPACE, REDUCTION_SCHEMES, FIRST_ALIGNMENT = 1, 3, 5
REDUCE_IN_COMPUTE_TYPE = 2
DOUBLE = 1


class Ranked(ctypes.Structure):
    _fields_ = (
        ("algorithm", ctypes.c_int64 * 8),
        ("workspace_bytes", ctypes.c_size_t),
        ("rest", ctypes.c_int * 6),
    )


def call(name: str, *arguments: Any) -> None:
    if status := getattr(toolkit_library("cublasLt"), f"cublasLt{name}")(*arguments):
        raise RuntimeError(f"cuBLASLt failed in {name} with status {status}")


def create(kind: str, *arguments: Any) -> ctypes.c_void_p:
    """It lives as long as the process, as do the kernels."""
    made = ctypes.c_void_p()
    call(f"{kind}Create", ctypes.byref(made), *arguments)
    return made


def set_attribute(kind: str, owner: ctypes.c_void_p, attribute: int, value: Any) -> None:
    call(f"{kind}SetAttribute", owner, attribute, ctypes.byref(value), ctypes.c_size_t(ctypes.sizeof(value)))


@functools.cache
def handle_for(device: torch.device) -> ctypes.c_void_p:
    with torch.cuda.device(device):
        return create("")


class Matmul:
    def __init__(self, problem: dict[str, Any], device: torch.device) -> None:
        self.problem, self.device = problem, device
        self.layouts = [self.layout_of(matrix) for matrix in problem["matrices"]]
        self.operation = create("MatmulDesc", problem["compute_type"], problem["scale_type"])
        for attribute, matrix in zip((TURNS_FIRST, TURNS_SECOND), problem["matrices"], strict=False):
            set_attribute("MatmulDesc", self.operation, attribute, ctypes.c_int32(matrix["is_turned"]))
        if problem["adds_bias"]:
            set_attribute("MatmulDesc", self.operation, EPILOGUE, ctypes.c_uint32(ADD_BIAS))

    def layout_of(self, matrix: dict[str, Any]) -> ctypes.c_void_p:
        sizes = (ctypes.c_int64(matrix[name]) for name in ("length", "lines", "line_stride"))
        layout = create("MatrixLayout", matrix["type"], *sizes)
        if self.problem["batch"] > 1:
            set_attribute("MatrixLayout", layout, BATCH_COUNT, ctypes.c_int32(self.problem["batch"]))
            set_attribute("MatrixLayout", layout, BATCH_STRIDE, ctypes.c_int64(matrix["batch_stride"]))
        return layout

    def ranking(self, workspace_bytes: int) -> list[Ranked]:
        wishes = create("MatmulPreference")
        set_attribute("MatmulPreference", wishes, MOST_WORKSPACE, ctypes.c_uint64(workspace_bytes))
        set_attribute("MatmulPreference", wishes, REDUCTION_SCHEMES, ctypes.c_uint32(REDUCE_IN_COMPUTE_TYPE))
        for attribute, matrix in enumerate(self.problem["matrices"], FIRST_ALIGNMENT):
            set_attribute("MatmulPreference", wishes, attribute, ctypes.c_uint32(matrix["alignment_bytes"]))
        ranked, found = (Ranked * self.problem["ranked_algorithms"])(), ctypes.c_int()
        with torch.cuda.device(self.device):
            asked = (handle_for(self.device), self.operation, *self.layouts, wishes)
            call("MatmulAlgoGetHeuristic", *asked, len(ranked), ranked, ctypes.byref(found))
        call("MatmulPreferenceDestroy", wishes)
        if found.value == 0:
            raise RuntimeError("cuBLASLt has no algorithm for a matmul")
        return list(ranked[: found.value])

    def tuned(self) -> Ranked:
        return self.ranking(self.problem["workspace_bytes"])[: self.problem["algorithm"] + 1][-1]

    def table(self, workspace_bytes: int) -> list[int]:
        """The launcher's `Matmul`."""
        chosen, library = self.tuned(), toolkit_library("cublasLt")
        if chosen.workspace_bytes > workspace_bytes:  # It was tuned with another version of the library.
            chosen = self.ranking(workspace_bytes)[0]
        form = "dd" if self.problem["scale_type"] == DOUBLE else "f4xf4x"
        return [
            address_of(library.cublasLtMatmul),
            address_of(library.cublasLtMatmulDescSetAttribute) if self.problem["adds_bias"] else 0,
            *map(address_of, (handle_for(self.device), self.operation, *self.layouts)),
            *struct.unpack("qq", struct.pack(form, self.problem["alpha"], self.problem["beta"])),
            workspace_bytes,
            *chosen.algorithm,
        ]


def trim_workspace(routine: dict[str, Any], device: torch.device) -> None:
    """To what its algorithm needs, which is mostly nothing."""
    for launch in routine["launches"]:
        if "matmul" in launch:
            routine["temporary_bytes"][-1] = Matmul(launch["matmul"], device).tuned().workspace_bytes
