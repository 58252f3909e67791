// How a tensor's elements lie in a block of memory.
#pragma once

#include "core/graph/scalar.h"
#include "core/support/numbers.h"

#include <functional>
#include <string>
#include <vector>

namespace fusebench {

using Sizes = std::vector<int64_t>;

/// Strides and the offset count elements.
struct View {
    DType dtype = DType::F32;
    Sizes sizes;
    Sizes strides;
    int64_t offset = 0;

    static View contiguous(DType dtype, const Sizes& sizes);
    /// A view without gaps whose dimensions lie in the same order as those of `strides`.
    static View denseLike(DType dtype, const Sizes& sizes, const Sizes& strides);

    int64_t elements() const { return product(sizes); }
    /// The size of the smallest block that holds the view.
    int64_t extentBytes() const;
    /// Whether two positions may share an element, as after `expand`.
    bool mayOverlapItself() const;

    bool operator==(const View&) const = default;
};

/// "bf16[16384, 4096]"
std::string describeTensor(DType dtype, const Sizes& sizes);

/// Visits every position of a tensor in row-major order.
void forEachPosition(const Sizes& sizes, const std::function<void(const Sizes&)>& visit);

/// A contiguous tensor on the host.
struct HostTensor {
    DType dtype = DType::F32;
    Sizes sizes;
    std::string bytes;

    static HostTensor zeros(DType dtype, const Sizes& sizes);
    int64_t elements() const { return product(sizes); }
    Scalar at(int64_t element) const;
    /// Converts the value to the tensor's dtype.
    void set(int64_t element, Scalar value);
};

/// Copies a view out of a block of memory, and back into it.
HostTensor readView(const View& view, const std::string& memory);
void writeView(const View& view, const HostTensor& tensor, std::string& memory);

} // namespace fusebench
