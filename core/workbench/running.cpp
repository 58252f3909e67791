#include "core/workbench/running.h"

#include "core/cluster/device_pool.h"
#include "core/support/containers.h"

namespace fusebench {

Report runPlans(const Request& request, const RunOptions& options, const Job& job) {
    const DeviceLease lease = leaseDevice(options.device, request.launcher, job);
    Bench bench(lease.device, lease.pool());
    Batch batch(request, job);
    if ((options.inputs || options.outputs) && batch.subjects().size() > 1) {
        throw InputError(fmt::format(
            "--inputs and --outputs are for one graph, and there are {}; choose with --model and --graph",
            batch.subjects().size()));
    }
    batch.compile(Batch::Inputs::OrEarlier);
    Report report;
    std::map<size_t, Measured<Execution>> executions;
    for (size_t i = 0; i < batch.subjects().size(); ++i) {
        const Subject& subject = batch.subjects()[i];
        attempt(subject, report.failures, [&] {
            executions[i] = runOne(batch, subject, bench, options, job);
            if (const auto complaint = complaintAbout(subject, executions[i].result)) {
                report.failures.push_back(*complaint);
            }
        });
    }
    batch.store();
    for (const auto& [i, execution] : executions) {
        saveExecution(batch.database(), batch.subjects()[i].planId, execution);
    }
    append(report.failures, batch.failures());
    auto reports = batch.reports();
    for (const auto& [i, execution] : executions) {
        report.plans.push_back(std::move(reports[i]));
        report.plans.back().executions = {execution};
    }
    return report;
}

} // namespace fusebench
