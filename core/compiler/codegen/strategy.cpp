#include "core/compiler/codegen/strategy.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

/// Whether the index, apart from the axis itself, moves only in multiples of `lanes`.
bool isAligned(const Index& rest, int axis, int lanes) {
    return !rest.usesAxis(axis) && rest.constant() % lanes == 0 &&
           std::all_of(rest.terms().begin(), rest.terms().end(),
                       [&](const auto& term) { return term.second % lanes == 0; });
}

Index withoutAxis(const Index& index, int axis) {
    for (const auto& [atom, coefficient] : index.terms()) {
        if (atom.kind == Atom::Kind::Axis && atom.id == axis) {
            return index - Index::axis(axis, atom.extent) * coefficient;
        }
    }
    return index;
}

/// Whether a condition cannot change between the lanes.
bool isUniform(const Index& condition, int axis, int lanes) {
    const int64_t coefficient = condition.coefficient(axis);
    // i + k >= 0 turns at -k, and k - i >= 0 at k + 1.
    return !condition.usesLoadedValue() &&
           (!condition.usesAxis(axis) ||
            (std::abs(coefficient) == 1 &&
             isAligned(withoutAxis(condition, axis) + (coefficient < 0 ? 1 : 0), axis, lanes)));
}

/// The most lanes with which nearly all the bytes that are contiguous along the axis still move in wide
/// accesses.
int chooseLanes(const std::vector<Access>& accesses, int axis, int64_t extent) {
    int narrowest = 8;
    int64_t total = 0;
    for (const Access& access : accesses) {
        if (access.address.coefficient(axis) == 1) {
            narrowest = std::min(narrowest, elementBytes(access.dtype));
            total += access.bytes;
        }
    }
    for (int lanes = total > 0 ? std::min(16 / narrowest, 8) : 1; lanes > 1; lanes /= 2) {
        int64_t wide = 0;
        for (const Access& access : accesses) {
            wide += laneUse(access, axis, lanes) == LaneUse::Contiguous ? access.bytes : 0;
        }
        if (extent % lanes == 0 && wide >= total - total / 8) {
            return lanes;
        }
    }
    return 1;
}

bool wantsTiles(const std::vector<Access>& accesses, const LoopNest& nest) {
    const int last = count(nest.axes) - 1;
    if (last < 1 || nest.axes[last] < 16 || nest.axes[last - 1] < 16) {
        return false;
    }
    return std::any_of(accesses.begin(), accesses.end(), [&](const Access& access) {
        return access.address.coefficient(last - 1) == 1 && access.address.coefficient(last) > 1;
    });
}

bool wantsSplit(const NestShape& shape, const Settings& settings) {
    // Two blocks for each multiprocessor of a large GPU; and a row must be worth the second launch.
    constexpr int64_t enoughBlocks = 256;
    const int64_t shortestRow = settings.splitMinElements / (shape.reducesColumns() ? 1024 : 32);
    return shape.passes == 1 && !shape.scans && shape.independentBlocks() < enoughBlocks &&
           shape.length >= shortestRow && shape.rows * shape.length >= settings.splitMinElements;
}

bool wantsPersistent(const LoopNest& nest, const NestShape& shape, int lanes, const Settings& settings) {
    const int64_t heldBytes = heldBytesPerRow(nest, shape, lanes);
    const bool isShort = shape.length <= (shape.reducesColumns() ? 256 : 1024);
    return heldBytes < settings.persistentMaxBytes &&
           (isShort || (heldBytes > 0 && !shape.reducesColumns() && shape.length <= 1 << 16));
}

} // namespace

LaneUse laneUse(const Access& access, int axis, int lanes) {
    const Index& address = access.address;
    const auto uniform = [&](const Index& condition) {
        return isUniform(condition, axis, lanes) || (lanes == 1 && !condition.usesLoadedValue());
    };
    const bool isIndirect = lanes == 1 ? address.usesLoadedValue() : contains(access.indirectAxes, axis);
    if (isIndirect || !std::ranges::all_of(access.mask, uniform)) {
        return LaneUse::Scattered;
    }
    if (lanes == 1 || !address.usesAxis(axis)) {
        return LaneUse::Uniform;
    }
    const bool contiguous =
        address.coefficient(axis) == 1 && isAligned(withoutAxis(address, axis), axis, lanes);
    return contiguous ? LaneUse::Contiguous : LaneUse::Scattered;
}

std::vector<Pass> passesOf(const LoopNest& nest, const NestShape& shape) {
    std::vector<Pass> passes(shape.passes);
    for (ExprId id = 0; id < count(nest.expressions()); ++id) {
        if (nest[id].kind == Expr::Kind::Reduce) {
            passes[shape.passesBefore[id] - 1].reductions.push_back(id);
        }
    }
    for (const Store& store : nest.stores) {
        if (!shape.reduces() || shape.writesWholeRow(store)) {
            passes[shape.passOf(store)].stores.push_back(store);
        }
    }
    for (Pass& pass : passes) {
        std::vector<bool> needed(nest.expressions().size());
        for (const ExprId reduction : pass.reductions) {
            for (const ExprId operand : nest[reduction].operands) {
                needed[operand] = true;
            }
        }
        for (const Store& store : pass.stores) {
            for (const ExprId dependency : store.dependencies()) {
                needed[dependency] = true;
            }
        }
        for (ExprId id = count(needed) - 1; id >= 0; --id) {
            if (needed[id] && shape.reduces() && !shape.variesInRow[id]) {
                pass.perRow.insert(pass.perRow.begin(), id);
            } else if (needed[id]) {
                pass.perElement.insert(pass.perElement.begin(), id);
                pass.scans.insert(pass.scans.begin(), nest[id].kind == Expr::Kind::Scan ? 1 : 0, id);
                for (const ExprId dependency : nest[id].dependencies()) {
                    needed[dependency] = true;
                }
            }
        }
    }
    return passes;
}

int64_t heldBytesPerRow(const LoopNest& nest, const NestShape& shape, int lanes) {
    std::map<ExprId, int> passesUsing;
    for (const Pass& pass : passesOf(nest, shape)) {
        for (const ExprId id : pass.perElement) {
            passesUsing[id] += nest[id].kind == Expr::Kind::Load ? 1 : 0;
        }
    }
    int64_t heldBytes = 0;
    for (const auto& [id, passes] : passesUsing) {
        // A register holds at least 4 bytes, however narrow the element.
        heldBytes += passes > 1 ? shape.length * std::max(elementBytes(nest[id].dtype), 4 / lanes) : 0;
    }
    return heldBytes;
}

Strategy chooseStrategy(const Program& program, const LoopNest& nest, const NestShape& shape,
                        const Settings& settings) {
    const auto accesses = accessesOf(program, nest);
    Strategy strategy;
    if (shape.laneAxis >= 0) {
        strategy.lanes = chooseLanes(accesses, shape.laneAxis, nest.axes[shape.laneAxis]);
    }
    if (!shape.reduces()) {
        if (wantsTiles(accesses, nest)) {
            strategy.kind = KernelKind::Tiled;
            strategy.tileLanes = chooseLanes(accesses, shape.laneAxis - 1, nest.axes[shape.laneAxis - 1]);
        }
    } else if (wantsSplit(shape, settings)) {
        strategy.kind = KernelKind::Split;
    } else {
        strategy.kind = wantsPersistent(nest, shape, strategy.lanes, settings) ? KernelKind::Persistent
                                                                               : KernelKind::Looped;
    }
    return strategy;
}

} // namespace fusebench
