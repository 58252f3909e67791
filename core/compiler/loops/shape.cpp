#include "core/compiler/loops/shape.h"

#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

bool runsAlong(const Store& store, const std::vector<int>& axes) {
    return std::ranges::any_of(axes, [&](int axis) { return store.position().usesAxis(axis); });
}

std::vector<int> uncrossedAxes(const NestShape& shape) {
    return filtered(shape.keptAxes, [&](int axis) { return !contains(shape.crossedAxes, axis); });
}

} // namespace

bool NestShape::reducesColumns() const {
    return reduces() && contains(keptAxes, laneAxis);
}

bool NestShape::writesWholeRow(const Store& store) const {
    return runsAlong(store, reducedAxes) && !followsAllRows(store);
}

bool NestShape::followsAllRows(const Store& store) const {
    return !crosswise.empty() && !runsAlong(store, crossedAxes);
}

bool NestShape::writesRowResult(const Store& store) const {
    return reduces() && !runsAlong(store, reducedAxes) && !followsAllRows(store);
}

std::vector<int> NestShape::axesOf(const Store& store) const {
    std::vector<int> axes = followsAllRows(store) ? uncrossedAxes(*this) : keptAxes;
    append(axes, runsAlong(store, reducedAxes) ? reducedAxes : std::vector<int>());
    return axes;
}

std::vector<int> NestShape::axesOf(const Expr& reduction) const {
    if (!reduction.isCrosswise) {
        return keptAxes;
    }
    return reduction.axes == keptAxes ? reducedAxes : uncrossedAxes(*this);
}

int NestShape::passOf(const Store& store) const {
    int pass = 0;
    for (const ExprId dependency : store.dependencies()) {
        pass = std::max(pass, passesBefore[dependency]);
    }
    return pass;
}

std::string NestShape::describe() const {
    if (!reduces()) {
        return counted(rows, "element");
    }
    return counted(rows, reducesColumns() ? "column" : "row") + " of " + std::to_string(length);
}

NestShape shapeOf(const Program& program, const LoopNest& nest) {
    NestShape shape;
    shape.reducedAxes = nest.reducedAxes();
    shape.scans = nest.has(Expr::Kind::Scan);
    for (int axis = 0; axis < count(nest.axes); ++axis) {
        const bool reduced = contains(shape.reducedAxes, axis);
        (reduced ? shape.length : shape.rows) *= nest.axes[axis];
        if (!reduced) {
            shape.keptAxes.push_back(axis);
        }
    }
    shape.laneAxis = count(nest.axes) - 1;
    if (shape.reduces() && !shape.keptAxes.empty()) {
        const auto contiguous = contiguousBytes(accessesOf(program, nest), count(nest.axes));
        // The result is always contiguous along the kept axis, so that alone must not decide.
        const int kept = shape.keptAxes.back();
        if (contiguous[kept] > contiguous[shape.laneAxis] && contiguous[kept] >= shape.elements() / 2) {
            shape.laneAxis = kept;
        }
    }

    const auto axesOf = axesOfExpressions(nest);
    for (ExprId id = 0; id < count(nest.expressions()); ++id) {
        shape.variesInRow.push_back(std::any_of(axesOf[id].begin(), axesOf[id].end(),
                                                [&](int axis) { return contains(shape.reducedAxes, axis); }));
        shape.crosswise.insert(shape.crosswise.end(), nest[id].isCrosswise ? 1 : 0, id);
        int before = 0;
        for (const ExprId dependency : nest[id].dependencies()) {
            before = std::max(before, shape.passesBefore[dependency]);
        }
        shape.passesBefore.push_back(before + (nest[id].kind == Expr::Kind::Reduce ? 1 : 0));
        shape.passes = std::max(shape.passes, shape.passesBefore.back());
    }
    if (!shape.crosswise.empty()) {
        shape.crossedAxes =
            filtered(shape.keptAxes, [&](int axis) { return contains(nest[shape.crosswise[0]].axes, axis); });
    }
    for (const Store& store : nest.stores) {
        if (shape.writesWholeRow(store)) {
            shape.passes = std::max(shape.passes, shape.passOf(store) + 1);
        }
    }
    return shape;
}

} // namespace fusebench
