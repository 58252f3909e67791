#include "core/compiler/codegen/weight_prefetch.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

/// Whether it is whole rows of 16-byte pieces, of one of the graph's inputs.
bool readsRowsOfInput(const KernelSpec& kernel, const Expr& load) {
    if (load.kind != Expr::Kind::Load || !load.mask.empty() || load.index.usesLoadedValue()) {
        return false;
    }
    const NestShape& shape = kernel.shape;
    const Value& value = (*kernel.program)[load.value];
    const int piece = std::max(16 / elementBytes(load.dtype), 1);
    return (*kernel.program)[value.storage].kind == Value::Kind::Input &&
           load.index.usesAxis(shape.keptAxes.back()) && shape.length % piece == 0 &&
           laneUse({.address = load.index}, shape.laneAxis, piece) == LaneUse::Contiguous;
}

} // namespace

std::vector<Expr> findWeights(const KernelSpec& kernel, const std::vector<Pass>& passes) {
    const NestShape& shape = kernel.shape;
    const bool onlySums =
        passes.size() == 1 && passes[0].stores.empty() && shape.reducedAxes == std::vector{shape.laneAxis};
    if (!kernel.signature.overlapsEarlier || !onlySums || shape.keptAxes.empty() ||
        kernel.hasSecondLaunch()) {
        return {};
    }
    return filtered(kernel.nest.expressions(),
                    [&](const Expr& each) { return readsRowsOfInput(kernel, each); });
}

void prefetchWeights(const KernelSpec& kernel, const std::vector<Expr>& weights, const char* block,
                     int64_t mostBytes, CodeWriter& code, ExpressionWriter& expressions) {
    const NestShape& shape = kernel.shape;
    const int64_t rowBytes = count(weights) * shape.length * elementBytes(weights[0].dtype);
    const ExpressionWriter::Scope scope(expressions);
    code.open("if (const Index x = {} * XBLOCK + x_thread; r_thread == 0 && x < {})", block,
              std::min(shape.rows, mostBytes / rowBytes));
    expressions.declareAxes(shape.keptAxes, "x");
    expressions.provideAxis(shape.laneAxis, "0");
    for (const Expr& load : weights) {
        code.line("fb::prefetch(&{}[{}], {});", expressions.pointer(load.value),
                  expressions.index(load.index), shape.length * elementBytes(load.dtype));
    }
    code.close();
}

} // namespace fusebench
