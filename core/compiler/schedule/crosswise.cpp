#include "core/compiler/schedule/crosswise.h"

#include "core/compiler/codegen/strategy.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// What a multiprocessor's registers can spare for a row and its columns' results.
constexpr int64_t mostHeldBytes = 128 << 10;
constexpr int64_t longestRow = 16384;

/// Whether everything that uses a crosswise result has that result's shape, and needs no row's.
bool usesResultsLast(const LoopNest& nest, const NestShape& shape) {
    using Axes = std::vector<int>;
    // For each expression, the shapes of the finished reductions that it is computed from.
    std::vector<std::vector<Axes>> sources;
    for (const Expr& expression : nest.expressions()) {
        std::vector<Axes> own;
        for (const ExprId dependency : expression.dependencies()) {
            append(own, sources[dependency]);
        }
        sortUnique(own);
        if (expression.kind == Expr::Kind::Reduce) {
            if (!own.empty() && own != std::vector<Axes>{shape.keptAxes}) {
                return false;
            }
            own = {shape.axesOf(expression)};
        }
        sources.push_back(std::move(own));
    }
    return std::ranges::all_of(nest.stores, [&](const Store& store) {
        const Axes allowed = shape.followsAllRows(store) ? shape.axesOf(store) : shape.keptAxes;
        return !(store.item && shape.followsAllRows(store)) &&
               std::ranges::all_of(store.dependencies(), [&](ExprId id) {
                   return sources[id].empty() || sources[id] == std::vector<Axes>{allowed};
               });
    });
}

} // namespace

std::optional<int> sideToTurn(const Program& program, const std::array<const LoopNest*, 2>& nests,
                              const Alignment& alignment) {
    const std::array reduced{alignment.imageOf(0, nests[0]->reducedAxes()),
                             alignment.imageOf(1, nests[1]->reducedAxes())};
    if (reduced[0].empty() || reduced[1].empty() || reduced[0] == reduced[1] ||
        !alignment.missing[0].empty() || !alignment.missing[1].empty()) {
        return std::nullopt;
    }
    for (const int side : {0, 1}) {
        const NestShape rows = shapeOf(program, *nests.at(1 - side));
        const bool isAcross = reduced.at(side) == alignment.imageOf(1 - side, rows.keptAxes) ||
                              reduced.at(side).size() == alignment.axes.size();
        if (isAcross && !rows.keptAxes.empty() && !rows.reducesColumns() &&
            std::ranges::none_of(nests.at(side)->expressions(), &Expr::isCrosswise)) {
            return side;
        }
    }
    return std::nullopt;
}

std::optional<std::string> obstacleToCrossing(const Program& program, const LoopNest& nest) {
    if (std::ranges::none_of(nest.expressions(), &Expr::isCrosswise)) {
        return std::nullopt;
    }
    const NestShape shape = shapeOf(program, nest);
    if (!shape.reduces() || shape.keptAxes.empty() || shape.reducesColumns() || shape.scans) {
        return "only a kernel with contiguous rows and no scan can do both";
    }
    if (!usesResultsLast(nest, shape)) {
        return "a result over all rows is needed before the last of them is done";
    }
    for (const ExprId id : shape.crosswise) {
        const Expr& reduction = nest[id];
        if (elementBytes(reduction.dtype) != 4 || reduction.operands.size() > 1 ||
            reduction.accumulator == Accumulator::Moments) {
            return "only a sum, product, maximum or minimum of 32 bits can run across the rows";
        }
    }
    const int64_t bytes = heldBytesPerRow(nest, shape, chooseStrategy(program, nest, shape, {}).lanes);
    if (bytes > mostHeldBytes || shape.length > longestRow) {
        return fmt::format("a block can hold rows of at most {} elements and {}, not {} and {}", longestRow,
                           formatBytes(mostHeldBytes), shape.length, formatBytes(bytes));
    }
    return std::nullopt;
}

} // namespace fusebench
