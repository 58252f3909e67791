#include "core/plan/memory.h"

#include "core/support/containers.h"

#include <set>

namespace fusebench {

void assignLifetimes(Plan& plan, const std::vector<BufferId>& kept) {
    const int calls = count(plan.calls);
    for (Buffer& buffer : plan.buffers) {
        buffer.firstCall = buffer.role == Buffer::Role::Input ? 0 : calls;
        buffer.lastCall = buffer.role == Buffer::Role::Output ? calls - 1 : -1;
    }
    for (int call = 0; call < calls; ++call) {
        std::vector<BufferId> used = plan.calls[call].reads;
        append(used, plan.calls[call].writes);
        for (const BufferId id : used) {
            Buffer& buffer = plan.buffers.at(id);
            buffer.firstCall = std::min(buffer.firstCall, call);
            buffer.lastCall = std::max(buffer.lastCall, call);
        }
    }
    for (const BufferId id : kept) {
        plan.buffers.at(id).lastCall = calls - 1;
    }
}

std::vector<std::optional<int64_t>> liveBytes(const Plan& plan) {
    std::vector<int64_t> byteChange(plan.calls.size() + 1, 0);
    std::vector<int> unknownChange(plan.calls.size() + 1, 0);
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.firstCall <= buffer.lastCall) {
            byteChange.at(buffer.firstCall) += buffer.bytes.value_or(0);
            byteChange.at(buffer.lastCall + 1) -= buffer.bytes.value_or(0);
            unknownChange[buffer.firstCall] += buffer.bytes ? 0 : 1;
            unknownChange[buffer.lastCall + 1] -= buffer.bytes ? 0 : 1;
        }
    }
    std::vector<std::optional<int64_t>> live;
    int64_t bytes = 0;
    int unknown = 0;
    for (size_t call = 0; call < plan.calls.size(); ++call) {
        bytes += byteChange[call];
        unknown += unknownChange[call];
        live.push_back(unknown == 0 ? std::optional(bytes) : std::nullopt);
    }
    return live;
}

std::optional<int64_t> peakBytes(const Plan& plan) {
    if (!plan.facts.callsKnown) {
        return std::nullopt;
    }
    int64_t peak = 0;
    for (const Buffer& buffer : plan.buffers) {
        peak += plan.calls.empty() ? buffer.bytes.value_or(0) : 0;
    }
    for (const auto& live : liveBytes(plan)) {
        if (!live) {
            return std::nullopt;
        }
        peak = std::max(peak, *live);
    }
    return peak;
}

std::vector<Holding> holdingsAt(const Plan& plan, int call) {
    std::vector<Holding> all;
    for (const Buffer& buffer : plan.buffers) {
        all.push_back({count(all), buffer.name});
    }
    for (int position = 0; position < count(plan.calls); ++position) {
        const Call& each = plan.calls[position];
        for (const BufferId id : position >= call ? each.reads : std::vector<BufferId>()) {
            if (!all[id].nextWriter) {
                all[id].users.push_back(position);
            }
        }
        for (const BufferId id : each.writes) {
            (position <= call ? all[id].maker : all[id].nextWriter) = all[id].nextWriter.value_or(position);
        }
        for (const Transfer& transfer : each.transfers) {
            if (transfer.isWrite && position <= call && !transfer.name.empty()) {
                all[transfer.buffer].name = transfer.name;
            }
        }
    }
    // What is written in place is still the caller's, unless it was donated and has been reused.
    std::set<std::string_view> reused;
    for (const Decision& each : plan.decisions) {
        if (each.kind == Decision::Kind::Reuse && each.verdict == Decision::Verdict::Accepted) {
            reused.insert(each.first);
        }
    }
    for (Holding& each : all) {
        if (const Buffer& buffer = plan.buffers[each.buffer];
            buffer.role == Buffer::Role::Input && !reused.contains(buffer.name)) {
            each.name = buffer.name;
            each.maker.reset();
        }
    }
    std::erase_if(all, [&](const Holding& each) {
        return call < plan.buffers[each.buffer].firstCall || plan.buffers[each.buffer].lastCall < call;
    });
    return all;
}

void budgetMemory(Workload& workload, const Plan& plan, int call, bool optimize) {
    int64_t held = 0;
    bool mutates = false;
    for (const Argument& argument : workload.arguments) {
        mutates = mutates || argument.use == Argument::Use::Mutated;
        held += argument.bytes * (argument.use == Argument::Use::Read ? 1 : 2);
    }
    if (const auto peak = mutates ? peakBytes(plan) : std::nullopt) {
        const int64_t room = *peak - liveBytes(plan).at(call).value_or(*peak);
        workload.cloneBudgetBytes = optimize ? std::optional(room) : std::nullopt;
        workload.checkBudgetBytes = std::max<int64_t>(*peak - held, 0);
    }
}

} // namespace fusebench
