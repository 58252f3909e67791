#include "core/cluster/backlog.h"

#include <algorithm>

namespace fusebench {

Backlog::Backlog(size_t tasks) {
    for (size_t task = 0; task < tasks; ++task) {
        waiting_.push_back({task});
    }
}

size_t Backlog::take(Builder builder) {
    auto entry = std::ranges::find_if(
        waiting_, [&](const Entry& each) { return each.isUrgent || each.builder == builder; });
    entry = entry != waiting_.end() ? entry : waiting_.begin();
    const size_t task = entry->task;
    waiting_.erase(entry);
    ++taken_;
    hasBegun_ = true;
    return task;
}

void Backlog::giveBack(size_t task) {
    waiting_.push_front({task, nullptr, true});
    --taken_;
}

std::vector<size_t> Backlog::reserve(Builder builder, size_t ahead) {
    std::vector<size_t> tasks;
    auto reserved = static_cast<size_t>(std::ranges::count(waiting_, builder, &Entry::builder));
    for (auto entry = waiting_.begin(); entry != waiting_.end() && reserved < ahead; ++entry) {
        if (entry->builder == nullptr) {
            entry->builder = builder;
            tasks.push_back(entry->task);
            ++reserved;
        }
    }
    return tasks;
}

} // namespace fusebench
