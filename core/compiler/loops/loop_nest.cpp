#include "core/compiler/loops/loop_nest.h"

#include "core/support/containers.h"

#include <bit>

namespace fusebench {
namespace {

class Copier {
public:
    Copier(const LoopNest& from, const std::vector<Index>& axisMap, LoopNest& to,
           const std::function<std::optional<ExprId>(const Expr&)>& forward)
        : from_(from), axisMap_(axisMap), to_(to), forward_(forward), copies_(from.expressions().size(), -1) {
    }

    Index copy(const Index& index) {
        return index.substitute([&](const Atom& leaf) {
            return leaf.kind == Atom::Kind::Axis ? axisMap_.at(leaf.id)
                                                 : Index::loaded(copy(leaf.id), leaf.extent);
        });
    }

    ExprId copy(ExprId id) {
        if (copies_[id] < 0) {
            copies_[id] = copyOnce(from_[id]);
            if (const auto label = from_.labelOf(id)) {
                to_.label(copies_[id], *label);
            }
        }
        return copies_[id];
    }

private:
    ExprId copyOnce(const Expr& original) {
        if (const Range range =
                original.kind == Expr::Kind::Choose ? copy(original.index).range() : Range{-1, 0};
            range.low >= 0 || range.high < 0) {
            return copy(original.operands[range.low >= 0 ? 0 : 1]);
        }
        Expr expression = original;
        for (ExprId& operand : expression.operands) {
            operand = copy(operand);
        }
        expression.index = copy(original.index);
        expression.mask.clear();
        for (const Index& condition : original.mask) {
            expression.mask = withCondition(std::move(expression.mask), copy(condition));
        }
        expression.axes.clear();
        for (const int axis : original.axes) {
            axisMap_.at(axis).forEachLeaf([&](const Atom& leaf) { expression.axes.push_back(leaf.id); });
        }
        sortUnique(expression.axes);
        const auto forwarded =
            forward_ && expression.kind == Expr::Kind::Load ? forward_(expression) : std::nullopt;
        return forwarded ? *forwarded : to_.add(std::move(expression));
    }

    const LoopNest& from_;
    const std::vector<Index>& axisMap_;
    LoopNest& to_;
    const std::function<std::optional<ExprId>(const Expr&)>& forward_;
    std::vector<ExprId> copies_;
};

} // namespace

std::vector<ExprId> Expr::dependencies() const {
    std::vector<ExprId> found = operands;
    const auto collect = [&](const Atom& leaf) {
        if (leaf.kind == Atom::Kind::Loaded) {
            found.push_back(leaf.id);
        }
    };
    index.forEachLeaf(collect);
    for (const Index& condition : mask) {
        condition.forEachLeaf(collect);
    }
    return found;
}

std::vector<ExprId> Store::dependencies() const {
    return Expr{.operands = {expression}, .index = address}.dependencies();
}

bool Expr::operator<(const Expr& other) const {
    // Bits, so that NaN equals itself and -0 differs from 0.
    const auto bits = std::bit_cast<std::uint64_t>(scalar.real);
    const auto otherBits = std::bit_cast<std::uint64_t>(other.scalar.real);
    const auto key = [](const Expr& e, const std::uint64_t& real) {
        return std::tie(e.kind, e.dtype, e.operands, e.value, e.op, e.scalar.integer, real, e.accumulator,
                        e.axes, e.number, e.isCrosswise, e.index, e.mask);
    };
    return key(*this, bits) < key(other, otherBits);
}

uint64_t Expr::hash(std::span<const uint64_t> operandHashes) const {
    uint64_t result = static_cast<uint64_t>(kind) << 8U | static_cast<uint64_t>(dtype);
    const auto mix = [&](uint64_t part) { result = std::rotl((result ^ part) * 0x9E3779B97F4A7C15, 29); };
    mix(value);
    mix(op != nullptr ? std::hash<std::string_view>()(op->name) : 0);
    mix(std::bit_cast<uint64_t>(scalar.real) + scalar.integer);
    mix(static_cast<uint64_t>(accumulator));
    for (const ExprId operand : operands) {
        mix(operandHashes[operand]);
    }
    return result;
}

ExprId LoopNest::add(Expr expression) {
    const uint64_t hash = expression.hash(hashes_);
    const uint64_t key = hash + expression.index.constant();
    for (auto [entry, end] = ids_.equal_range(key); entry != end; ++entry) {
        if (const Expr& known = expressions_[entry->second]; !(known < expression) && !(expression < known)) {
            return entry->second;
        }
    }
    ids_.emplace(key, count(expressions_));
    hashes_.push_back(hash);
    expressions_.push_back(std::move(expression));
    return count(expressions_) - 1;
}

void LoopNest::reserve(size_t expressions) {
    expressions_.reserve(expressions);
    hashes_.reserve(expressions);
    ids_.reserve(expressions);
}

std::optional<ValueId> LoopNest::labelOf(ExprId id) const {
    const auto found = labels_.find(id);
    return found == labels_.end() ? std::nullopt : std::optional(found->second);
}

void LoopNest::turnCrosswise() {
    for (Expr& expression : expressions_) {
        expression.isCrosswise = expression.kind == Expr::Kind::Reduce;
    }
}

std::vector<int> LoopNest::reducedAxes() const {
    std::vector<int> reduced;
    for (const Expr& expression : expressions_) {
        if (!expression.isCrosswise) {
            std::ranges::for_each(expression.axes, [&](int id) { addOnce(reduced, id); });
        }
    }
    sortUnique(reduced);
    return reduced;
}

int64_t LoopNest::extentOf(const std::vector<int>& ids) const {
    int64_t extent = 1;
    for (const int id : ids) {
        extent *= axes.at(id);
    }
    return extent;
}

Index LoopNest::positionIn(const std::vector<int>& ids) const {
    Index position;
    for (const int id : ids) {
        position = position * axes.at(id) + axis(id);
    }
    return position;
}

bool LoopNest::has(Expr::Kind kind) const {
    return std::ranges::find(expressions_, kind, &Expr::kind) != expressions_.end();
}

void LoopNest::forEachIndex(const std::function<void(const Index&)>& visit) const {
    for (const Expr& expression : expressions_) {
        if (expression.index != Index()) {
            visit(expression.index);
        }
        std::for_each(expression.mask.begin(), expression.mask.end(), visit);
    }
    for (const Store& store : stores) {
        visit(store.address);
        if (store.item) {
            visit(*store.item);
        }
    }
}

void copyStores(const LoopNest& from, const std::vector<Index>& axisMap, LoopNest& to,
                const std::function<std::optional<ExprId>(const Expr& load)>& forward) {
    to.reserve(to.expressions().size() + from.expressions().size());
    Copier copier(from, axisMap, to, forward);
    std::vector<Store> stores;
    stores.reserve(from.stores.size());
    for (const Store& store : from.stores) {
        stores.push_back({store.value, copier.copy(store.address), copier.copy(store.expression),
                          store.item ? std::optional(copier.copy(*store.item)) : std::nullopt, store.merge});
    }
    append(to.stores, stores);
}

Mask withCondition(Mask mask, const Index& condition) {
    if (condition.range().low < 0) {
        mask.push_back(condition);
        sortUnique(mask);
    }
    return mask;
}

bool multipliesFewRows(const LoopNest& matmul) {
    const auto isAcrossSum = [](const Expr& each) {
        return each.kind == Expr::Kind::Load && each.index.usesAxis(sumAxis) &&
               each.index.coefficient(sumAxis) != 1;
    };
    return matmul.axes[rowAxis] <= fewRows && std::ranges::none_of(matmul.expressions(), isAcrossSum);
}

} // namespace fusebench
