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

    def why_misplaced(self, tensor: torch.Tensor, device: torch.device, is_launched: bool) -> str:
        """Our own kernels ask more of a tensor than PyTorch's ops do."""
        if not self.has_strides(tensor.stride()):
            return f"has strides {list(tensor.stride())}, but was compiled with {list(self.strides)}"
        if not is_launched or tensor.numel() == 0:
            return ""
        if tensor.device != device:
            return f"is on {tensor.device}, but the kernels run on {device}"
        planned = self.offset * self.dtype.itemsize % ALIGNMENT_BYTES
        if tensor.data_ptr() % ALIGNMENT_BYTES != planned:
            return (
                f"has the wrong alignment: it starts {tensor.data_ptr() % ALIGNMENT_BYTES} bytes past a "
                f"multiple of {ALIGNMENT_BYTES}, but was compiled for {planned}"
            )
        return "is negated or conjugated lazily" if tensor.is_neg() or tensor.is_conj() else ""

    def first(self) -> View:
        """Index 0 of its first dimension."""
        return self._replace(sizes=self.sizes[1:], strides=self.strides[1:])

    def blank(self, device: torch.device) -> torch.Tensor:
        return self.within(Memory.allocate(self.offset * self.dtype.itemsize + self.extent_bytes(), device))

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
