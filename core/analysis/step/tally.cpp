#include "core/analysis/step/tally.h"

#include <cmath>

namespace fusebench {
namespace {

std::vector<Tally> ranked(std::vector<Tally> tallies) {
    std::ranges::stable_sort(tallies, std::greater(), &Tally::cost);
    return tallies;
}

template <class KeyOf> std::vector<Tally> tally(const Account& account, const KeyOf& keyOf) {
    std::map<decltype(keyOf(Item())), size_t> positions;
    std::vector<Tally> tallies;
    for (const Item& item : account.items) {
        const auto [entry, isNew] = positions.emplace(keyOf(item), tallies.size());
        (isNew ? tallies.emplace_back() : tallies[entry->second]).add(item, account);
    }
    return ranked(std::move(tallies));
}

} // namespace

void Tally::add(const Item& item, const Account& account) {
    const bool isFirst = launches == 0 && !cost;
    module = isFirst ? account.folded(item.module) : commonModule(module, account.folded(item.module));
    if (isFirst || item.cost > first.cost) {
        first = item;
        place = item.place.file.empty() ? place : item.place;
    }
    cost = item.cost ? cost.value_or(0) + *item.cost : cost;
    calls += item.calls;
    launches += account.timeline() != nullptr ? 1 : static_cast<int>(std::ceil(item.calls));
    flops += item.calls * item.arithmetic.flops.value_or(0);
    bytes += item.calls * static_cast<double>(item.bytesMoved.value_or(0));
    floorUs += item.calls * item.floor.value_or(Floor()).timeUs;
}

bool Tally::isOfLibrary() const {
    return first.category == WorkCategory::Matmul || first.category == WorkCategory::Attention ||
           first.kind == "other library calls";
}

Account partOf(const Account& account, double from, double to) {
    Account part{.costs = {.basis = account.costs.basis, .total = to - from},
                 .foldedModules = account.foldedModules};
    for (const Item& item : account.items) {
        if (const double within = std::min(item.when.endUs(), to) - std::max(item.when.startUs, from);
            within > 0) {
            Item& piece = part.items.emplace_back(item);
            piece.cost = item.cost.value_or(0) * within / item.when.timeUs;
            part.busyUs += *piece.cost;
        }
    }
    return part;
}

std::vector<Tally> byPhase(const Account& account) {
    return tally(account, [](const Item& item) { return item.phase; });
}

std::vector<Tally> byKind(const Account& account) {
    auto tallies = tally(account, [](const Item& item) { return item.kind; });
    if (account.timeline() != nullptr && account.costs.total > account.busyUs) {
        tallies.push_back({.first = {.kind = "idle"}, .cost = account.costs.total - account.busyUs});
    }
    return ranked(std::move(tallies));
}

std::vector<Tally> byCall(const Account& account) {
    return tally(account, [](const Item& item) {
        return std::tuple(item.plan, item.name, item.arithmetic.shape, item.phase);
    });
}

std::vector<Tally> byLine(const Account& account) {
    return tally(account, [](const Item& item) { return std::pair(item.place, item.phase); });
}

std::vector<Tally> byModule(const Account& account, const MemoryAccount& memory) {
    auto tallies =
        tally(account, [&](const Item& item) { return std::pair(account.folded(item.module), item.phase); });
    std::map<std::string, int64_t> saved;
    for (const Possession& each : memory.possessions) {
        if (each.owner == Owner::SavedActivations) {
            saved[each.module] += each.bytes;
        }
    }
    for (Tally& each : tallies) {
        if (const auto found = saved.find(each.module);
            found != saved.end() && each.first.phase == StepPhase::Forward) {
            each.savedBytes = saved.extract(found).mapped();
        }
    }
    // All the ops of these are fused into other modules' kernels.
    for (const auto& [module, bytes] : saved) {
        tallies.push_back(
            {.first = {.phase = StepPhase::Forward}, .cost = 0, .module = module, .savedBytes = bytes});
    }
    return tallies;
}

} // namespace fusebench
