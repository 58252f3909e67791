#include "core/device/harness.h"

#include "core/device/backends.h"
#include "core/support/resources.h"

#include <cstring>
#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr int threadsPerBlock = 256;

// As in harness.cuh.
struct Task {
    int64_t count;
    std::uint64_t seed;
    double low, high;
};

struct Findings {
    int64_t wrong, unbounded, firstWrong;
    double largestError;
};

} // namespace

int64_t Harness::threadCount() const {
    return device_.target().isCpu() ? 1 : 256 * threadsPerBlock;
}

void Harness::launch(const char* entry, const Argument& argument, std::uint64_t seed,
                     std::vector<void*> pointers) {
    auto& module = modules_[argument.dtype];
    if (!module) {
        const BuildReply built =
            build(device_.target(), fmt::format("{}\nusing Element = {};\n{}", resource("kernels/scalar.cuh"),
                                                memoryType(argument.dtype), resource("kernels/harness.cuh")));
        if (built.status != BuildReply::Status::Built) {
            throw WorkError("cannot build the kernels that make test data: " + built.log);
        }
        module = device_.load(built.binary);
    }
    const bool isNormal = argument.recipe.kind == Recipe::Kind::Normal;
    const Task task{argument.bytes / elementBytes(argument.dtype), seed, isNormal ? 0 : argument.recipe.low,
                    isNormal ? 0 : argument.recipe.high};
    const Memory taskMemory = device_.allocate(sizeof task);
    device_.upload(taskMemory.get(), {reinterpret_cast<const char*>(&task), sizeof task});
    pointers.insert(pointers.begin(), taskMemory.get());
    module->launch({0, entry, {ceilDivide(threadCount(), threadsPerBlock), 1, 1}, threadsPerBlock, {}},
                   pointers);
}

void Harness::fill(const Argument& argument, std::uint64_t seed, void* data) {
    if (isComputable(argument.dtype)) {
        launch("fill", argument, seed, {data});
    } else {
        device_.fill(data, 0, argument.bytes); // No kernel of ours reads it.
    }
}

Comparison Harness::compare(const Argument& argument, void* actual, void* expected, void* slacks) {
    const int64_t bytes = threadCount() * static_cast<int64_t>(sizeof(Findings));
    const Memory findingsMemory = device_.allocate(bytes);
    launch("compare", argument, 0, {actual, expected, slacks, findingsMemory.get()});
    std::vector<Findings> findings(threadCount());
    std::memcpy(findings.data(), device_.download(findingsMemory.get(), bytes).data(), bytes);

    Comparison total{.name = argument.name, .elements = argument.bytes / elementBytes(argument.dtype)};
    for (const Findings& each : findings) {
        if (each.wrong > 0 && (total.wrong == 0 || each.firstWrong < total.firstWrong)) {
            total.firstWrong = each.firstWrong;
        }
        total.wrong += each.wrong;
        total.unbounded += each.unbounded;
        total.largestError = std::max(total.largestError, each.largestError);
    }
    return total;
}

} // namespace fusebench
