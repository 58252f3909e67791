#include "core/compiler/schedule/prologues.h"

#include "core/compiler/codegen/strategy.h"
#include "core/compiler/schedule/shared_launches.h"
#include "core/support/containers.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// What the group stores, if that is one row and nothing else. With more rows, each block would spend longer
/// on the prologue than on its own sums.
std::optional<ValueId> vectorMadeBy(const Program& program, const Settings& settings, const Group& group) {
    constexpr int64_t mostElements = 8192;
    constexpr int64_t mostBytes = 16 << 10;
    if (group.nests.size() != 1 || group.isTemplate || group.nest().stores.size() != 1) {
        return std::nullopt;
    }
    const Store& store = group.nest().stores[0];
    const Value& vector = program[store.value];
    const NestShape shape = shapeOf(program, group.nest());
    const Strategy strategy = chooseStrategy(program, group.nest(), shape, settings);
    const bool holdsOneRow = shape.rows == 1 && strategy.kind == KernelKind::Persistent && !strategy.rowStart;
    const bool fillsVector = !vector.overwrites() && vector.layout.elements() == shape.length &&
                             vector.bytes() == program.storageBytes(vector.storage);
    const bool fits = shape.length <= mostElements && vector.bytes() <= mostBytes;
    return holdsOneRow && fillsVector && fits ? std::optional(store.value) : std::nullopt;
}

/// Whether each row's sums run along the vector, and nothing else depends on it.
bool multiplies(const Program& program, const Settings& settings, const LoopNest& nest, ValueId vector) {
    const NestShape shape = shapeOf(program, nest);
    if (!isShortPassOverRows(program, nest, shape, chooseStrategy(program, nest, shape, settings)) ||
        shape.length != program[vector].layout.elements()) {
        return false;
    }
    bool readsVector = false;
    for (ExprId id = 0; id < count(nest.expressions()); ++id) {
        const Expr& load = nest[id];
        if (load.kind != Expr::Kind::Load) {
            continue;
        }
        const auto isAlongRows = [&](int axis) { return load.index.usesAxis(axis); };
        const bool isSameInAllRows = std::ranges::none_of(shape.keptAxes, isAlongRows);
        if (!load.isDirectLoad() || (load.value == vector && !(isSameInAllRows && shape.variesInRow[id]))) {
            return false;
        }
        readsVector = readsVector || load.value == vector;
    }
    return readsVector && !oneHotTest(nest, passesOf(nest, shape)[0]);
}

/// A late block's prologue would see what an early block has written.
bool overwritesWhatIsRead(const Program& program, const Group& writer, const Group& reader) {
    const auto storageOf = [&](ValueId id) { return program[id].storage; };
    return std::ranges::find_first_of(writer.members, reader.reads, {}, storageOf, storageOf) !=
           writer.members.end();
}

} // namespace

std::vector<Decision> makePrologues(const Program& program, const Settings& settings, GroupGraph& graph,
                                    const Overrides& overrides) {
    std::vector<Decision> decisions;
    for (GroupId id = 0; id < count(graph.groups()); ++id) {
        const Group& norm = graph[id];
        const auto vector = vectorMadeBy(program, settings, norm);
        if (!vector || graph.readersOf(*vector).size() != 1) {
            continue;
        }
        const GroupId reader = *graph.readersOf(*vector).begin();
        const Group& products = graph[reader];
        const auto isProduct = [&](const LoopNest& nest) {
            return multiplies(program, settings, nest, *vector);
        };
        if (products.isLibrary() || products.isTemplate || !std::ranges::all_of(products.nests, isProduct) ||
            overwritesWhatIsRead(program, products, norm) || overrides.separates(norm, products) ||
            graph.groupBetween(id, reader)) {
            continue;
        }
        decisions.push_back(
            {.first = program.nameOf(*vector),
             .second = program.nameOf(products.members[0]),
             .verdict = Decision::Verdict::Accepted,
             .rule = "norm_prologue",
             .reason = fmt::format("Each block computes {} for itself, which takes less than a launch.",
                                   program.nameOf(*vector)),
             .setting = "norm_prologue"});
        std::vector nests = norm.nests;
        append(nests, products.nests);
        Group merged = combined(program, norm, products, std::move(nests));
        std::erase(merged.reads, *vector);
        merged.hasPrologue = true;
        graph.merge(id, reader, std::move(merged));
    }
    return decisions;
}

} // namespace fusebench
