#include "core/device/harness.h"

#include "core/device/backends.h"
#include "core/support/resources.h"

#include <cstring>
#include <fmt/core.h>
#include <numeric>

namespace fusebench {

// As in harness.cuh.
struct Harness::Task {
    int64_t count = 0;
    std::uint64_t seed = 0;
    double low = 0, high = 0;
    std::uint64_t stride = 0;
    double relativeSlack = 0, absoluteSlack = 0;
};

struct Harness::Findings {
    int64_t wrong = 0, unbounded = 0, firstWrong = -1;
    double largestError = 0;
    double sumOfSizes = 0;
    int64_t finite = 0;
};

namespace {

constexpr int64_t threadsPerBlock = 256;
constexpr int64_t mostBlocks = 1024;

/// The type that the kernels treat it as. Neighbouring 8-bit floats have neighbouring codes.
DType standIn(DType dtype) {
    return isComputable(dtype) ? dtype : (dtype == DType::U64 ? DType::I64 : DType::U8);
}

/// Near the golden section, so that neighbours land far apart.
std::uint64_t strideThrough(std::uint64_t range) {
    auto stride = static_cast<std::uint64_t>(0.618 * static_cast<double>(range)) + 1;
    while (std::gcd(stride, range) != 1) {
        ++stride;
    }
    return stride;
}

BuildReply buildHarness(const Target& target, DType dtype) {
    return build(target, fmt::format("{}\nusing Element = {};\n{}", resource("kernels/scalar.cuh"),
                                     memoryType(dtype), resource("kernels/harness.cuh")));
}

} // namespace

Harness::Harness(Device& device)
    : device_(device), task_(device.allocate(sizeof(Task))),
      findings_(device.allocate(mostBlocks * static_cast<int64_t>(sizeof(Findings)))) {
    // A GPU's host has cores to spare, and the first what-if with each dtype would wait for these.
    const auto policy = device.target().isCpu() ? std::launch::deferred : std::launch::async;
    for (const DType dtype : {DType::F32, DType::BF16, DType::I64}) {
        early_[dtype] = std::async(policy, buildHarness, device.target(), dtype);
    }
}

int64_t Harness::launch(const char* entry, const Argument& argument, Task task, std::vector<void*> pointers) {
    const DType dtype = standIn(argument.dtype);
    auto& module = modules_[dtype];
    if (!module) {
        auto early = early_.extract(dtype);
        const BuildReply built = early ? early.mapped().get() : buildHarness(device_.target(), dtype);
        if (built.status != BuildReply::Status::Built) {
            throw WorkError("cannot build the kernels that make test data: " + built.log);
        }
        module = device_.load(built.binary);
    }
    task.count = argument.bytes / elementBytes(dtype);
    device_.upload(task_.get(), {reinterpret_cast<const char*>(&task), sizeof task});
    pointers.insert(pointers.begin(), task_.get());
    constexpr int64_t perThread = 16;
    const int64_t blocks = std::clamp<int64_t>(task.count / perThread / threadsPerBlock, 1, mostBlocks);
    module->launch({0, entry, {blocks, 1, 1}, threadsPerBlock, std::vector<LaunchArgument>(pointers.size())},
                   pointers);
    return device_.target().isCpu() ? 1 : blocks;
}

void Harness::fill(const Argument& argument, std::uint64_t seed, void* data) {
    const auto& [kind, low, high] = argument.recipe;
    if (kind == Recipe::Kind::Zero || (kind == Recipe::Kind::Normal && !isComputable(argument.dtype))) {
        device_.fill(data, 0, argument.bytes);
    } else if (kind == Recipe::Kind::Normal) {
        launch("fill", argument, {.seed = seed}, {data});
    } else {
        const auto stride =
            kind == Recipe::Kind::Distinct ? strideThrough(static_cast<std::uint64_t>(high - low)) : 0;
        launch("fill", argument, {.seed = seed, .low = low, .high = high, .stride = stride}, {data});
    }
}

Harness::Findings Harness::examine(const Argument& argument, Tolerance tolerance,
                                   std::vector<void*> pointers) {
    pointers.push_back(findings_.get());
    std::vector<Findings> findings(
        launch("compare", argument,
               {.relativeSlack = tolerance.relative, .absoluteSlack = tolerance.absolute}, pointers));
    const auto bytes = static_cast<int64_t>(findings.size() * sizeof(Findings));
    std::memcpy(findings.data(), device_.download(findings_.get(), bytes).data(), bytes);

    Findings total;
    for (const Findings& each : findings) {
        if (each.wrong > 0 && (total.wrong == 0 || each.firstWrong < total.firstWrong)) {
            total.firstWrong = each.firstWrong;
        }
        total.wrong += each.wrong;
        total.unbounded += each.unbounded;
        total.largestError = std::max(total.largestError, each.largestError);
        total.sumOfSizes += each.sumOfSizes;
        total.finite += each.finite;
    }
    return total;
}

Tolerance Harness::toleranceFor(const Argument& argument, void* expected) {
    // A 16-bit result may be a unit in its last place off. Wider ones carry the error of a long sum.
    static const std::map<DType, double> shares{
        {DType::BF16, 0x1p-7}, {DType::F16, 0x1p-10}, {DType::F32, 0x1p-13}, {DType::F64, 0x1p-36}};
    if (!isFloating(argument.dtype)) {
        return {0, standIn(argument.dtype) == DType::U8 && argument.dtype != DType::U8 ? 1.0 : 0.0};
    }
    // Where terms cancel, a result is far smaller than its error's causes, so the typical size counts too.
    const Findings own = examine(argument, {}, {expected, expected, nullptr});
    const double share = shares.at(argument.dtype);
    return {share, share * own.sumOfSizes / static_cast<double>(std::max<int64_t>(own.finite, 1))};
}

Comparison Harness::compare(const Argument& argument, void* actual, void* expected, void* slacks,
                            Tolerance tolerance) {
    const Findings found = examine(argument, tolerance, {actual, expected, slacks});
    return {argument.name,    argument.bytes / elementBytes(argument.dtype),
            found.wrong,      found.unbounded,
            found.firstWrong, found.largestError};
}

} // namespace fusebench
