#include "core/compiler/codegen/row_passes.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

using Kind = Expr::Kind;

/// Where the largest value in each row is 0, unless the row has a NaN: the subtraction that makes it so.
std::optional<ExprId> shiftToZero(const LoopNest& nest, ExprId id) {
    if (nest[id].appliesInF32("mul") || nest[id].appliesInF32("div")) {
        const Expr& factor = nest[nest[id].operands[1]];
        return factor.kind == Kind::Constant && factor.scalar.real > 0
                   ? shiftToZero(nest, nest[id].operands[0])
                   : std::nullopt;
    }
    return subtractsOwnMaximum(nest, id) ? std::optional(id) : std::nullopt;
}

} // namespace

void addNeeded(const LoopNest& nest, const std::function<bool(ExprId)>& isPerRow, Pass& pass,
               std::optional<ExprId> given) {
    std::vector<bool> needed(nest.expressions().size());
    const auto need = [&](const std::vector<ExprId>& ids) {
        std::ranges::for_each(ids, [&](ExprId id) { needed[id] = id != given; });
    };
    std::ranges::for_each(pass.reductions, [&](ExprId id) { need(nest[id].operands); });
    std::ranges::for_each(pass.stores, need, &Store::dependencies);
    for (ExprId id = count(needed) - 1; id >= 0; --id) {
        if (needed[id] && isPerRow(id)) {
            pass.perRow.insert(pass.perRow.begin(), id);
        } else if (needed[id]) {
            pass.perElement.insert(pass.perElement.begin(), id);
            pass.scans.insert(pass.scans.begin(), nest[id].kind == Kind::Scan ? 1 : 0, id);
            need(nest[id].dependencies());
        }
    }
}

std::vector<Pass> passesOf(const LoopNest& nest, const NestShape& shape) {
    std::vector<Pass> passes(shape.passes);
    for (ExprId id = 0; id < count(nest.expressions()); ++id) {
        if (nest[id].kind == Kind::Reduce) {
            passes[shape.passesBefore[id] - 1].reductions.push_back(id);
        }
    }
    for (const Store& store : nest.stores) {
        if (!shape.reduces() || shape.writesWholeRow(store)) {
            passes[shape.passOf(store)].stores.push_back(store);
        }
    }
    for (Pass& pass : passes) {
        addNeeded(nest, [&](ExprId id) { return shape.reduces() && !shape.variesInRow[id]; }, pass);
    }
    return passes;
}

int64_t heldBytesPerRow(const LoopNest& nest, const NestShape& shape, int lanes) {
    std::map<ExprId, int> passesUsing;
    for (const Pass& pass : passesOf(nest, shape)) {
        for (const ExprId id : pass.perElement) {
            passesUsing[id] += nest[id].kind == Kind::Load ? 1 : 0;
        }
    }
    int64_t heldBytes = 0;
    for (const auto& [id, passes] : passesUsing) {
        // A register holds at least 4 bytes, however narrow the element.
        heldBytes += passes > 1 ? shape.length * std::max(elementBytes(nest[id].dtype), 4 / lanes) : 0;
    }
    for (const ExprId id : shape.crosswise) {
        heldBytes += nest.extentOf(shape.axesOf(nest[id])) * elementBytes(nest[id].dtype);
    }
    return heldBytes;
}

std::vector<ExprId> neededLater(const LoopNest& nest, const std::vector<Pass>& passes, int pass) {
    std::vector<ExprId> needed;
    const auto& own = passes[pass].perElement;
    const auto need = [&](const std::vector<ExprId>& ids) {
        for (ExprId id : ids) {
            // A 16-bit float is in a register of 32 bits already.
            for (; nest[id].kind == Kind::Cast && nest[id].dtype == DType::F32 &&
                   isHalf(nest[nest[id].operands[0]].dtype) && contains(own, id);) {
                id = nest[id].operands[0];
            }
            if (contains(own, id) && (nest[id].kind == Kind::Apply || nest[id].kind == Kind::Cast)) {
                addOnce(needed, id);
            }
        }
    };
    for (size_t later = pass + 1; later < passes.size(); ++later) {
        for (const ExprId id :
             filtered(passes[later].perElement, [&](ExprId each) { return !contains(own, each); })) {
            need(nest[id].dependencies());
        }
        std::ranges::for_each(passes[later].reductions, [&](ExprId id) { need(nest[id].operands); });
        std::ranges::for_each(passes[later].stores, need, &Store::dependencies);
    }
    sortUnique(needed);
    return needed;
}

std::optional<ExprId> oneHotTest(const LoopNest& nest, const Pass& pass) {
    const auto& varying = pass.perElement;
    const auto isSum = [&](ExprId id) {
        return nest[id].accumulator == Accumulator::Sum && !nest[id].isCrosswise &&
               isFloating(nest[id].dtype);
    };
    if (varying.size() < 2 || !pass.stores.empty() || !std::ranges::all_of(pass.reductions, isSum) ||
        nest[varying[0]].kind != Kind::Position ||
        nest[varying[0]].index != nest.positionIn(nest.reducedAxes())) {
        return std::nullopt;
    }
    const Expr& test = nest[varying[1]];
    const auto isAfterTest = [&](ExprId id) { return !contains(nest[id].operands, varying[0]); };
    const auto isArithmetic = [&](ExprId id) {
        return nest[id].kind == Kind::Apply || nest[id].kind == Kind::Cast;
    };
    const bool fits = test.kind == Kind::Apply && test.op->name == "eq" &&
                      std::ranges::count(test.operands, varying[0]) == 1 &&
                      std::all_of(varying.begin() + 2, varying.end(), isAfterTest) &&
                      std::all_of(varying.begin() + 2, varying.end(), isArithmetic) &&
                      std::ranges::all_of(pass.reductions, isAfterTest);
    return fits ? std::optional(varying[1]) : std::nullopt;
}

std::optional<ExprId> reducedBy(const LoopNest& nest, ExprId id, Accumulator accumulator) {
    if (nest[id].kind != Kind::Result || nest[id].dtype != DType::F32) {
        return std::nullopt;
    }
    const Expr& reduction = nest[nest[id].operands[0]];
    return reduction.accumulator == accumulator ? std::optional(reduction.operands[0]) : std::nullopt;
}

bool subtractsOwnMaximum(const LoopNest& nest, ExprId id) {
    return nest[id].appliesInF32("sub") &&
           reducedBy(nest, nest[id].operands[1], Accumulator::Max) == nest[id].operands[0];
}

std::optional<ExprId> shiftOfExponential(const LoopNest& nest, ExprId id) {
    return nest[id].appliesInF32("exp") ? shiftToZero(nest, nest[id].operands[0]) : std::nullopt;
}

bool canFollowOnline(const LoopNest& nest, const Pass& first, const Pass& second) {
    const auto follows = [&](ExprId sum) {
        const auto shift = shiftOfExponential(nest, nest[sum].operands[0]);
        return nest[sum].accumulator == Accumulator::Sum && shift &&
               contains(first.reductions, nest[nest[*shift].operands[1]].operands[0]);
    };
    return first.scans.empty() && second.stores.empty() && std::ranges::all_of(second.reductions, follows);
}

} // namespace fusebench
