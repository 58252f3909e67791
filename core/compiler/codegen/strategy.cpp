#include "core/compiler/codegen/strategy.h"

#include "core/support/containers.h"

#include <numeric>

namespace fusebench {
namespace {

constexpr int mostLanes = 8;
/// In a shorter row, too many elements would lie in the edges.
constexpr int64_t shortestWithEdges = 128;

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

/// 16 bytes of the narrowest tensor that is contiguous along the axis.
int widestLanes(const std::vector<Access>& accesses, int axis) {
    int lanes = 1;
    for (const Access& access : accesses) {
        lanes = std::max(lanes, access.address.coefficient(axis) == 1 ? 16 / elementBytes(access.dtype) : 1);
    }
    return std::min(lanes, mostLanes);
}

/// The most lanes with which nearly all the bytes that are contiguous along the axis still move in wide
/// accesses.
int chooseLanes(const std::vector<Access>& accesses, int axis, int64_t extent,
                const std::optional<Index>& rowStart = {}) {
    int64_t total = 0;
    for (const Access& access : accesses) {
        total += access.address.coefficient(axis) == 1 ? access.bytes : 0;
    }
    for (int lanes = widestLanes(accesses, axis); lanes > 1; lanes /= 2) {
        int64_t wide = 0;
        for (const Access& access : accesses) {
            wide += laneUse(access, axis, lanes, rowStart) == LaneUse::Contiguous ? access.bytes : 0;
        }
        if ((rowStart || extent % lanes == 0) && wide >= total - total / 8) {
            return lanes;
        }
    }
    return 1;
}

void widenWithEdges(const std::vector<Access>& accesses, const LoopNest& nest, const NestShape& shape,
                    Strategy& strategy) {
    const int axis = shape.laneAxis;
    if ((shape.reduces() ? shape.reducedAxes : shape.keptAxes) != std::vector{axis} || shape.scans ||
        nest.axes[axis] < shortestWithEdges) {
        return;
    }
    const auto largest = std::ranges::max_element(accesses, {}, [&](const Access& access) {
        return access.address.coefficient(axis) == 1 ? access.bytes : 0;
    });
    const Index start = withoutAxis(largest->address, axis);
    if (start.usesAxis(axis) || start.usesLoadedValue() || start.range().low < 0) {
        return;
    }
    if (const int lanes = chooseLanes(accesses, axis, nest.axes[axis], start); lanes > strategy.lanes) {
        strategy.lanes = lanes;
        strategy.rowStart = start;
    }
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
           shape.length >= shortestRow && shape.elements() >= settings.splitMinElements;
}

bool wantsPersistent(const LoopNest& nest, const NestShape& shape, int lanes, const Settings& settings) {
    const int64_t heldBytes = heldBytesPerRow(nest, shape, lanes);
    const bool isShort = shape.length <= (shape.reducesColumns() ? 256 : 1024);
    const auto passes = passesOf(nest, shape);
    // Then a loop also reads the row once, and needs few registers.
    const bool isOnline =
        passes.size() == 2 && canFollowOnline(nest, passes[0], passes[1]) && shape.length > 8192;
    return heldBytes <= settings.persistentMaxBytes && settings.persistentMaxBytes > 0 &&
           (isShort || (heldBytes > 0 && !isOnline && !shape.reducesColumns() &&
                        shape.length <= (shape.scans ? 1 << 14 : 1 << 18)));
}

} // namespace

LaneUse laneUse(const Access& access, int axis, int lanes, const std::optional<Index>& rowStart) {
    const Index& address = access.address;
    const auto uniform = [&](const Index& condition) {
        return (isUniform(condition, axis, lanes) && !(rowStart && condition.usesAxis(axis))) ||
               (lanes == 1 && !condition.usesLoadedValue());
    };
    const bool isIndirect = lanes == 1 ? address.usesLoadedValue() : contains(access.indirectAxes, axis);
    if (isIndirect || !std::ranges::all_of(access.mask, uniform)) {
        return LaneUse::Scattered;
    }
    if (lanes == 1 || !address.usesAxis(axis)) {
        return LaneUse::Uniform;
    }
    const bool contiguous = address.coefficient(axis) == 1 &&
                            isAligned(withoutAxis(address, axis) - rowStart.value_or(0), axis, lanes);
    return contiguous ? LaneUse::Contiguous : LaneUse::Scattered;
}

std::optional<LoopNest> overlayPieces(const LoopNest& nest) {
    constexpr int64_t mostPieces = 4;
    const auto choice = std::ranges::find(nest.expressions(), Expr::Kind::Choose, &Expr::kind);
    if (choice == nest.expressions().end() || choice->index.terms().size() != 1 ||
        !nest.reducedAxes().empty() ||
        std::ranges::any_of(nest.stores, [](const Store& store) { return store.item.has_value(); })) {
        return std::nullopt;
    }
    const Atom& along = choice->index.terms()[0].first;
    if (along.kind != Atom::Kind::Axis) {
        return std::nullopt;
    }
    int64_t length = along.extent;
    for (const Expr& each : nest.expressions()) {
        if (each.kind == Expr::Kind::Choose && each.index.terms().size() == 1 &&
            std::abs(each.index.coefficient(along.id)) == 1) {
            length = std::gcd(length, each.index.constant() + (each.index.coefficient(along.id) < 0 ? 1 : 0));
        }
    }
    const bool keepsLanes = along.id + 1 < count(nest.axes) || length % (2 * mostLanes) == 0;
    if (length == along.extent || length == 1 || along.extent / length > mostPieces || !keepsLanes) {
        return std::nullopt;
    }
    LoopNest overlaid;
    overlaid.axes = nest.axes;
    overlaid.axes[along.id] = length;
    for (int64_t start = 0; start < along.extent; start += length) {
        std::vector<Index> map;
        while (map.size() < nest.axes.size()) {
            map.push_back(overlaid.axis(count(map)) + (count(map) == along.id ? start : 0));
        }
        copyStores(nest, map, overlaid);
    }
    return overlaid;
}

std::optional<LoopNest> flattenForLanes(const Program& program, const LoopNest& nest) {
    const int last = count(nest.axes) - 1;
    if (last < 1 || nest.axes[last] % mostLanes == 0 || !nest.reducedAxes().empty()) {
        return std::nullopt;
    }
    const auto accesses = accessesOf(program, nest);
    const int lanes = chooseLanes(accesses, last, nest.axes[last]);
    if (2 * lanes >= widestLanes(accesses, last) || wantsTiles(accesses, nest)) {
        return std::nullopt;
    }
    LoopNest flat;
    flat.axes = {product(nest.axes)};
    std::vector<Index> map;
    for (int64_t inner = flat.axes[0]; const int64_t extent : nest.axes) {
        inner /= extent;
        map.push_back(flat.axis(0).floorDiv(inner) - flat.axis(0).floorDiv(inner * extent) * extent);
    }
    copyStores(nest, map, flat);
    // Those that are contiguous only within the last axis are no longer so at all.
    const bool gains =
        contiguousBytes(accessesOf(program, flat), 1)[0] >= contiguousBytes(accesses, last + 1)[last] / 8 * 7;
    return gains && flat.axes[0] >= shortestWithEdges &&
                   chooseLanes(accessesOf(program, flat), 0, flat.axes[0], Index()) > lanes
               ? std::optional(std::move(flat))
               : std::nullopt;
}

Strategy chooseStrategy(const Program& program, const LoopNest& nest, const NestShape& shape,
                        const Settings& settings) {
    const auto accesses = accessesOf(program, nest);
    Strategy strategy;
    if (shape.laneAxis >= 0) {
        strategy.lanes = chooseLanes(accesses, shape.laneAxis, nest.axes[shape.laneAxis]);
    }
    if (shape.hasNoRows() && wantsTiles(accesses, nest) &&
        (!shape.reduces() || wantsSplit(shape, settings))) {
        strategy.kind = shape.reduces() ? KernelKind::TiledTotal : KernelKind::Tiled;
        strategy.tileLanes = chooseLanes(accesses, shape.laneAxis - 1, nest.axes[shape.laneAxis - 1]);
        return strategy;
    }
    if (!shape.crosswise.empty()) {
        strategy.kind = KernelKind::Mixed;
        return strategy;
    }
    const auto gathers = [&](const Access& access) { return contains(access.indirectAxes, shape.laneAxis); };
    if (shape.elements() < 1 << 16 && std::ranges::any_of(accesses, gathers)) {
        strategy.lanes = 1; // Each gather waits for its index, and so few are best spread over many threads.
    } else if (shape.reducesColumns() && shape.passes > 1) {
        strategy.lanes =
            std::min(strategy.lanes, 4); // Each lane is a column, with its own states and elements.
    } else {
        widenWithEdges(accesses, nest, shape, strategy);
    }
    if (shape.reduces()) {
        strategy.kind = wantsSplit(shape, settings)                              ? KernelKind::Split
                        : wantsPersistent(nest, shape, strategy.lanes, settings) ? KernelKind::Persistent
                                                                                 : KernelKind::Looped;
    }
    return strategy;
}

} // namespace fusebench
