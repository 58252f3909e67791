#include "core/compiler/codegen/signature.h"

#include <bit>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <numeric>

namespace fusebench {

int Signature::positionOf(ValueId value) const {
    const auto found = std::find_if(parameters.begin(), parameters.end(),
                                    [&](const Parameter& p) { return p.value == value; });
    return static_cast<int>(found - parameters.begin());
}

std::vector<int> Signature::buffers() const {
    std::vector<int> numbers(parameters.size() + (checksIndices ? 1 : 0));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

Signature signatureOf(const Program& program, const LoopNest& nest, const Overwrites& overwrites) {
    Signature signature;
    for (const Expr& expression : nest.expressions()) {
        signature.checksIndices = signature.checksIndices || expression.kind == Expr::Kind::CheckedIndex;
        if (expression.kind == Expr::Kind::Load &&
            signature.positionOf(expression.value) == count(signature.parameters)) {
            signature.parameters.push_back({expression.value, false, false});
        }
    }
    for (const Store& store : nest.stores) {
        if (signature.positionOf(store.value) == count(signature.parameters)) {
            signature.parameters.push_back({store.value, true, false});
        }
    }
    for (Parameter& parameter : signature.parameters) {
        const ValueId storage = program[parameter.value].storage;
        parameter.memory = overwrites.contains(storage) ? overwrites.at(storage) : storage;
    }
    for (Parameter& parameter : signature.parameters) {
        parameter.mayAlias = std::any_of(
            signature.parameters.begin(), signature.parameters.end(), [&](const Parameter& other) {
                return other.value != parameter.value && (other.isWritten || parameter.isWritten) &&
                       other.memory == parameter.memory;
            });
    }
    // Loop counters run past the end by up to the size of the domain. A matmul's sum is counted apart.
    const bool isMatmul = std::ranges::any_of(nest.expressions(), &Expr::isMatmulsSum);
    const int64_t domain =
        isMatmul ? std::max(product(nest.axes) / nest.axes[sumAxis], nest.axes[sumAxis]) : product(nest.axes);
    signature.needsWideIndices = domain >= int64_t{1} << 29;
    nest.forEachIndex([&](const Index& index) {
        signature.needsWideIndices = signature.needsWideIndices || index.magnitude() >= int64_t{1} << 31;
    });
    return signature;
}

std::string canonicalText(const Program& program, const LoopNest& nest, const Signature& signature) {
    std::string text = fmt::format("axes {}\n", fmt::join(nest.axes, " "));
    for (const Parameter& parameter : signature.parameters) {
        const auto firstSharing =
            std::find_if(signature.parameters.begin(), signature.parameters.end(),
                         [&](const Parameter& other) { return other.memory == parameter.memory; });
        text += fmt::format("parameter {} {}\n", nameOf(program[parameter.value].dtype()),
                            firstSharing - signature.parameters.begin());
    }
    for (const Expr& e : nest.expressions()) {
        text += fmt::format(
            "{} {} ({}) [{}] {} {} {} {:x} {} ({}) {}", static_cast<int>(e.kind), nameOf(e.dtype),
            fmt::join(e.operands, " "), e.index.toString(), e.value < 0 ? -1 : signature.positionOf(e.value),
            e.op != nullptr ? e.op->name : "-", e.scalar.integer, std::bit_cast<std::uint64_t>(e.scalar.real),
            nameOf(e.accumulator), fmt::join(e.axes, " "), e.number);
        text += e.isCrosswise ? " crosswise" : "";
        for (const Index& condition : e.mask) {
            text += " if " + condition.toString();
        }
        text += "\n";
    }
    for (const Store& store : nest.stores) {
        text +=
            fmt::format("store {} [{}] {}{}{}\n", signature.positionOf(store.value), store.address.toString(),
                        store.expression, store.item ? " item " + store.item->toString() : "",
                        store.merge ? " " + nameOf(*store.merge) : "");
    }
    return text;
}

} // namespace fusebench
