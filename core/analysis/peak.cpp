#include "core/analysis/peak.h"

#include "core/plan/memory.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Of the peak. Less is not worth a sentence.
constexpr double notableShare = 0.25;

std::string inBrackets(const CodePlace& place) {
    return place.file.empty() ? "" : " (" + shortPlace(place) + ")";
}

std::vector<PeakHolder> holdersAmong(const std::vector<Holding>& holdings, const PlanReport& report,
                                     const Whereabouts& where) {
    const Plan& plan = report.plan;
    const char* given = report.graph.phase == Phase::Backward ? "inputs and saved tensors" : "inputs";
    std::map<std::pair<int64_t, std::string>, size_t> positions;
    std::vector<PeakHolder> holders;
    for (const Holding& held : holdings) {
        PeakHolder own{held.maker ? plan.calls[*held.maker].name : given,
                       plan.buffers[held.buffer].bytes.value_or(0),
                       {},
                       held.users.empty() ? "" : plan.calls[held.users.back()].name,
                       where};
        own.where.buffer = held.buffer;
        const auto [entry, isNew] = positions.emplace(std::pair(own.eachBytes, own.maker), holders.size());
        PeakHolder& holder = isNew ? holders.emplace_back(own) : holders[entry->second];
        holder.names.push_back(held.name);
        holder.keptFor = holder.keptFor == own.keptFor ? own.keptFor : "";
    }
    std::ranges::stable_sort(holders, std::greater(), &PeakHolder::totalBytes);
    return holders;
}

/// A kernel that reads many results at once keeps them all alive until it runs.
std::string describeKeeper(const DescribedPlan& described, const std::vector<Holding>& holdings,
                           int64_t peakBytes) {
    constexpr int fewestBuffers = 4;
    const Plan& plan = described.plan();
    std::map<int, std::pair<int64_t, int>> kept;
    for (const Holding& held : holdings) {
        if (held.maker && !held.users.empty() && plan.calls[held.users.back()].kernel) {
            kept[held.users.back()].first += plan.buffers[held.buffer].bytes.value_or(0);
            ++kept[held.users.back()].second;
        }
    }
    const auto most = std::ranges::max_element(kept, {}, [](const auto& entry) { return entry.second; });
    if (most == kept.end() || most->second.second < fewestBuffers ||
        static_cast<double>(most->second.first) < notableShare * static_cast<double>(peakBytes)) {
        return "";
    }
    const auto [bytes, buffers] = most->second;
    const std::string cut =
        plan.origin == Origin::Inductor
            ? fmt::format("set torch._inductor.config.realize_acc_reads_size_threshold = {}", bytes / buffers)
            : "part its nodes with `compile --split`";
    return fmt::format("{}{} keeps {} of {} alive, since it reads them all at once. To cut it, {}.",
                       plan.calls[most->first].name, inBrackets(described.calls[most->first].place),
                       counted(buffers, "buffer"), formatBytes(bytes) + " in all", cut);
}

std::string describeOwners(const MemoryLevel& level) {
    std::multimap<int64_t, std::string, std::greater<>> owners;
    for (size_t owner = 0; owner < level.bytes.size(); ++owner) {
        owners.emplace(level.bytes[owner], nameOf(static_cast<Owner>(owner)));
    }
    std::vector<std::string> parts;
    for (const auto& [bytes, owner] : owners) {
        if (bytes * 100 >= level.total()) {
            parts.push_back(owner + " " + formatBytes(bytes));
        }
    }
    return fmt::format("With what lives outside the graph, the step peaks at {}: {}.",
                       formatBytes(level.total()), join(parts, ", "));
}

/// AOTAutograd's partitioner decides what is saved, and what is computed again.
std::string describeSaved(const MemoryAccount& memory, const MemoryLevel& level) {
    const auto largest = std::ranges::find(memory.possessions, Owner::SavedActivations, &Possession::owner);
    if (largest == memory.possessions.end() || static_cast<double>(level.of(Owner::SavedActivations)) <
                                                   notableShare * static_cast<double>(level.total())) {
        return "";
    }
    return fmt::format("The largest part of what is saved is {} of {}{}{}. To keep less for the backward "
                       "pass, checkpoint that, or lower "
                       "torch._functorch.config.activation_memory_budget.",
                       counted(largest->tensors, "tensor"), largest->shape,
                       largest->module.empty() ? "" : " in " + largest->module, inBrackets(largest->place));
}

} // namespace

Peak peakOf(const std::vector<DescribedPlan>& plans, const MemoryAccount& memory) {
    Peak peak;
    std::optional<int> highest;
    int unknown = 0;
    for (int position = 0; position < count(plans); ++position) {
        const PlanReport& report = *plans[position].report;
        const bool runs = !report.plan.calls.empty() && !(isJoint(report.graph) && plans.size() > 1);
        const auto own = runs ? peakBytes(report.plan) : 0;
        unknown += own ? 0 : 1;
        if (own > peak.bytes) {
            highest = position;
            peak.bytes = own.value();
        }
    }
    if (!highest) {
        peak.sentences = {"The peak is unknown, since the files do not give every buffer's size."};
        return peak;
    }
    const PlanReport& report = *plans[*highest].report;
    const auto live = liveBytes(report.plan);
    const auto call = static_cast<int>(std::ranges::max_element(live) - live.begin());
    const auto holdings = holdingsAt(report.plan, call);
    const bool isHalf = report.graph.phase == Phase::Forward || report.graph.phase == Phase::Backward;
    const MemoryLevel* level = memory.peak();
    peak.holders = holdersAmong(holdings, report, {*highest, call});
    peak.sentences = {
        fmt::format("The computed peak is {}, at call {} of {}.", formatBytes(peak.bytes), call,
                    isHalf ? "the " + nameOf(report.graph.phase) + " graph" : report.graph.name),
        unknown > 0 ? fmt::format("That of {} is unknown.", counted(unknown, "other graph")) : "",
        level != nullptr && level->of(Owner::Parameters) > 0 ? describeOwners(*level) : "",
        describeKeeper(plans[*highest], holdings, peak.bytes),
        level != nullptr ? describeSaved(memory, *level) : ""};
    std::erase(peak.sentences, "");
    return peak;
}

} // namespace fusebench
