#include "core/compiler/loops/normalize.h"

#include "core/compiler/loops/accesses.h"
#include "core/support/containers.h"

#include <numeric>
#include <utility>

namespace fusebench {
namespace {

/// A nest with the given extents, in which every old axis keeps its number until the map is changed.
struct Rewrite {
    Rewrite(const LoopNest& from, Sizes axes) : map(from.axes.size()) {
        nest.axes = std::move(axes);
        for (int axis = 0; axis < std::min(count(map), count(nest.axes)); ++axis) {
            map[axis] = nest.axis(axis);
        }
    }

    LoopNest apply(const LoopNest& from) {
        copyStores(from, map, nest);
        return std::move(nest);
    }

    LoopNest nest;
    std::vector<Index> map;
};

/// Splits one axis whose upper part a quotient extracts, as i // 64 does of an axis of 768.
bool splitOnce(LoopNest& nest) {
    int axis = -1;
    int64_t inner = 0;
    nest.forEachIndex([&](const Index& index) {
        index.forEachLevel([&](const Index& level, int64_t divisor) {
            for (const auto& [atom, coefficient] : level.terms()) {
                const int64_t part = divisor / std::gcd(divisor, coefficient);
                if (atom.kind == Atom::Kind::Axis && part > 1 && part < atom.extent &&
                    atom.extent % part == 0) {
                    axis = atom.id;
                    inner = part;
                }
            }
        });
    });
    if (axis < 0) {
        return false;
    }
    Sizes axes = nest.axes;
    axes[axis] /= inner;
    axes.push_back(inner);
    Rewrite rewrite(nest, axes);
    rewrite.map[axis] = rewrite.nest.axis(axis) * inner + rewrite.nest.axis(count(axes) - 1);
    nest = rewrite.apply(nest);
    return true;
}

bool canMerge(const LoopNest& nest, int outer, int inner) {
    bool possible =
        std::all_of(nest.expressions().begin(), nest.expressions().end(), [&](const Expr& expression) {
            return contains(expression.axes, outer) == contains(expression.axes, inner);
        });
    nest.forEachIndex([&](const Index& index) {
        index.forEachLevel([&](const Index& level, int64_t) {
            possible = possible && level.coefficient(outer) == level.coefficient(inner) * nest.axes[inner];
        });
    });
    return possible;
}

bool mergeOnce(LoopNest& nest) {
    for (int outer = 0; outer < count(nest.axes); ++outer) {
        for (int inner = 0; inner < count(nest.axes); ++inner) {
            if (outer != inner && nest.axes[outer] > 1 && nest.axes[inner] > 1 &&
                canMerge(nest, outer, inner)) {
                Sizes axes = nest.axes;
                axes[inner] = checkedMultiply(axes[inner], std::exchange(axes[outer], 1));
                nest = Rewrite(nest, axes).apply(nest);
                return true;
            }
        }
    }
    return false;
}

LoopNest reorder(const Program& program, const LoopNest& nest) {
    std::vector<Access> accesses = accessesOf(program, nest);
    std::stable_sort(accesses.begin(), accesses.end(),
                     [](const Access& a, const Access& b) { return a.bytes > b.bytes; });
    const auto contiguous = contiguousBytes(accesses, count(nest.axes));
    const auto reduced = nest.reducedAxes();

    // An axis takes its stride from the largest access that follows it.
    std::vector<int> order;
    Sizes strides(nest.axes.size(), 0);
    for (int axis = 0; axis < count(nest.axes); ++axis) {
        for (const Access& access : accesses) {
            strides[axis] = strides[axis] != 0 ? strides[axis] : std::abs(access.address.coefficient(axis));
        }
        if (nest.axes[axis] > 1) {
            order.push_back(axis);
        }
    }
    // A scan's axes keep the order in which it walks them.
    const auto scan = std::ranges::find(nest.expressions(), Expr::Kind::Scan, &Expr::kind);
    const Index scanned = scan != nest.expressions().end() ? scan->index : Index();
    const auto key = [&](int axis) {
        return std::tuple(contains(reduced, axis), -scanned.coefficient(axis), contiguous[axis],
                          -strides[axis]);
    };
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });

    LoopNest result;
    std::vector<Index> map(nest.axes.size());
    for (const int axis : order) {
        map[axis] = Index::axis(count(result.axes), nest.axes[axis]);
        result.axes.push_back(nest.axes[axis]);
    }
    copyStores(nest, map, result);
    return result;
}

} // namespace

LoopNest normalize(const Program& program, const LoopNest& nest) {
    return normalizeLive(program, Rewrite(nest, nest.axes).apply(nest));
}

LoopNest normalizeLive(const Program& program, LoopNest nest) {
    while (splitOnce(nest)) {
    }
    while (mergeOnce(nest)) {
    }
    return reorder(program, nest);
}

} // namespace fusebench
