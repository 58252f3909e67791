#include "core/graph/view.h"

#include "core/support/text.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace fusebench {
namespace {

/// Dimensions from the smallest stride to the largest.
std::vector<int> innermostFirst(const Sizes& strides) {
    std::vector<int> order(strides.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return strides[a] < strides[b]; });
    return order;
}

/// Calls `copy(byte in memory, byte in the contiguous tensor, length)` until the view is covered.
void forEachPiece(const View& view, size_t memoryBytes,
                  const std::function<void(int64_t, int64_t, int64_t)>& copy) {
    require(view.extentBytes() <= static_cast<int64_t>(memoryBytes), "a view lies outside its memory");
    if (view.elements() == 0) {
        return;
    }
    const int64_t size = elementBytes(view.dtype);
    Sizes outer = view.sizes;
    int64_t run = 1;
    while (!outer.empty() && (outer.back() == 1 || view.strides[outer.size() - 1] == run)) {
        run *= outer.back();
        outer.pop_back();
    }
    int64_t done = 0;
    forEachPosition(outer, [&](const Sizes& position) {
        const int64_t element =
            std::inner_product(position.begin(), position.end(), view.strides.begin(), view.offset);
        copy(element * size, done, run * size);
        done += run * size;
    });
}

} // namespace

View View::contiguous(DType dtype, const Sizes& sizes) {
    return denseLike(dtype, sizes, Sizes(sizes.size(), 0));
}

View View::denseLike(DType dtype, const Sizes& sizes, const Sizes& strides) {
    View view{dtype, sizes, Sizes(sizes.size()), 0};
    int64_t stride = 1;
    for (const int dimension : innermostFirst(strides)) {
        view.strides[dimension] = stride;
        stride = checkedMultiply(stride, std::max<int64_t>(sizes[dimension], 1));
    }
    return view;
}

int64_t View::extentBytes() const {
    if (elements() == 0) {
        return 0;
    }
    int64_t end = checkedAdd(offset, 1);
    for (size_t i = 0; i < sizes.size(); ++i) {
        end = checkedAdd(end, checkedMultiply(sizes[i] - 1, std::max<int64_t>(strides[i], 0)));
    }
    return checkedMultiply(end, elementBytes(dtype));
}

bool View::mayOverlapItself() const {
    int64_t reach = 0;
    for (const int dimension : innermostFirst(strides)) {
        if (sizes[dimension] > 1) {
            if (strides[dimension] <= reach) {
                return elements() > 0;
            }
            reach += (sizes[dimension] - 1) * strides[dimension];
        }
    }
    return false;
}

std::string describeTensor(DType dtype, const Sizes& sizes) {
    return nameOf(dtype) + formatList(sizes);
}

void forEachPosition(const Sizes& sizes, const std::function<void(const Sizes&)>& visit) {
    Sizes position(sizes.size(), 0);
    for (int64_t left = product(sizes); left > 0; --left) {
        visit(position);
        for (int i = count(sizes) - 1; i >= 0 && ++position[i] == sizes[i]; --i) {
            position[i] = 0;
        }
    }
}

HostTensor HostTensor::zeros(DType dtype, const Sizes& sizes) {
    return {dtype, sizes, std::string(checkedMultiply(product(sizes), elementBytes(dtype)), '\0')};
}

Scalar HostTensor::at(int64_t element) const {
    return Scalar::load(dtype, &bytes.at(element * elementBytes(dtype)));
}

void HostTensor::set(int64_t element, Scalar value) {
    value.to(dtype).store(&bytes.at(element * elementBytes(dtype)));
}

HostTensor readView(const View& view, const std::string& memory) {
    HostTensor tensor = HostTensor::zeros(view.dtype, view.sizes);
    forEachPiece(view, memory.size(), [&](int64_t inMemory, int64_t inTensor, int64_t length) {
        std::memcpy(&tensor.bytes[inTensor], &memory[inMemory], length);
    });
    return tensor;
}

void writeView(const View& view, const HostTensor& tensor, std::string& memory) {
    require(view.dtype == tensor.dtype && view.sizes == tensor.sizes, "the tensor does not fit the view");
    forEachPiece(view, memory.size(), [&](int64_t inMemory, int64_t inTensor, int64_t length) {
        std::memcpy(&memory[inMemory], &tensor.bytes[inTensor], length);
    });
}

} // namespace fusebench
