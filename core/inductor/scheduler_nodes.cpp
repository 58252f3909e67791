#include "core/inductor/scheduler_nodes.h"

#include "core/formats/files/limits.h"
#include "core/inductor/imported_plan.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <set>
#include <utility>

namespace fusebench {
namespace {

/// Finds each group's call by the buffers that both write, which the wrapper calls by the same names.
class Linker {
public:
    Linker(const Evidence& evidence, Plan& plan)
        : evidence_(evidence), plan_(plan), taken_(plan.calls.size()) {
        for (int call = 0; call < count(plan.calls); ++call) {
            for (const Transfer& transfer : plan.calls[call].transfers) {
                if (transfer.isWrite) {
                    writers_[transfer.name].push_back(call);
                }
            }
        }
        for (size_t i = 0; evidence.ir() != nullptr && i < evidence.ir()->nodes.size(); ++i) {
            nodes_[evidence.ir()->nodes[i].name] = &evidence.ir()->nodes[i];
        }
        for (size_t i = 0; evidence.wrapper && i < evidence.wrapper->reuses.size(); ++i) {
            reuses_[evidence.wrapper->reuses[i].from] = evidence.wrapper->reuses[i].to;
        }
        for (size_t i = 0; evidence.log && i < evidence.log->nodes.size(); ++i) {
            origins_[evidence.log->nodes[i].name] = evidence.log->nodes[i].origins;
        }
    }

    void run() {
        for (int number = 0; const auto& group : finalGroups(evidence_)) {
            ++number;
            std::vector<std::optional<int>> calls;
            std::optional<int> first;
            for (const std::string& name : group) {
                first = earliest(first, calls.emplace_back(callOf(name)));
            }
            // A node whose buffer never leaves its kernel goes with the others. The wrapper may split a
            // group.
            for (size_t i = 0; i < group.size(); ++i) {
                const auto call = calls[i] ? calls[i] : first;
                plan_.schedulerNodes.push_back({group[i], call, number, origins_[group[i]]});
                if (call) {
                    taken_[*call] = true;
                }
                if (call && nodes_.contains(group[i])) {
                    addIndices(*nodes_.at(group[i]), plan_.calls[*call]);
                }
            }
        }
    }

private:
    std::optional<int> callOf(const std::string& name) {
        if (!nodes_.contains(name)) {
            return firstWriter("buf" + name.substr(std::min(name.find_first_of("0123456789"), name.size())),
                               false);
        }
        const IrNode& node = *nodes_.at(name);
        std::optional<int> found;
        for (const IrDependency& write : node.writes) {
            // A mutation's result goes by the name of what it overwrites.
            if (!node.mutates.empty()) {
                realNames_[write.buffer] = realName(node.mutates[0]);
            }
            found = earliest(found, firstWriter(realName(write.buffer), !node.mutates.empty()));
        }
        return found;
    }

    static std::optional<int> earliest(std::optional<int> a, std::optional<int> b) {
        return a && b ? std::min(a, b) : (a ? a : b);
    }

    const std::string& realName(const std::string& buffer) const {
        return realNames_.contains(buffer) ? realNames_.at(buffer) : buffer;
    }

    std::optional<int> firstWriter(const std::string& buffer, bool mustBeFree, int renamings = 0) {
        // The wrapper may rename a buffer before the kernel that first writes it, and then updates it in
        // place.
        if (const auto next = reuses_.find(buffer); writers_[buffer].empty() && next != reuses_.end() &&
                                                    next->second != buffer &&
                                                    renamings < limits::codeNesting.most) {
            const auto call = firstWriter(reuses_.extract(next).mapped(), mustBeFree, renamings + 1);
            append(writers_[buffer], call ? std::vector{*call} : std::vector<int>());
        }
        for (const int call : writers_[buffer]) {
            // One C++ function runs several groups.
            const auto& kernel = plan_.calls[call].kernel;
            if (!mustBeFree || !taken_[call] || (kernel && plan_.kernels[*kernel].kind.starts_with("cpp"))) {
                return call;
            }
        }
        return std::nullopt;
    }

    /// The IR's indices are in terms of whole loops, so those of two kernels can be compared.
    void addIndices(const IrNode& node, Call& call) {
        for (Transfer& transfer : call.transfers) {
            for (const IrDependency& dependency : transfer.isWrite ? node.writes : node.reads) {
                const bool isSame = realName(dependency.buffer) == transfer.name ||
                                    (!transfer.isWrite && reusedAs(dependency.buffer, transfer.name));
                if (isSame && !dependency.index.empty() && indexed_.insert(&transfer).second) {
                    transfer.index = dependency.index + " over " + dependency.ranges;
                }
            }
        }
    }

    bool reusedAs(const std::string& from, const std::string& to) {
        const auto found = reuses_.find(from);
        return found != reuses_.end() && found->second == to;
    }

    const Evidence& evidence_;
    Plan& plan_;
    std::vector<bool> taken_;
    std::map<std::string, std::vector<int>> writers_;
    std::map<std::string, const IrNode*> nodes_;
    std::map<std::string, std::vector<std::string>> origins_;
    std::map<std::string, std::string> realNames_;
    std::map<std::string, std::string> reuses_;
    std::set<const Transfer*> indexed_;
};

} // namespace

std::vector<std::string> membersOf(std::string_view name) {
    const auto parts = split(name, '_');
    return {parts.begin(), parts.end()};
}

std::string makerOf(const Evidence& evidence, const std::string& buffer) {
    for (size_t i = 0; evidence.ir() != nullptr && i < evidence.ir()->nodes.size(); ++i) {
        const IrNode& node = evidence.ir()->nodes[i];
        if (std::any_of(node.writes.begin(), node.writes.end(),
                        [&](const IrDependency& write) { return write.buffer == buffer; })) {
            return node.name;
        }
    }
    const bool usesOps =
        evidence.log && !evidence.log->nodes.empty() && evidence.log->nodes[0].name.starts_with("op");
    return usesOps ? replaceAll(buffer, "buf", "op") : buffer;
}

std::vector<std::vector<std::string>> finalGroups(const Evidence& evidence) {
    std::vector<std::vector<std::string>> groups;
    std::map<std::string, size_t> groupOf;
    const auto add = [&](const std::vector<std::string>& members) {
        const size_t target = groupOf.contains(members.at(0)) ? groupOf.at(members[0]) : groups.size();
        groups.resize(std::max(groups.size(), target + 1));
        for (const std::string& member : members) {
            const auto known = groupOf.find(member);
            if (known == groupOf.end() || known->second != target) {
                for (const std::string& moved : known == groupOf.end()
                                                    ? std::vector{member}
                                                    : std::exchange(groups[known->second], {})) {
                    groupOf[moved] = target;
                    groups[target].push_back(moved);
                }
            }
        }
    };
    for (size_t i = 0; evidence.ir() != nullptr && i < evidence.ir()->groups.size(); ++i) {
        std::vector<std::string> names;
        for (const int member : evidence.ir()->groups[i]) {
            names.push_back(evidence.ir()->nodes[member].name);
        }
        if (!names.empty()) {
            add(names);
        }
    }
    if (evidence.log && !evidence.irAfter) {
        for (const FusionLogNode& node : evidence.log->nodes) {
            add(membersOf(node.name));
        }
        for (const FusionLogEntry& entry : evidence.log->entries) {
            for (const std::string& name : entry.fused ? std::vector{entry.first + "_" + entry.second}
                                                       : std::vector{entry.first, entry.second}) {
                if (!name.empty()) {
                    add(membersOf(name));
                }
            }
        }
    }
    std::erase_if(groups, [](const auto& group) { return group.empty(); });
    return groups;
}

void linkSchedulerNodes(const Evidence& evidence, Plan& plan) {
    Linker(evidence, plan).run();
}

} // namespace fusebench
