#include "core/tuning/copy_rate.h"

#include "core/support/resources.h"
#include "core/support/text.h"
#include "core/tuning/statistics.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

int64_t bytesToCopy(const DeviceInfo& device) {
    return std::min(int64_t{device.target.isCpu() ? 64 : 1024} << 20,
                    nextPowerOfTwo(device.memoryBytes) / 64);
}

std::vector<Routine> copiesFor(const DeviceInfo& device) {
    constexpr int threads = 256;
    const int64_t bytes = bytesToCopy(device);
    std::vector<Routine> copies;
    for (const int64_t steps : device.target.isCpu() ? Sizes{1} : Sizes{1, 4}) {
        const std::string source =
            fmt::format("{}\nconstexpr i64 STEPS = {}, BYTES = {};\n{}", resource("kernels/scalar.cuh"),
                        steps, bytes, resource("kernels/copy.cuh"));
        copies.push_back(
            {{source}, {}, {{0, "copy", {bytes / 16 / steps / threads, 1, 1}, threads, pointersTo({0, 1})}}});
    }
    return copies;
}

} // namespace

void prepareCopyRate(Bench& bench) {
    for (const Routine& copy : copiesFor(bench.device())) {
        bench.pool().prefetch(bench.device().target, copy, 0);
    }
}

CopyRate measureCopyRate(Bench& bench, const Job& job) {
    const DeviceInfo& device = bench.device();
    const int64_t bytes = bytesToCopy(device);
    const Workload workload{
        .arguments = {{"from", DType::F32, bytes, Argument::Use::Read},
                      {"to", DType::F32, bytes, Argument::Use::Read, {Recipe::Kind::Zero}}}};
    std::vector<Routine> built;
    for (const Routine& copy : copiesFor(device)) {
        BuiltRoutine result = bench.pool().build(device.target, copy, job);
        if (!result.routine) {
            throw WorkError(result.error);
        }
        built.push_back(std::move(*result.routine));
    }
    const MeasureReply reply =
        bench.measure(workload, built, {CachePolicy::Warm, fewestSamples, fewestSamples}, job);
    if (reply.status != TrialStatus::Ok) {
        throw WorkError(reply.message);
    }
    CopyRate rate{device.model, device.uuid, 0, bytes, timestamp()};
    for (const CandidateReport& report : reply.reports) {
        rate.bytesPerUs =
            std::max(rate.bytesPerUs, 2 * static_cast<double>(bytes) / summarize(report.samplesUs).medianUs);
    }
    return rate;
}

} // namespace fusebench
