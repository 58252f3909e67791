"""Tensors as a plan sees them: views of numbered buffers."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

ALIGNMENT_BYTES = 16


class Memory(NamedTuple):
    """A buffer while a graph runs. That of an input may begin before its storage does."""

    storage: torch.UntypedStorage
    start_bytes: int = 0

    @staticmethod
    def allocate(size_bytes: int, device: torch.device) -> Memory:
        return Memory(torch.empty(size_bytes, dtype=torch.uint8, device=device).untyped_storage())

    def address(self) -> int:
        return int(self.storage.data_ptr()) + self.start_bytes


class View(NamedTuple):
    buffer: int
    dtype: torch.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @staticmethod
    def read(entry: dict[str, Any]) -> View:
        dtype = getattr(torch, entry["dtype"])
        return View(entry["buffer"], dtype, tuple(entry["sizes"]), tuple(entry["strides"]), entry["offset"])

    def __str__(self) -> str:
        return f"{self.dtype} of sizes {list(self.sizes)} and strides {list(self.strides)}"

    def size_bytes(self) -> int:
        return int(torch.Size(self.sizes).numel() * self.dtype.itemsize)

    def extent_bytes(self) -> int:
        """From its first element through its last."""
        last = sum((size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True))
        return 0 if 0 in self.sizes else int((last + 1) * self.dtype.itemsize)

    def fills(self, size_bytes: int) -> bool:
        is_distinct = all(
            stride != 0 or size == 1 for size, stride in zip(self.sizes, self.strides, strict=True)
        )
        return self.offset == 0 and self.size_bytes() == self.extent_bytes() == size_bytes and is_distinct

    def has_strides(self, strides: tuple[int, ...]) -> bool:
        """The stride of a dimension with one element means nothing."""
        if strides == self.strides or 0 in self.sizes:
            return True
        return all(size == 1 or a == b for size, a, b in zip(self.sizes, strides, self.strides, strict=True))

    def within(self, memory: Memory) -> torch.Tensor:
        offset = max(memory.start_bytes // self.dtype.itemsize + self.offset, 0)
        tensor = torch.empty(0, dtype=self.dtype, device=memory.storage.device)
        return tensor.set_(memory.storage, offset, self.sizes, self.strides)

    def memory_of(self, tensor: torch.Tensor) -> Memory:
        return Memory(tensor.untyped_storage(), (tensor.storage_offset() - self.offset) * self.dtype.itemsize)

    def copy_of(self, tensor: torch.Tensor, device: torch.device) -> Memory:
        """New memory, in which this view shows the tensor's elements."""
        memory = Memory.allocate(self.offset * self.dtype.itemsize + self.extent_bytes(), device)
        once = tuple(slice(None) if stride != 0 else slice(1) for stride in self.strides)
        self.within(memory)[once].copy_(tensor[once])
        return memory
