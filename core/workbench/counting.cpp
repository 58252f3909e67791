#include "core/workbench/counting.h"

#include "core/batch/probes.h"
#include "core/cluster/device_pool.h"
#include "core/store/readings.h"

#include <fmt/core.h>

namespace fusebench {

std::vector<std::string> readCounters(const Request& request, const Summary& summary,
                                      const std::vector<Diagnosis>& calls, const CountOptions& options,
                                      const Job& job) {
    if (calls.empty()) {
        return {};
    }
    const DevicePool devices({options.device}, request.launcher,
                             {.python = true, .pythonProgram = options.python}, job);
    const DeviceLease lease = devices.openAny(job);
    if (lease.device.target.isCpu()) {
        throw InputError("hardware counters are read on a GPU, and not on " + lease.device.name);
    }
    Bench bench(lease.device, lease.pool());
    Database database(request.database, Database::Access::Write);
    std::vector<std::string> failures;
    for (const Diagnosis& each : calls) {
        const DescribedPlan& plan = summary.plans[each.where.plan];
        const std::string& name = plan.plan().calls[each.where.call].name;
        job.progress(fmt::format("Reading the counters of {} on {}", name, lease.device.name));
        // Only a warm cache can show why it beats a copy.
        const CachePolicy cache =
            each.cause == Diagnosis::Cause::ServedByCache ? CachePolicy::Warm : CachePolicy::Cold;
        try {
            const CounterReading reading = probeCall(request, plan, each.where.call, cache, bench, job);
            database.transaction(
                [&] { saveReading(database, plan.report->graph.id, plan.plan().origin, reading); });
        } catch (const WorkError& error) {
            failures.push_back(fmt::format("no counters were read for {}: {}", name, error.what()));
        }
    }
    return failures;
}

} // namespace fusebench
