#include "core/compiler/schedule/cuts.h"

namespace fusebench {
namespace {

/// A cut costs a write and a read, so it must free more than two of its own size.
constexpr int64_t leastGain = 3;

/// For each call, the intermediates that are live at the peak and that it alone reads.
std::vector<std::set<ValueId>> heldByCall(const Program& program, const Attempt& attempt) {
    const std::vector<bool> kept = keptStorages(program);
    std::map<ValueId, std::vector<int>> readers;
    std::set<ValueId> madeBefore;
    for (int call = 0; const int position : attempt.order) {
        const Footprint& footprint = attempt.footprints[position];
        for (const ValueId storage : footprint.reads) {
            readers[storage].push_back(call);
        }
        if (call++ <= attempt.allocation.peakCall) {
            madeBefore.insert(footprint.made.begin(), footprint.made.end());
        }
    }
    std::vector<std::set<ValueId>> held(attempt.order.size());
    for (const auto& [storage, calls] : readers) {
        if (madeBefore.contains(storage) && !kept[storage] && calls.size() == 1 &&
            calls[0] >= attempt.allocation.peakCall) {
            held[calls[0]].insert(storage);
        }
    }
    return held;
}

int64_t bytesOf(const Program& program, const std::set<ValueId>& storages) {
    int64_t bytes = 0;
    for (const ValueId storage : storages) {
        bytes += program.storageBytes(storage);
    }
    return bytes;
}

/// In the program's order, each value gathers what its operands hold, until that is worth a cut.
void addCuts(const Program& program, const Group& group, const std::set<ValueId>& held,
             std::vector<ValueId>& cuts) {
    std::map<ValueId, std::set<ValueId>> gathered;
    for (const ValueId storage : held) {
        gathered[storage] = {storage};
    }
    for (ValueId id = *held.begin(); id < group.members.back(); ++id) {
        const Value& value = program[id];
        if (gathered.contains(id) || !(value.isView || group.runs(value.node))) {
            continue;
        }
        std::set<ValueId>& own = gathered[id];
        for (const ValueId operand : value.operands) {
            if (const auto found = gathered.find(operand); found != gathered.end()) {
                own.insert(found->second.begin(), found->second.end());
            }
        }
        const bool canBeStored = value.isNodeResult && !value.isView && !value.overwrites();
        if (canBeStored && own.size() > 1 && bytesOf(program, own) >= leastGain * value.bytes()) {
            cuts.push_back(id);
            own = {value.storage};
        }
    }
}

} // namespace

std::vector<ValueId> findCutsAtPeak(const Program& program, const Attempt& attempt) {
    std::vector<ValueId> cuts;
    for (int call = 0; const std::set<ValueId>& held : heldByCall(program, attempt)) {
        const Group& group = attempt.fusion.ordered.groups[attempt.order[call++]];
        if (!group.isLibrary() && std::ssize(held) > leastGain) {
            addCuts(program, group, held, cuts);
        }
    }
    return cuts;
}

} // namespace fusebench
