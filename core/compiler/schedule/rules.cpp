#include "core/compiler/schedule/rules.h"

#include "core/compiler/loops/normalize.h"
#include "core/compiler/loops/shape.h"
#include "core/compiler/schedule/align.h"
#include "core/compiler/schedule/crosswise.h"
#include "core/compiler/schedule/group_graph.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Refusal = std::optional<Decision>;

Decision illegal(const char* rule, std::string reason) {
    return {.basis = Decision::Class::Illegal, .rule = rule, .reason = std::move(reason)};
}

Decision unwise(const char* rule, std::string reason) {
    return {.basis = Decision::Class::Heuristic, .rule = rule, .reason = std::move(reason)};
}

int64_t traffic(const Program& program, const LoopNest& nest) {
    int64_t bytes = 0;
    for (const Access& access : accessesOf(program, nest)) {
        bytes += access.bytes;
    }
    return bytes;
}

/// The bytes that neighbouring threads would reach far apart, wasting most of each memory transaction.
int64_t scatteredBytes(const Program& program, const LoopNest& nest) {
    const NestShape shape = shapeOf(program, nest);
    int64_t bytes = 0;
    for (const Access& access : accessesOf(program, nest)) {
        const bool tiled = shape.hasNoRows() && std::abs(access.address.coefficient(shape.laneAxis - 1)) == 1;
        bytes += std::abs(access.address.coefficient(shape.laneAxis)) > 1 && !tiled ? access.bytes : 0;
    }
    return bytes;
}

/// How many expressions of the nests differ in more than their indices, which aligning the loops may change.
int64_t distinctOperations(const LoopNest& first, const LoopNest& second) {
    std::vector<uint64_t> hashes = first.hashes();
    append(hashes, second.hashes());
    sortUnique(hashes);
    return count(hashes);
}

class Judge {
public:
    Judge(const Program& program, const Settings& settings, const Proposal& proposal)
        : program_(program), settings_(settings), proposal_(proposal) {}

    Judgement run() const {
        for (const auto rule :
             {&Judge::libraryCall, &Judge::callBetween, &Judge::scatterConflict, &Judge::surelyTooLarge}) {
            if (const Refusal refusal = (this->*rule)()) {
                return {*refusal, std::nullopt};
            }
        }
        // Each shared tensor suggests one way to pair the loops. The first refusal is the one reported.
        std::optional<Judgement> refused;
        for (const auto& addresses : sharedAccesses()) {
            Judgement judgement = judgeAligned(addresses);
            if (judgement.fused || judgement.isDeferred) {
                return judgement;
            }
            refused = refused ? refused : judgement;
        }
        return refused.value_or(Judgement{unwise("no_shared_data", "They share no data."), std::nullopt});
    }

private:
    const LoopNest& nest(int side) const { return (side == 0 ? proposal_.first : proposal_.second).nest(); }

    bool isVertical() const {
        return std::any_of(proposal_.second.reads.begin(), proposal_.second.reads.end(),
                           [&](ValueId read) { return contains(proposal_.first.members, read); });
    }

    /// The addresses at which both nests touch one tensor, largest first.
    std::vector<std::array<Index, 2>> sharedAccesses() const {
        std::multimap<int64_t, std::array<Index, 2>, std::greater<>> bySize;
        const auto seconds = accessesOf(program_, nest(1));
        for (const Access& a : accessesOf(program_, nest(0))) {
            for (const Access& b : seconds) {
                if (a.value == b.value) {
                    bySize.emplace(std::min(a.bytes, b.bytes), std::array{a.address, b.address});
                }
            }
        }
        constexpr int mostTries = 4;
        std::vector<std::array<Index, 2>> shared;
        for (auto entry = bySize.begin(); entry != bySize.end() && count(shared) < mostTries; ++entry) {
            addOnce(shared, entry->second);
        }
        if (shared.empty() && proposal_.isForced) {
            shared.emplace_back();
        }
        return shared;
    }

    Judgement judgeAligned(const std::array<Index, 2>& addresses) const {
        const auto alignment = align({&nest(0), &nest(1)}, addresses);
        if (!alignment) {
            return {differentLoops(), std::nullopt};
        }
        const auto turned = sideToTurn(program_, {&nest(0), &nest(1)}, *alignment);
        if (const Refusal refusal = turned ? std::nullopt : unlikeDomains(*alignment)) {
            return {*refusal, std::nullopt};
        }
        const bool reorders = !turned && alignment->orderOf(0) != alignment->orderOf(1);
        if ((reorders && !proposal_.mayReorder) || (turned && !proposal_.mayCross)) {
            return {.isDeferred = true};
        }
        LoopNest merged;
        Refusal refusal = merge(*alignment, turned, merged);
        refusal = refusal ? refusal : unsafeMutation(merged);
        if (refusal) {
            return {*refusal, std::nullopt};
        }
        std::erase_if(merged.stores, [&](const Store& store) { return !proposal_.staysStored(store.value); });
        LoopNest fused = normalizeLive(program_, std::move(merged));
        if (const Refusal crossed = crossedScans(fused)) {
            return {*crossed, std::nullopt};
        }
        if (const auto obstacle = obstacleToCrossing(program_, fused)) {
            return {
                illegal("different_reductions", "They reduce along different axes, and " + *obstacle + "."),
                std::nullopt};
        }
        Judgement judgement{weigh(fused)};
        if (reorders && judgement.decision.verdict == Decision::Verdict::Accepted) {
            judgement.loopOrder = judgeReordering(addresses, judgement.decision);
        }
        if (judgement.decision.verdict == Decision::Verdict::Accepted) {
            judgement.fused = combined(program_, proposal_.first, proposal_.second, {std::move(fused)});
        }
        return judgement;
    }

    /// For a legal fusion.
    Decision weigh(const LoopNest& fused) const {
        const int64_t apart = traffic(program_, nest(0)) + traffic(program_, nest(1));
        const int64_t saved = apart - traffic(program_, fused);
        Refusal refusal = proposal_.veto;
        for (const auto rule :
             {&Judge::switchedOff, &Judge::tooLittleShared, &Judge::tooFarApart, &Judge::tooLarge,
              &Judge::tooFewRows, &Judge::crossingDoesNotPay, &Judge::conflictingLayouts}) {
            refusal = refusal || proposal_.isForced ? refusal : (this->*rule)(fused, saved);
        }
        if (refusal) {
            refusal->bytesSaved = saved;
            return *refusal;
        }
        return {.verdict = Decision::Verdict::Accepted,
                .basis = proposal_.isForced ? Decision::Class::Forced : Decision::Class::Heuristic,
                .rule = proposal_.isForced ? "forced" : "bytes_saved",
                .reason = fmt::format("{} {}: one kernel over {} moves {} where two moved {}.",
                                      proposal_.isForced ? "Forced to fuse" : "Fused",
                                      isVertical() ? "vertically" : "horizontally",
                                      shapeOf(program_, fused).describe(), formatBytes(apart - saved),
                                      formatBytes(apart)),
                .bytesSaved = saved};
    }

    /// If reordering is switched off, the fusion is refused with it.
    Decision judgeReordering(const std::array<Index, 2>& addresses, Decision& fusion) const {
        const std::string walks =
            fmt::format("one walks their common tensor at [{}] over {}, the other at [{}] over {}",
                        addresses[0].toString(), formatList(nest(0).axes), addresses[1].toString(),
                        formatList(nest(1).axes));
        if (!settings_.loopOrder && !proposal_.isForced) {
            fusion = {.basis = Decision::Class::Forced,
                      .rule = "loop_order",
                      .reason = "Reordering loops is switched off, and " + walks + ".",
                      .bytesSaved = fusion.bytesSaved};
        }
        Decision decision = fusion;
        decision.kind = Decision::Kind::LoopOrder;
        decision.rule = "loop_order";
        if (decision.verdict == Decision::Verdict::Accepted) {
            decision.reason =
                fmt::format("Reordered, to save {}: {}.", formatBytes(fusion.bytesSaved.value_or(0)), walks);
        }
        return decision;
    }

    // Legality.

    Refusal libraryCall() const {
        for (const Group* group : {&proposal_.first, &proposal_.second}) {
            if (group->isLibrary() || group->isTemplate) {
                const Node& node = program_.graph.nodes[program_[group->members[0]].node];
                return illegal("library_call",
                               group->isTemplate
                                   ? node.name + " is in a template, which takes only epilogues."
                                   : fmt::format("{} is a library call ({}).", node.name, node.target));
            }
        }
        return std::nullopt;
    }

    Refusal callBetween() const {
        if (!proposal_.between) {
            return std::nullopt;
        }
        return illegal("step_between", fmt::format("{} must run after the first and before the second.",
                                                   program_.nameOf(*proposal_.between)));
    }

    /// Any thread may write any element of a scatter's target, so nothing else in its kernel may touch that.
    Refusal scatterConflict() const {
        for (const int side : {0, 1}) {
            for (const Store& store : nest(side).stores) {
                const ValueId storage = program_[store.value].storage;
                const auto touches = [&](const Access& other) {
                    return program_[other.value].storage == storage;
                };
                if (store.item && std::ranges::any_of(accessesOf(program_, nest(1 - side)), touches)) {
                    return illegal("scatter",
                                   fmt::format("{} scatters into {}, which the other kernel also uses. Only "
                                               "the end of a launch orders the two.",
                                               program_.nameOf(store.value), program_.nameOf(storage)));
                }
            }
        }
        return std::nullopt;
    }

    static Refusal crossedScans(const LoopNest& fused) {
        const Index along = fused.has(Expr::Kind::Scan) ? fused.positionIn(fused.reducedAxes()) : Index();
        const auto crosses = [&](const Expr& each) {
            return each.kind == Expr::Kind::Scan && each.index != along;
        };
        return std::ranges::any_of(fused.expressions(), crosses)
                   ? Refusal(illegal("different_reductions", "They scan a row in different orders."))
                   : std::nullopt;
    }

    Decision differentLoops() const {
        return illegal("different_loops", fmt::format("Their loops do not match: {} against {}.",
                                                      shapeOf(program_, nest(0)).describe(),
                                                      shapeOf(program_, nest(1)).describe()));
    }

    /// Each side must cover the whole domain, or be pointwise over just the rows of the other's reduction.
    Refusal unlikeDomains(const Alignment& alignment) const {
        const std::array reduced{alignment.imageOf(0, nest(0).reducedAxes()),
                                 alignment.imageOf(1, nest(1).reducedAxes())};
        for (const int side : {0, 1}) {
            const auto& missing = alignment.missing[side];
            if (!missing.empty() && (!reduced[side].empty() || missing != reduced[1 - side])) {
                return differentLoops();
            }
        }
        if (!reduced[0].empty() && !reduced[1].empty() && reduced[0] != reduced[1]) {
            return illegal("different_reductions",
                           fmt::format("They reduce along different axes: {} against {}.",
                                       shapeOf(program_, nest(0)).describe(),
                                       shapeOf(program_, nest(1)).describe()));
        }
        return std::nullopt;
    }

    /// Within one kernel a thread can use only what it has itself computed. So wherever the second
    /// nest loads what the first stores, the two addresses must be equal.
    Refusal merge(const Alignment& alignment, std::optional<int> turned, LoopNest& merged) const {
        LoopNest crosswise = turned ? nest(*turned) : LoopNest();
        crosswise.turnCrosswise();
        merged.axes = alignment.axes;
        copyStores(turned == 0 ? crosswise : nest(0), alignment.maps[0], merged);
        const std::vector<Store> written = merged.stores;
        Refusal refusal;
        copyStores(turned == 1 ? crosswise : nest(1), alignment.maps[1], merged,
                   [&](const Expr& load) -> std::optional<ExprId> {
                       const auto store = std::find_if(written.begin(), written.end(),
                                                       [&](const Store& s) { return s.value == load.value; });
                       if (store == written.end()) {
                           return std::nullopt;
                       }
                       if (store->address != load.index && !refusal) {
                           refusal = illegal(
                               "index_mismatch",
                               fmt::format("{} is written at [{}] but read at [{}], over the loops {}.",
                                           program_.nameOf(load.value), store->address.toString(),
                                           load.index.toString(), formatList(merged.axes)));
                       }
                       return store->expression;
                   });
        return refusal;
    }

    /// As a batch norm's running statistics are: read and written only with a row's results, which one thread
    /// does.
    bool isTouchedOnlyAfterRows(const LoopNest& merged, ValueId storage) const {
        const auto reduced = merged.reducedAxes();
        const auto& expressions = merged.expressions();
        std::vector<bool> readsIt;
        const auto anyReadsIt = [&](const std::vector<ExprId>& ids) {
            return std::ranges::any_of(ids, [&](ExprId id) { return readsIt[id]; });
        };
        for (const Expr& each : expressions) {
            readsIt.push_back((each.kind == Expr::Kind::Load && program_[each.value].storage == storage) ||
                              anyReadsIt(each.dependencies()));
            if (each.isCrosswise || each.kind == Expr::Kind::Scan ||
                (each.kind == Expr::Kind::Reduce && readsIt.back())) {
                return false;
            }
        }
        const int64_t rows = product(merged.axes) / merged.extentOf(reduced);
        return std::ranges::all_of(merged.stores, [&](const Store& store) {
            const bool isForEachRow =
                !store.item && program_[store.value].layout.elements() == rows &&
                std::ranges::none_of(reduced, [&](int axis) { return store.address.usesAxis(axis); });
            return isForEachRow ||
                   (program_[store.value].storage != storage && !anyReadsIt(store.dependencies()));
        });
    }

    /// An input may be overwritten only by the thread that has read the same element, and has no use for it
    /// again.
    Refusal unsafeMutation(const LoopNest& merged) const {
        const auto accesses = accessesOf(program_, merged);
        for (const Store& store : merged.stores) {
            if (program_[store.value].kind != Value::Kind::Mutation) {
                continue;
            }
            const ValueId storage = program_[store.value].storage;
            if (!merged.reducedAxes().empty() && !isTouchedOnlyAfterRows(merged, storage)) {
                return illegal(
                    "mutation",
                    fmt::format("{} is overwritten, and the threads of a reduction share their reads.",
                                program_.nameOf(storage)));
            }
            for (const Access& other : accesses) {
                if (other.value != store.value && program_[other.value].storage == storage &&
                    (other.isStore || other.address != store.address ||
                     other.dtype != program_[store.value].dtype())) {
                    return illegal("mutation",
                                   fmt::format("{} is overwritten at [{}] but also {} at [{}].",
                                               program_.nameOf(storage), store.address.toString(),
                                               other.isStore ? "written" : "read", other.address.toString()));
                }
            }
        }
        return std::nullopt;
    }

    // Heuristics. Each sees the fused nest and the bytes that it saves.

    Refusal switchedOff(const LoopNest& /*fused*/, int64_t /*saved*/) const {
        if (settings_.fusion) {
            return std::nullopt;
        }
        return Decision{
            .basis = Decision::Class::Forced, .rule = "fusion", .reason = "Fusion is switched off."};
    }

    Refusal tooLittleShared(const LoopNest& fused, int64_t saved) const {
        // Below a mebibyte, the launch that fusing saves matters more than any bytes. And a short
        // pointwise kernel has registers to spare.
        const bool isShort =
            fused.reducedAxes().empty() && count(fused.expressions()) <= settings_.maxInlineOps;
        const int64_t total = traffic(program_, fused);
        if (isVertical() || (saved > 0 && (isShort || total < 1 << 20 || saved >= total / 100))) {
            return std::nullopt;
        }
        if (saved <= 0) {
            return unwise("no_shared_data", "They read the same tensor, but at different indices.");
        }
        return unwise("little_shared_data",
                      fmt::format("They share only {} of {}, too little to pay for the registers.",
                                  formatBytes(saved), formatBytes(total)));
    }

    Refusal tooFarApart(const LoopNest& /*fused*/, int64_t /*saved*/) const {
        if (isVertical() || proposal_.distance <= settings_.maxFusionDistance) {
            return std::nullopt;
        }
        return unwise("max_fusion_distance",
                      fmt::format("{} values lie between them, and max_fusion_distance is {}: "
                                  "fusing would keep buffers alive for longer.",
                                  proposal_.distance, settings_.maxFusionDistance));
    }

    /// Known without merging the nests.
    Refusal surelyTooLarge() const {
        const int64_t apart = count(nest(0).expressions()) + count(nest(1).expressions());
        if (proposal_.isForced || apart <= settings_.maxFusionOps) {
            return std::nullopt;
        }
        const auto isForwarded = [&](ValueId read) {
            return std::ranges::binary_search(proposal_.first.members, read);
        };
        const int64_t least =
            distinctOperations(nest(0), nest(1)) - std::ranges::count_if(proposal_.second.reads, isForwarded);
        if (least <= settings_.maxFusionOps) {
            return std::nullopt;
        }
        return unwise("max_fusion_ops",
                      fmt::format("The kernel would have at least {} operations, and max_fusion_ops is {}.",
                                  least, settings_.maxFusionOps));
    }

    Refusal tooLarge(const LoopNest& fused, int64_t /*saved*/) const {
        if (count(fused.expressions()) <= settings_.maxFusionOps) {
            return std::nullopt;
        }
        return unwise("max_fusion_ops",
                      fmt::format("The kernel would have {} operations, and max_fusion_ops is {}.",
                                  fused.expressions().size(), settings_.maxFusionOps));
    }

    /// A kernel that uses a reduction's result within the row cannot split that row over blocks.
    Refusal tooFewRows(const LoopNest& fused, int64_t /*saved*/) const {
        const NestShape shape = shapeOf(program_, fused);
        const int64_t blocks = shape.independentBlocks();
        constexpr int64_t enoughBlocks = 128;
        if (shape.passes == 1 || blocks >= enoughBlocks ||
            shape.elements() / blocks < settings_.splitMinElements) {
            return std::nullopt;
        }
        return unwise("too_few_rows",
                      fmt::format("The second needs the finished reduction over {}, so only {} could work. "
                                  "Apart, the reduction is split over the whole device.",
                                  shape.describe(), counted(blocks, "thread block")));
    }

    Refusal crossingDoesNotPay(const LoopNest& fused, int64_t /*saved*/) const {
        if (std::ranges::none_of(fused.expressions(), &Expr::isCrosswise)) {
            return std::nullopt;
        }
        if (!settings_.mixedReductions) {
            return Decision{.basis = Decision::Class::Forced,
                            .rule = "mixed_reductions",
                            .reason =
                                "They reduce along different axes, and mixed_reductions is switched off."};
        }
        const NestShape shape = shapeOf(program_, fused);
        if (shape.rows >= settings_.splitMinElements / 1024 &&
            shape.elements() >= settings_.splitMinElements) {
            return std::nullopt;
        }
        return unwise("too_few_rows",
                      fmt::format("They reduce along different axes, and {} are too little work to pay for "
                                  "the launch that merges the blocks' results.",
                                  shape.describe()));
    }

    Refusal conflictingLayouts(const LoopNest& fused, int64_t saved) const {
        const int64_t scattered = scatteredBytes(program_, fused);
        const int64_t added = scattered == 0 ? 0
                                             : scattered - scatteredBytes(program_, nest(0)) -
                                                   scatteredBytes(program_, nest(1));
        // A scattered access moves at least four times its bytes. Small tensors stay in cache anyway.
        if (added < 1 << 20 || 3 * added <= saved) {
            return std::nullopt;
        }
        return unwise(
            "conflicting_layouts",
            fmt::format("They walk memory in different orders: {} would no longer be contiguous, to save {}.",
                        formatBytes(added), formatBytes(saved)));
    }

    const Program& program_;
    const Settings& settings_;
    const Proposal& proposal_;
};

} // namespace

Judgement judgeFusion(const Program& program, const Settings& settings, const Proposal& proposal) {
    return Judge(program, settings, proposal).run();
}

} // namespace fusebench
