#include "core/compiler/schedule/inlining.h"

#include "core/compiler/loops/lower.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// Who reads a value, looking through views and through the calls within one FX node.
struct Users {
    std::map<NodeId, double> shares; ///< The part of the value that each FX node reads.

    double reads() const {
        double total = 0;
        for (const auto& entry : shares) {
            total += entry.second;
        }
        return total;
    }
};

/// What computing a value where it is used costs.
struct Effort {
    int64_t ops = 0;
    std::map<ValueId, int64_t> loads; ///< The bytes read of each stored value.
    int reshapes = 0;                 ///< The most on any way to a load.
    bool isTranscendental = false;    ///< Whether any of its ops is.

    int64_t loadedBytes() const {
        int64_t total = 0;
        for (const auto& entry : loads) {
            total += entry.second;
        }
        return total;
    }
};

class Inliner {
public:
    Inliner(const Program& program, const Settings& settings, const Overrides& overrides)
        : program_(program), settings_(settings), overrides_(overrides), lastUsers_(program.values.size()),
          needed_(program.values.size()), users_(program.values.size()), costs_(program.values.size()),
          pieces_(program.values.size()) {
        result_.stored.resize(program.values.size());
        result_.pinned.resize(program.values.size());
    }

    Inlining run() {
        for (const ValueId result : program_.results()) {
            needed_[result] = true;
            result_.pinned[program_.baseOf(result)] = true;
        }
        for (ValueId id = count(program_.values) - 1; id >= 0; --id) {
            noteUses(id);
            noteVector(program_[id]);
            noteTables(program_[id]);
            if (program_[id].kind == Kind::Scatter) {
                auto& scatters = scatters_[program_[id].storage];
                scatters.insert(scatters.begin(), id);
            }
        }
        for (const Overrides::Pair& pair : overrides_.split) {
            for (const ValueId result : std::vector(program_.resultsByNode()[pair.first])) {
                splitOff_.insert(program_.baseOf(result));
            }
        }
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (needed_[id] && !result_.stored[id]) {
                decide(id);
            }
        }
        return std::move(result_);
    }

private:
    /// Runs backwards, so a value's users are all known when its turn comes.
    void noteUses(ValueId id) {
        const Value& value = program_[id];
        const bool isInLibrary = value.isExternal() && value.kind != Kind::Matmul;
        result_.pinned[id] =
            result_.pinned[id] || (value.overwrites() && program_[value.storage].kind == Kind::Input);
        needed_[id] = needed_[id] || isInLibrary || result_.pinned[id];
        if (!needed_[id]) {
            return;
        }
        const bool needsOwnLoops = (value.kind == Kind::Reduce && !value.isUnrolled) ||
                                   value.kind == Kind::Scan || value.kind == Kind::Scatter;
        result_.stored[id] = result_.stored[id] || value.isExternal() || result_.pinned[id] || needsOwnLoops;
        for (size_t position = 0; const ValueId operand : value.operands) {
            needed_[operand] = true;
            const int joined = value.kind == Kind::Concatenate ? count(value.operands) : 0;
            pieces_[operand] = std::max({pieces_[operand], joined, value.isView ? pieces_[id] : 0});
            lastUsers_[operand] = std::max(lastUsers_[operand], value.isView ? lastUsers_[id] : id);
            if (value.isExternal() || (value.overwrites() && position++ == 0)) {
                result_.stored[program_.baseOf(operand)] = true;
            } else if (!value.isView) {
                users_[operand].shares[value.node] = 1;
                if (isWidening(value) && value.bytes() > program_[operand].bytes() && !result_.stored[id]) {
                    widenings_[operand] = id;
                }
            } else {
                const auto part =
                    static_cast<double>(value.layout.elements()) /
                    static_cast<double>(std::max<int64_t>(program_[operand].layout.elements(), 1));
                for (const auto& [node, share] : users_[id].shares) {
                    double& total = users_[operand].shares[node];
                    total = std::min(1.0, total + share * std::min(part, 1.0));
                }
            }
        }
    }

    /// If the value is matrices times vectors, each row would compute its vector again.
    void noteVector(const Value& sum) {
        constexpr int64_t fewestRows = 64;
        if (sum.kind != Kind::Reduce || sum.reduction != Reduction::Sum || sum.dimensions.size() != 1) {
            return;
        }
        const Value& product = program_[sum.operands[0]];
        if (product.kind != Kind::Pointwise || product.op->name != "mul") {
            return;
        }
        const int fromLast = product.rank() - sum.dimensions[0];
        for (ValueId vector : product.operands) {
            const Sizes& sizes = program_[vector].sizes();
            const int64_t rows =
                product.layout.elements() / std::max<int64_t>(program_[vector].layout.elements(), 1);
            if (rows >= fewestRows && count(sizes) >= fromLast && sizes[sizes.size() - fromLast] > 1) {
                rowsOfProduct_[beforeViewsAndWidening(vector)] = rows;
            }
        }
    }

    /// A table, such as of a rotation's sines, is broadcast but varies along both rows and columns. So a
    /// kernel cannot take it out of its loops, as it does what is the same for a row or a column.
    void noteTables(const Value& user) {
        constexpr int64_t fewestRepeats = 4;
        constexpr int64_t fewestElements = 1 << 21; // Whose sines take as long as a launch.
        const int64_t elements = user.layout.elements();
        if (user.kind != Kind::Pointwise || elements < fewestElements) {
            return;
        }
        for (const ValueId operand : user.operands) {
            const ValueId table = beforeViewsAndWidening(operand);
            const int64_t entries = program_[table].layout.elements();
            const Sizes& sizes = program_[operand].sizes();
            const bool variesBothWays = !sizes.empty() && sizes.back() > 1 && entries > sizes.back();
            if (variesBothWays && elements / entries >= fewestRepeats) {
                repeatsOfTable_[table] = std::max(repeatsOfTable_[table], elements / entries);
            }
        }
    }

    ValueId beforeViewsAndWidening(ValueId id) const {
        while (program_[id].isView || isWidening(program_[id])) {
            id = program_[id].operands[0];
        }
        return id;
    }

    bool isWidening(const Value& value) const {
        return value.kind == Kind::Convert &&
               value.dtype() == arithmeticType(program_[value.operands[0]].dtype());
    }

    Effort costOf(const Value& value) const {
        Effort cost{value.isView || value.kind == Kind::Constant ? 0 : 1, {}};
        cost.isTranscendental = value.kind == Kind::Pointwise && value.op->accuracy == Accuracy::Library;
        std::vector<ValueId> operands = value.operands;
        if (value.kind != Kind::Concatenate) { // That reads each piece at a position of its own.
            sortUnique(operands);
        }
        for (const ValueId operand : operands) {
            const Effort part =
                result_.stored[operand] ? Effort{0, {{operand, program_[operand].bytes()}}} : costs_[operand];
            const int64_t times = value.isUnrolled ? program_[operand].layout.elements() /
                                                         std::max<int64_t>(value.layout.elements(), 1)
                                                   : 1;
            cost.ops = std::min<int64_t>(cost.ops + times * (part.ops + (value.isUnrolled ? 1 : 0)), 1 << 30);
            cost.isTranscendental = cost.isTranscendental || part.isTranscendental;
            cost.reshapes = std::max(cost.reshapes, part.reshapes + (program_.regroups(value) ? 1 : 0));
            for (const auto& [load, bytes] : part.loads) {
                const int64_t reachable =
                    times * value.layout.elements() * elementBytes(program_[load].dtype());
                cost.loads[load] = std::max(cost.loads[load], std::min(bytes, reachable));
            }
        }
        return cost;
    }

    void decide(ValueId id) {
        const Value& value = program_[id];
        costs_[id] = costOf(value);
        if (value.isView || ((!value.isNodeResult || value.kind == Kind::Constant) &&
                             !splitOff_.contains(id) && !overwriterOf(id))) {
            return;
        }
        const Decision decision = judge(id);
        result_.stored[id] = decision.verdict == Decision::Verdict::Refused;
        for (const auto& entry : users_[id].shares) {
            result_.decisions.push_back(decision);
            result_.decisions.back().first = program_.nameOf(id);
            result_.decisions.back().second = program_.graph.nodes[entry.first].name;
        }
    }

    /// A scatter that replaces something which the value reads, before the value's last user has run.
    std::optional<ValueId> overwriterOf(ValueId id) const {
        for (const auto& load : costs_[id].loads) {
            if (const auto found = scatters_.find(program_[load.first].storage); found != scatters_.end()) {
                const auto next = std::ranges::upper_bound(found->second, load.first);
                if (next != found->second.end() && *next <= lastUsers_[id]) {
                    return *next;
                }
            }
        }
        return std::nullopt;
    }

    /// A reshape after a permutation can multiply an index's terms, and its bound by the number of elements.
    /// So this says whether there is no room for another.
    bool isTangled(ValueId id) const {
        constexpr int mostTerms = 256;
        const int64_t elements = program_[id].layout.elements();
        if (costs_[id].reshapes < 2 || elements == 0) {
            return false;
        }
        bool found = false;
        lowerValue(program_, result_.stored, id).nest.forEachIndex([&](const Index& index) {
            int terms = 0;
            index.forEachLevel([&](const Index& level, int64_t) { terms += count(level.terms()); });
            found = found || terms > mostTerms ||
                    index.magnitude() > std::max(1024 * elements, (int64_t{1} << 60) / elements);
        });
        return found;
    }

    /// Work that inlining would repeat, though it adds next to no bytes.
    std::optional<std::string> whyTooRepetitive(ValueId id) const {
        constexpr int64_t fewOps = 3; // As in a norm's 1 + weight.
        const bool isCheap = costs_[id].ops <= fewOps && !costs_[id].isTranscendental;
        const std::string& name = program_.nameOf(id);
        if (const auto rows = rowsOfProduct_.find(id); rows != rowsOfProduct_.end() && !isCheap) {
            return fmt::format("each of the {} rows of a product would compute {} again.", rows->second,
                               name);
        }
        if (const auto repeats = repeatsOfTable_.find(id);
            repeats != repeatsOfTable_.end() && costs_[id].isTranscendental) {
            return fmt::format("{} is broadcast, and each of its elements would be computed {} times.", name,
                               repeats->second);
        }
        // Along a chain of small tensors, each user would load all those before it.
        constexpr size_t mostRepeatedLoads = 16;
        const int64_t users = count(users_[id].shares);
        if (users > 1 && costs_[id].loads.size() > mostRepeatedLoads) {
            return fmt::format("each of the {} of {} would load {} tensors.", counted(users, "user"), name,
                               costs_[id].loads.size());
        }
        return std::nullopt;
    }

    /// The bytes that its users move if they compute it from what `source` loads, and if it is stored.
    std::pair<int64_t, int64_t> trafficOf(ValueId id, ValueId source) const {
        const double reads = std::max(users_[id].reads(), 1.0);
        const auto loaded = static_cast<double>(costs_[source].loadedBytes());
        return {static_cast<int64_t>(reads * loaded),
                static_cast<int64_t>(loaded + (reads + 1) * static_cast<double>(program_[id].bytes()))};
    }

    /// A wider copy of it that would be stored, were the value itself not.
    std::optional<ValueId> costlyWideningOf(ValueId id) const {
        const auto widening = widenings_.find(id);
        if (widening == widenings_.end()) {
            return std::nullopt;
        }
        const auto [recomputing, storing] = trafficOf(widening->second, id);
        return recomputing > storing ? std::optional(widening->second) : std::nullopt;
    }

    Decision judge(ValueId id) const {
        const std::string& name = program_.nameOf(id);
        const int64_t users = count(users_[id].shares);
        const auto [recomputing, storing] = trafficOf(id, id);
        const std::optional<int64_t> saving = (storing - recomputing) / std::max<int64_t>(users, 1);
        const auto refuse = [&](Decision::Class basis, const char* rule, std::string reason) {
            return Decision{.basis = basis, .rule = rule, .reason = std::move(reason), .bytesSaved = saving};
        };
        if (const auto scatter = overwriterOf(id)) {
            return refuse(
                Decision::Class::Illegal, "overwritten",
                fmt::format("Not inlined: {} reads what {} overwrites.", name, program_.nameOf(*scatter)));
        }
        if (splitOff_.contains(id)) {
            return refuse(Decision::Class::Forced, "split",
                          fmt::format("Not inlined: a split needs {} stored.", name));
        }
        if (overrides_.cuts.contains(id)) {
            return refuse(Decision::Class::Heuristic, "max_peak_increase",
                          fmt::format("Not inlined: all that {} reads would stay alive until its user runs, "
                                      "and raise the peak.",
                                      name));
        }
        if (isTangled(id)) {
            return refuse(
                Decision::Class::Illegal, "tangled_index",
                fmt::format("Not inlined: after {}, the index arithmetic of {} has no room for more.",
                            counted(costs_[id].reshapes, "reshape"), name));
        }
        if (overrides_.inlined.contains(program_[id].node)) {
            return {.verdict = Decision::Verdict::Accepted,
                    .basis = Decision::Class::Forced,
                    .rule = "inlined",
                    .reason = fmt::format("Forced: {} is computed again for each of its {}.", name,
                                          counted(users, "user")),
                    .bytesSaved = saving};
        }
        if (!settings_.inlining) {
            return refuse(Decision::Class::Forced, "inlining", "Inlining is switched off.");
        }
        if (costs_[id].ops > settings_.maxInlineOps) {
            return refuse(Decision::Class::Heuristic, "max_inline_ops",
                          fmt::format("Not inlined: {} takes {} operations, and max_inline_ops is {}.", name,
                                      costs_[id].ops, settings_.maxInlineOps));
        }
        // A concatenation has the code of all its pieces.
        if (costs_[id].ops > 1 && costs_[id].ops * pieces_[id] > settings_.maxFusionOps && users > 1) {
            return refuse(
                Decision::Class::Heuristic, "max_fusion_ops",
                fmt::format(
                    "Not inlined: {} takes {} operations, as one of {} pieces, and max_fusion_ops is {}.",
                    name, costs_[id].ops, pieces_[id], settings_.maxFusionOps));
        }
        const std::string comparison =
            fmt::format("computing {} for each of its {} moves {}, and storing it {}.", name,
                        counted(users, "user"), formatBytes(recomputing), formatBytes(storing));
        if (recomputing > storing) {
            return refuse(Decision::Class::Heuristic, "recompute_cost", "Not inlined: " + comparison);
        }
        if (const auto widening = costlyWideningOf(id)) {
            return refuse(
                Decision::Class::Heuristic, "recompute_cost",
                fmt::format(
                    "Not inlined: {} is stored in place of {}, which has the same values in more bytes.",
                    name, program_.nameOf(*widening)));
        }
        if (const auto reason = whyTooRepetitive(id)) {
            return refuse(Decision::Class::Heuristic, "recompute_cost", "Not inlined: " + *reason);
        }
        return {.verdict = Decision::Verdict::Accepted,
                .rule = "inlined",
                .reason = users > 1
                              ? "Inlined: " + comparison
                              : fmt::format("Inlined: {} is computed where its only user needs it.", name),
                .bytesSaved = saving};
    }

    const Program& program_;
    const Settings& settings_;
    const Overrides& overrides_;
    std::vector<ValueId> lastUsers_;
    std::map<ValueId, std::vector<ValueId>> scatters_; ///< Into each storage, in order.
    std::set<ValueId> splitOff_;
    std::map<ValueId, ValueId> widenings_;     ///< For a value, its first copy in a wider type.
    std::map<ValueId, int64_t> rowsOfProduct_; ///< For each vector that a matrix multiplies.
    std::map<ValueId, int64_t> repeatsOfTable_;
    std::vector<bool> needed_;
    std::vector<Users> users_;
    std::vector<Effort> costs_;
    std::vector<int> pieces_; ///< Of the longest concatenation that a value goes into.
    Inlining result_;
};

} // namespace

Inlining decideInlining(const Program& program, const Settings& settings, const Overrides& overrides) {
    return Inliner(program, settings, overrides).run();
}

} // namespace fusebench
