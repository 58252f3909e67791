#include "core/compiler/loops/accesses.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

void collectAxes(const Index& index, const std::vector<std::vector<int>>& axesOf, std::vector<int>& axes) {
    index.forEachLeaf([&](const Atom& leaf) {
        if (leaf.kind == Atom::Kind::Axis) {
            axes.push_back(leaf.id);
        } else {
            append(axes, axesOf[leaf.id]);
        }
    });
}

/// An expanded input has more positions than elements.
int64_t distinctBytes(const Value& value) {
    return std::min(value.bytes(), value.layout.extentBytes());
}

} // namespace

std::vector<std::vector<int>> axesOfExpressions(const LoopNest& nest) {
    std::vector<std::vector<int>> axesOf;
    axesOf.reserve(nest.expressions().size());
    std::vector<int> axes;
    for (const Expr& expression : nest.expressions()) {
        axes.clear();
        for (const ExprId operand : expression.operands) {
            append(axes, axesOf[operand]);
        }
        collectAxes(expression.index, axesOf, axes);
        for (const Index& condition : expression.mask) {
            collectAxes(condition, axesOf, axes);
        }
        sortUnique(axes);
        std::erase_if(axes, [&](int axis) {
            return expression.kind == Expr::Kind::Reduce && contains(expression.axes, axis);
        });
        axesOf.push_back(axes);
    }
    return axesOf;
}

std::vector<int> indirectAxesOf(const Index& address, const std::vector<std::vector<int>>& axesOf) {
    std::vector<int> axes;
    address.forEachLeaf([&](const Atom& leaf) {
        if (leaf.kind == Atom::Kind::Loaded) {
            append(axes, axesOf[leaf.id]);
        }
    });
    return axes;
}

std::vector<Access> accessesOf(const Program& program, const LoopNest& nest) {
    bool isIndirect = false;
    nest.forEachIndex([&](const Index& index) { isIndirect = isIndirect || index.usesLoadedValue(); });
    const auto axesOf = isIndirect ? axesOfExpressions(nest) : std::vector<std::vector<int>>();
    std::vector<Access> accesses;
    const auto add = [&](ValueId id, const Index& address, const Index& position, const Mask& mask,
                         bool isStore) {
        std::vector<int> axes;
        collectAxes(position, axesOf, axes);
        sortUnique(axes);
        const Value& value = program[id];
        int64_t bytes = elementBytes(value.dtype());
        for (const int axis : axes) {
            bytes = checkedMultiply(bytes, nest.axes[axis]);
        }
        accesses.push_back({id, address, mask, isStore, value.dtype(), std::min(bytes, distinctBytes(value)),
                            indirectAxesOf(address, axesOf)});
    };
    for (const Store& store : nest.stores) {
        add(store.value, store.address, store.position(), {}, true);
    }
    for (const Expr& expression : nest.expressions()) {
        if (expression.kind == Expr::Kind::Load) {
            add(expression.value, expression.index, expression.index, expression.mask, false);
        }
    }
    return accesses;
}

std::vector<int64_t> contiguousBytes(const std::vector<Access>& accesses, int axisCount) {
    std::vector<int64_t> bytes(axisCount, 0);
    for (const Access& access : accesses) {
        for (int axis = 0; axis < axisCount; ++axis) {
            bytes[axis] += std::abs(access.address.coefficient(axis)) == 1 ? access.bytes : 0;
        }
    }
    return bytes;
}

int64_t bytesMoved(const Program& program, const LoopNest& nest) {
    std::map<ValueId, int64_t> perValue;
    for (const Access& access : accessesOf(program, nest)) {
        perValue[access.value] += access.bytes;
    }
    int64_t total = 0;
    for (const auto& [value, bytes] : perValue) {
        total += std::min(bytes, distinctBytes(program[value]));
    }
    return total;
}

} // namespace fusebench
