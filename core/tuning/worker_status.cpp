#include "core/tuning/worker_status.h"

#include "core/support/cells.h"

namespace fusebench {

Table workersTable(const std::vector<WorkerStatus>& workers) {
    Table table = tableWith("worker state device device_model kernels preemptions losses detail");
    for (const WorkerStatus& each : workers) {
        table.rows.push_back(row(each.name, each.state, each.device, each.deviceModel, each.kernels,
                                 each.preemptions, each.losses, each.detail));
    }
    return table;
}

} // namespace fusebench
