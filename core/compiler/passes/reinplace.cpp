#include "core/compiler/passes/reinplace.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Value::Kind;
using Class = Decision::Class;
using Refusal = std::optional<Decision>;

Decision refusal(Class basis, const char* rule, std::string reason) {
    return {.basis = basis, .rule = rule, .reason = std::move(reason)};
}

class Check {
public:
    Check(const Program& program, bool isOn)
        : program_(program), isOn_(isOn), lastReaders_(program.values.size(), -1) {
        for (ValueId id = 0; id < count(program.values); ++id) {
            const Value& value = program[id];
            for (const ValueId operand : value.isView ? std::vector<ValueId>() : value.operands) {
                lastReaders_[program[operand].storage] = value.node;
            }
            if (value.kind == Kind::Mutation) {
                copiesInto_[value.storage].push_back(id);
            }
        }
        // A site that replaces all of its target reads none of it, until it is done in place itself.
        for (const ScatterSite& site : program.scatters) {
            NodeId& last = lastReaders_[program[site.target].storage];
            last = std::max(last, site.node);
        }
        for (const ValueId result : program.results()) {
            returned_.insert(program[result].storage);
        }
    }

    Reinplacing run() {
        Reinplacing result;
        for (const ScatterSite& site : program_.scatters) {
            Decision decision = judge(site);
            decision.kind = Decision::Kind::Reinplace;
            decision.first = nameOf(site.node);
            decision.second = program_.nameOf(site.target);
            decision.setting = "reinplace";
            if (decision.verdict == Decision::Verdict::Accepted) {
                result.inPlace.insert(site.node);
                movedInto_[program_[site.result].storage] = memoryOf(site);
            }
            result.decisions.push_back(std::move(decision));
        }
        return result;
    }

private:
    const std::string& nameOf(NodeId node) const { return program_.graph.nodes[node].name; }

    /// The storage that the target really lies in, after the scatters accepted so far.
    ValueId memoryOf(const ScatterSite& site) const {
        const auto moved = movedInto_.find(program_[site.target].storage);
        return moved == movedInto_.end() ? program_[site.target].storage : moved->second;
    }

    bool isInInput(const ScatterSite& site) const { return program_[memoryOf(site)].kind == Kind::Input; }

    Decision judge(const ScatterSite& site) const {
        const Value& base = program_[program_.baseOf(site.target)];
        // A value that is computed anyway is computed straight into the scatter's memory.
        const bool isStoredAnyway =
            base.isExternal() || base.kind == Kind::Scatter || movedInto_.contains(base.storage);
        const int64_t saved = isStoredAnyway ? 2 * program_[site.target].bytes() : 0;
        for (const auto rule : {&Check::overlapping, &Check::usedLater, &Check::callersInput, &Check::partial,
                                &Check::betterAsPointwise, &Check::switchedOff}) {
            if (Refusal refused = (this->*rule)(site)) {
                refused->reason = fmt::format("Not in place, so it makes a new {}: {}.",
                                              formatBytes(program_[site.target].bytes()), refused->reason);
                refused->bytesSaved = saved;
                return *refused;
            }
        }
        const std::string name = program_.nameOf(memoryOf(site));
        return {.verdict = Decision::Verdict::Accepted,
                .rule = "in_place",
                .reason = fmt::format("In place in the {} of {}: nothing needs the old contents{}.",
                                      formatBytes(program_[site.target].bytes()), name,
                                      isInInput(site) ? ", which a copy_ overwrites anyway" : ""),
                .bytesSaved = saved};
    }

    Refusal overlapping(const ScatterSite& site) const {
        if (!program_[site.target].layout.mayOverlapItself()) {
            return std::nullopt;
        }
        return refusal(Class::Illegal, "overlapping_target",
                       "several elements of " + program_.nameOf(site.target) + " may share their memory");
    }

    Refusal usedLater(const ScatterSite& site) const {
        const ValueId storage = program_[site.target].storage;
        const std::string& name = program_.nameOf(storage);
        if (std::ranges::any_of(site.sources,
                                [&](ValueId source) { return program_[source].storage == storage; })) {
            return refusal(Class::Illegal, "used_later", "it reads " + name + " while it writes");
        }
        if (lastReaders_[storage] > site.node) {
            return refusal(Class::Illegal, "used_later",
                           fmt::format("{} still needs the old {}", nameOf(lastReaders_[storage]), name));
        }
        if (returned_.contains(storage) && program_[storage].kind != Kind::Input) {
            return refusal(Class::Illegal, "used_later", "the graph returns the old " + name);
        }
        return std::nullopt;
    }

    Refusal callersInput(const ScatterSite& site) const {
        if (!isInInput(site)) {
            return std::nullopt;
        }
        const ValueId input = memoryOf(site);
        const ValueId result = program_[site.result].storage;
        const std::string& name = program_.nameOf(input);
        const auto copies = copiesInto_.find(input);
        const auto isWhole = [&](const View& view) {
            return view.extentBytes() == program_.storageBytes(input) &&
                   view.offset == program_[input].layout.offset &&
                   view.elements() == program_[input].layout.elements();
        };
        const bool isViewed = program_[site.target].isView;
        if (copies == copiesInto_.end() || copies->second.size() > 1 ||
            !isWhole(program_[copies->second[0]].layout) ||
            (program_[program_.baseOf(site.target)].kind == Kind::Input &&
             !isWhole(program_[program_.baseOf(site.target)].layout))) {
            return refusal(Class::Illegal, "graph_input",
                           fmt::format("{}{} is an input of the graph, and no copy_ overwrites all of it",
                                       isViewed ? program_.nameOf(site.target) + " is a view, and " : "",
                                       name));
        }
        const NodeId copy = program_[copies->second[0]].node;
        if (lastReaders_[result] > copy || returned_.contains(result)) {
            return refusal(Class::Illegal, "graph_input",
                           fmt::format("its result is needed after {} has overwritten the input {}",
                                       nameOf(copy), name));
        }
        return std::nullopt;
    }

    Refusal partial(const ScatterSite& site) const {
        const ValueId base = program_.baseOf(site.target);
        if (program_[site.target].layout.elements() == program_[base].layout.elements()) {
            return std::nullopt;
        }
        return refusal(Class::Heuristic, "partial_target",
                       fmt::format("its result would keep all {} of {} alive",
                                   formatBytes(program_[base].bytes()), program_.nameOf(base)));
    }

    Refusal betterAsPointwise(const ScatterSite& site) const {
        const bool isStoredOnBothSides = program_[program_.baseOf(site.target)].isExternal() &&
                                         returned_.contains(program_[site.result].storage);
        if (!site.canBePointwise || isInInput(site) || isStoredOnBothSides) {
            return std::nullopt;
        }
        return refusal(Class::Heuristic, "fuses_instead",
                       "as a choice for each element it can fuse with its neighbours");
    }

    Refusal switchedOff(const ScatterSite& /*site*/) const {
        return isOn_ ? std::nullopt
                     : Refusal(refusal(Class::Forced, "reinplace", "reinplacing is switched off"));
    }

    const Program& program_;
    bool isOn_;
    std::vector<NodeId> lastReaders_; ///< For each storage.
    std::map<ValueId, std::vector<ValueId>> copiesInto_;
    std::set<ValueId> returned_;
    std::map<ValueId, ValueId> movedInto_;
};

} // namespace

Reinplacing checkScatters(const Program& program, bool isOn) {
    return Check(program, isOn).run();
}

} // namespace fusebench
