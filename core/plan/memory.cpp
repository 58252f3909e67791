#include "core/plan/memory.h"

#include "core/support/containers.h"

#include <set>

namespace fusebench {

void assignLifetimes(Plan& plan, const std::vector<BufferId>& kept) {
    const int steps = count(plan.steps);
    for (Buffer& buffer : plan.buffers) {
        buffer.firstStep = buffer.role == Buffer::Role::Input ? 0 : steps;
        buffer.lastStep = buffer.role == Buffer::Role::Output ? steps - 1 : -1;
    }
    for (int step = 0; step < steps; ++step) {
        std::vector<BufferId> used = plan.steps[step].reads;
        append(used, plan.steps[step].writes);
        for (const BufferId id : used) {
            Buffer& buffer = plan.buffers.at(id);
            buffer.firstStep = std::min(buffer.firstStep, step);
            buffer.lastStep = std::max(buffer.lastStep, step);
        }
    }
    for (const BufferId id : kept) {
        plan.buffers.at(id).lastStep = steps - 1;
    }
}

std::vector<std::optional<int64_t>> liveBytes(const Plan& plan) {
    std::vector<int64_t> byteChange(plan.steps.size() + 1, 0);
    std::vector<int> unknownChange(plan.steps.size() + 1, 0);
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.firstStep <= buffer.lastStep) {
            byteChange.at(buffer.firstStep) += buffer.bytes.value_or(0);
            byteChange.at(buffer.lastStep + 1) -= buffer.bytes.value_or(0);
            unknownChange[buffer.firstStep] += buffer.bytes ? 0 : 1;
            unknownChange[buffer.lastStep + 1] -= buffer.bytes ? 0 : 1;
        }
    }
    std::vector<std::optional<int64_t>> live;
    int64_t bytes = 0;
    int unknown = 0;
    for (size_t step = 0; step < plan.steps.size(); ++step) {
        bytes += byteChange[step];
        unknown += unknownChange[step];
        live.push_back(unknown == 0 ? std::optional(bytes) : std::nullopt);
    }
    return live;
}

std::optional<int64_t> peakBytes(const Plan& plan) {
    if (!plan.facts.stepsKnown) {
        return std::nullopt;
    }
    int64_t peak = 0;
    for (const Buffer& buffer : plan.buffers) {
        peak += plan.steps.empty() ? buffer.bytes.value_or(0) : 0;
    }
    for (const auto& live : liveBytes(plan)) {
        if (!live) {
            return std::nullopt;
        }
        peak = std::max(peak, *live);
    }
    return peak;
}

std::vector<Holding> holdingsAt(const Plan& plan, int step) {
    std::vector<Holding> all;
    for (const Buffer& buffer : plan.buffers) {
        all.push_back({count(all), buffer.name});
    }
    for (int position = 0; position < count(plan.steps); ++position) {
        const Step& each = plan.steps[position];
        for (const BufferId id : position >= step ? each.reads : std::vector<BufferId>()) {
            if (!all[id].nextWriter) {
                all[id].users.push_back(position);
            }
        }
        for (const BufferId id : each.writes) {
            (position <= step ? all[id].maker : all[id].nextWriter) = all[id].nextWriter.value_or(position);
        }
        for (const Transfer& transfer : each.transfers) {
            if (transfer.isWrite && position <= step && !transfer.name.empty()) {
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
        return step < plan.buffers[each.buffer].firstStep || plan.buffers[each.buffer].lastStep < step;
    });
    return all;
}

void budgetMemory(Workload& workload, const Plan& plan, int step, bool optimize) {
    int64_t held = 0;
    bool mutates = false;
    for (const Argument& argument : workload.arguments) {
        mutates = mutates || argument.use == Argument::Use::Mutated;
        held += argument.bytes * (argument.use == Argument::Use::Read ? 1 : 2);
    }
    if (const auto peak = mutates ? peakBytes(plan) : std::nullopt) {
        const int64_t room = *peak - liveBytes(plan).at(step).value_or(*peak);
        workload.cloneBudgetBytes = optimize ? std::optional(room) : std::nullopt;
        workload.checkBudgetBytes = std::max<int64_t>(*peak - held, 0);
    }
}

} // namespace fusebench
