#include "core/compiler/schedule/buffers.h"

#include "core/compiler/codegen/strategy.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

using Class = Decision::Class;

/// A thread may overwrite only the element that it has just read itself, and will not read again.
class OverwriteCheck {
public:
    OverwriteCheck(const Program& program, const Group& group, const LoopNest& own)
        : program_(program), group_(group), own_(own) {
        if (group.isTemplate || own.reducedAxes().empty()) {
            return;
        }
        shape_ = shapeOf(program, own);
        for (int pass = 0; const Pass& each : passesOf(own, shape_)) {
            for (const ExprId id : each.perElement) {
                lastPasses_[id] = pass;
            }
            ++pass;
        }
    }

    std::string obstacleTo(const Store& store, ValueId input) const {
        if (group_.isTemplate) {
            return "a template's blocks share what they read";
        }
        if (group_.hasPrologue) {
            return "all blocks of a launch with a prologue read the same";
        }
        if (shape_.followsAllRows(store)) {
            return "every row may read it";
        }
        if (shape_.writesRowResult(store)) {
            return "all the threads of a row read it";
        }
        for (const LoopNest& nest : group_.nests) {
            for (ExprId id = 0; id < count(nest.expressions()); ++id) {
                if (nest[id].kind != Expr::Kind::Load || program_[nest[id].value].storage != input) {
                    continue;
                }
                if (&nest != &own_ || nest[id].index != store.address ||
                    program_[nest[id].value].dtype() != program_[store.value].dtype()) {
                    return fmt::format("the kernel writes at [{}] but reads at [{}]",
                                       store.address.toString(), nest[id].index.toString());
                }
                if (const auto last = lastPasses_.find(id);
                    last != lastPasses_.end() && last->second > shape_.passOf(store)) {
                    return "a later pass over the row reads it again";
                }
            }
        }
        return {};
    }

private:
    const Program& program_;
    const Group& group_;
    const LoopNest& own_;
    NestShape shape_;
    std::map<ExprId, int> lastPasses_; ///< In which each expression is computed.
};

class Allocator {
public:
    Allocator(const Program& program, const std::vector<Footprint>& footprints, const std::vector<int>& order,
              const Settings& settings, bool explains)
        : program_(program), settings_(settings), explains_(explains), kept_(keptStorages(program)),
          lives_(program.values.size()) {
        result_.homes.resize(lives_.size());
        std::iota(result_.homes.begin(), result_.homes.end(), 0);
        result_.overwrites.resize(order.size());
        for (const int position : order) {
            const int call = count(calls_);
            const Footprint& footprint = *calls_.emplace_back(&footprints[position]);
            for (const ValueId storage : footprint.reads) {
                lives_[storage].last = call;
            }
            for (const ValueId storage : footprint.made) {
                lives_[storage] = {call, call};
            }
        }
        for (size_t storage = 0; storage < lives_.size(); ++storage) {
            lives_[storage].last = kept_[storage] ? count(calls_) - 1 : lives_[storage].last;
        }
    }

    Allocation run() {
        for (int call = 0; call < count(calls_); ++call) {
            overwriteInputs(call);
        }
        countLiveBytes();
        if (explains_ && settings_.reuse) {
            takeFreedBuffers();
        }
        return std::move(result_);
    }

private:
    struct Life {
        int first = 0;
        int last = -1;
    };

    bool isInput(ValueId storage) const { return program_[storage].kind == Value::Kind::Input; }
    /// Inputs that share their memory, or fill only a part of it, are never taken as donated.
    bool isOurs(ValueId storage) const {
        return !isInput(storage) || (program_.graph.nodes[program_[storage].node].isDonated &&
                                     !program_.sharedInputBytes.contains(storage) &&
                                     program_[storage].bytes() == program_.storageBytes(storage));
    }
    std::string describe(ValueId storage) const {
        return fmt::format("the {} of {}{}", formatBytes(program_.storageBytes(storage)),
                           isInput(storage) && isOurs(storage) ? "the donated input " : "",
                           program_.nameOf(storage));
    }

    void record(ValueId from, ValueId to, Decision decision) {
        decision.kind = Decision::Kind::Reuse;
        decision.first = program_.nameOf(from);
        decision.second = program_.nameOf(to);
        decision.setting = "reuse";
        decision.firstCall = decision.secondCall = lives_[to].first;
        result_.decisions.push_back(std::move(decision));
    }

    /// The rule that stands against it, or null.
    const char* ruleAgainst(const Footprint::Pairing& pairing, int call) const {
        const auto isTaken = [&](const auto& entry) { return entry.second == pairing.input; };
        if (!isOurs(pairing.input)) {
            return "not_donated";
        }
        if (kept_[pairing.input] || lives_[pairing.input].last > call) {
            return "used_later";
        }
        if (!pairing.obstacle.empty()) {
            return "read_elsewhere";
        }
        if (std::ranges::any_of(result_.overwrites[call], isTaken)) {
            return "taken";
        }
        return settings_.reuse ? nullptr : "reuse";
    }

    void refuse(const Footprint::Pairing& pairing, const std::string& rule) {
        const std::map<std::string, std::string> reasons{
            {"not_donated", "it is an input of the graph, and not donated"},
            {"used_later", kept_[pairing.input]
                               ? "it is needed after the graph"
                               : fmt::format("step {} still needs it", lives_[pairing.input].last)},
            {"read_elsewhere", pairing.obstacle},
            {"taken", "another output takes it"},
            {"reuse", "reuse is switched off"}};
        record(pairing.input, pairing.output,
               {.basis = rule == "reuse" ? Class::Forced : Class::Illegal,
                .rule = rule,
                .reason = fmt::format("{} does not overwrite {}: {}.", program_.nameOf(pairing.output),
                                      describe(pairing.input), reasons.at(rule))});
    }

    void overwriteInputs(int call) {
        Overwrites& overwrites = result_.overwrites[call];
        // The plan's own buffers come first, since a caller may not be able to donate after all.
        auto pairings = calls_[call]->pairings;
        std::ranges::stable_partition(pairings,
                                      [&](const auto& each) { return !isInput(result_.homes[each.input]); });
        for (const auto& pairing : pairings) {
            if (!overwrites.contains(pairing.output) && ruleAgainst(pairing, call) == nullptr) {
                overwrites[pairing.output] = pairing.input;
                result_.homes[pairing.output] = result_.homes[pairing.input];
            }
        }
        // A kernel with a hundred inputs and outputs must not give ten thousand decisions.
        constexpr int mostRefusals = 8;
        std::map<ValueId, int> refusals;
        for (const auto& pairing : explains_ ? calls_[call]->pairings : std::vector<Footprint::Pairing>()) {
            if (!overwrites.contains(pairing.output)) {
                if (++refusals[pairing.output] <= mostRefusals) {
                    refuse(pairing, ruleAgainst(pairing, call));
                }
            } else if (overwrites[pairing.output] == pairing.input) {
                record(pairing.input, pairing.output,
                       {.verdict = Decision::Verdict::Accepted,
                        .rule = "in_place",
                        .reason = fmt::format("{} overwrites {}, which its kernel is the last to read.",
                                              program_.nameOf(pairing.output), describe(pairing.input))});
            }
        }
    }

    void countLiveBytes() {
        std::vector<int64_t> changes(calls_.size() + 1);
        buffers_ = lives_;
        for (ValueId storage = 0; storage < count(lives_); ++storage) {
            const ValueId home = result_.homes[storage];
            buffers_[home].last = std::max(buffers_[home].last, lives_[storage].last);
            kept_[home] = kept_[home] || kept_[storage];
        }
        for (ValueId storage = 0; storage < count(lives_); ++storage) {
            if (const auto [first, last] = buffers_[storage];
                result_.homes[storage] == storage && first <= last) {
                changes[first] += program_.storageBytes(storage);
                changes[last + 1] -= program_.storageBytes(storage);
            }
        }
        std::partial_sum(changes.begin(), changes.end(), std::back_inserter(live_));
        result_.peakCall = static_cast<int>(std::ranges::max_element(live_) - live_.begin());
        result_.peakBytes = live_[result_.peakCall];
    }

    /// A buffer stays allocated while it waits for its next use, so it may wait only where that raises no
    /// peak.
    void takeFreedBuffers() {
        constexpr int longestWait = 64;
        std::vector<std::vector<ValueId>> endingAt(calls_.size());
        for (ValueId storage = 0; storage < count(lives_); ++storage) {
            if (result_.homes[storage] == storage && buffers_[storage].last >= 0 && !kept_[storage] &&
                isOurs(storage) && program_[storage].hasType) {
                endingAt[buffers_[storage].last].push_back(storage);
            }
        }
        std::vector<ValueId> firsts = result_.homes;
        for (int call = 0; call < count(calls_); ++call) {
            for (const ValueId storage :
                 calls_[call]->choosesItsMemory ? std::vector<ValueId>() : calls_[call]->made) {
                const int64_t bytes = program_.storageBytes(storage);
                const auto fits = [&](ValueId free) {
                    return program_.storageBytes(free) == bytes &&
                           (!isInput(firsts[free]) ||
                            program_[firsts[free]].dtype() == program_[storage].dtype());
                };
                for (int end = call - 1;
                     result_.homes[storage] == storage && end >= std::max(call - longestWait, 0); --end) {
                    if (const auto free = std::ranges::find_if(endingAt[end], fits);
                        free != endingAt[end].end()) {
                        std::for_each(live_.begin() + end + 1, live_.begin() + call,
                                      [&](int64_t& live) { live += bytes; });
                        firsts[storage] = firsts[*free];
                        record(*free, storage,
                               {.verdict = Decision::Verdict::Accepted,
                                .rule = "freed_buffer",
                                .reason = fmt::format("{} takes over {}, which nothing needs after step {}.",
                                                      program_.nameOf(storage), describe(*free), end)});
                        endingAt[end].erase(free);
                        break;
                    }
                    end = live_[end] + bytes > result_.peakBytes ? 0 : end;
                }
            }
        }
        for (ValueId& home : result_.homes) {
            home = firsts[home];
        }
    }

    const Program& program_;
    const Settings& settings_;
    bool explains_;
    std::vector<bool> kept_;
    std::vector<Life> lives_;   ///< Of each storage.
    std::vector<Life> buffers_; ///< The same, extended over those that are written over it.
    std::vector<const Footprint*> calls_;
    std::vector<int64_t> live_;
    Allocation result_;
};

} // namespace

Footprint footprintOf(const Program& program, const Group& group) {
    Footprint footprint{.choosesItsMemory = program[group.members[0]].kind == Value::Kind::Library};
    std::ranges::transform(group.reads, std::back_inserter(footprint.reads),
                           [&](ValueId read) { return program[read].storage; });
    footprint.made = group.isLibrary() ? group.members : std::vector<ValueId>();
    for (const LoopNest& nest : group.nests) {
        std::vector<ValueId> loaded;
        for (const Expr& expression : nest.expressions()) {
            if (expression.kind == Expr::Kind::Load) {
                addOnce(loaded, program[expression.value].storage);
            }
        }
        const OverwriteCheck check(program, group, nest);
        for (const Store& store : nest.stores) {
            const Value& value = program[store.value];
            (value.overwrites() ? footprint.reads : footprint.made).push_back(value.storage);
            for (const ValueId input : value.overwrites() ? std::vector<ValueId>() : loaded) {
                if (program[input].dtype() == value.dtype() && program.storageBytes(input) == value.bytes()) {
                    footprint.pairings.push_back({store.value, input, check.obstacleTo(store, input)});
                }
            }
        }
    }
    sortUnique(footprint.reads);
    return footprint;
}

Allocation allocate(const Program& program, const std::vector<Footprint>& footprints,
                    const std::vector<int>& order, const Settings& settings) {
    return Allocator(program, footprints, order, settings, true).run();
}

int64_t peakOf(const Program& program, const std::vector<Footprint>& footprints,
               const std::vector<int>& order, const Settings& settings) {
    return Allocator(program, footprints, order, settings, false).run().peakBytes;
}

std::vector<bool> keptStorages(const Program& program) {
    std::vector<bool> kept(program.values.size());
    for (const ValueId result : program.results()) {
        kept[program[result].storage] = true;
    }
    for (const Value& value : program.values) {
        kept[value.storage] =
            kept[value.storage] || (value.overwrites() && program[value.storage].kind == Value::Kind::Input);
    }
    return kept;
}

} // namespace fusebench
