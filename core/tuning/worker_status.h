// What has become of one device of a tuning.
#pragma once

#include "core/support/table.h"

#include <array>

namespace fusebench {

struct WorkerStatus {
    enum class State : std::uint8_t { Queued, Running, Preempted, Lost, Done };

    std::string name; ///< The device's, or "worker 2" for a launcher's.
    State state = State::Running;
    std::string device;
    std::string deviceModel;
    int kernels = 0; ///< Whose search it ended.
    int preemptions = 0;
    int losses = 0;
    std::string detail; ///< Why it was last lost.
};

constexpr auto enumNames(WorkerStatus::State) {
    return std::array{"queued", "running", "pre-empted", "lost", "done"};
}

Table workersTable(const std::vector<WorkerStatus>& workers);

} // namespace fusebench
