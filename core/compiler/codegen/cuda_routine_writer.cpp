#include "core/compiler/codegen/cuda_routine_writer.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// Of the second launch. Eight floats fill a sector of the cache.
int64_t resultsPerBlock(int64_t results) {
    return std::min<int64_t>(nextPowerOfTwo(results), 8);
}

} // namespace

CudaRoutineWriter::CudaRoutineWriter(KernelSpec given)
    : kernel(std::move(given)), shape(kernel.shape), expressions(kernel, code),
      parameters(expressions.parameterList()), buffers_(kernel.signature.buffers()) {}

Launch& CudaRoutineWriter::addLaunch(const std::string& entry, std::array<int64_t, 3> grid, int64_t threads) {
    return routine_.launches.emplace_back(Launch{.entry = entry,
                                                 .grid = grid,
                                                 .threads = static_cast<int>(threads),
                                                 .arguments = pointersTo(buffers_),
                                                 .overlapsEarlier = kernel.signature.overlapsEarlier});
}

void CudaRoutineWriter::awaitEarlierLaunch() {
    if (kernel.signature.overlapsEarlier) {
        code.line("fb::admitNextLaunch();");
        code.line("fb::awaitEarlierLaunch();");
    }
}

void CudaRoutineWriter::addPartials(const std::vector<ExprId>& reductions, int64_t parts) {
    parts_ = parts;
    for (const ExprId id : reductions) {
        const Expr& reduction = kernel.nest[id];
        partials[id] = expressions.freshName("partial_" + nameOf(reduction.accumulator));
        parameters.push_back(fmt::format("{}* {}{}", stateType(reduction),
                                         kernel.signature.overlapsEarlier ? "" : "__restrict__ ",
                                         partials[id]));
        buffers_.push_back(count(kernel.signature.parameters) + 1 + count(routine_.temporaryBytes));
        routine_.temporaryBytes.push_back(parts * kernel.nest.extentOf(shape.axesOf(reduction)) *
                                          stateBytes(reduction));
    }
}

void CudaRoutineWriter::declareState(ExprId reduction) {
    code.line("auto {} = {}::start();", expressions.nameOf(reduction), stateType(kernel.nest[reduction]));
    expressions.provide(reduction, expressions.nameOf(reduction));
}

void CudaRoutineWriter::combine(const std::vector<ExprId>& reductions, const std::string& strideAndCount) {
    std::vector<std::string> names;
    for (const ExprId id : reductions) {
        if (kernel.nest[id].accumulator == Accumulator::Moments) {
            code.line("fb::combineMoments<{}, THREADS>({});", strideAndCount, expressions.nameOf(id));
        } else {
            names.push_back(expressions.nameOf(id));
        }
    }
    if (!names.empty()) {
        code.line("fb::combineAll<{}, THREADS>({});", strideAndCount, join(names, ", "));
    }
}

/// Every value is computed before any is stored, since a store may overwrite an input.
void CudaRoutineWriter::writeStores(const std::vector<Store>& stores) {
    std::vector<std::string> statements(stores.size());
    std::ranges::transform(stores, statements.begin(), [&](const Store& store) {
        return expressions.storing(store, expressions.variable(store.expression));
    });
    for (const std::string& statement : statements) {
        code.line("{}", statement);
    }
}

Routine CudaRoutineWriter::finish(const std::string& headers) {
    if (!partials.empty()) {
        writeSecondLaunch();
    }
    return takeRoutine(cudaPrelude() + headers);
}

Routine CudaRoutineWriter::takeRoutine(const std::string& prelude) {
    routine_.modules = {prelude + code.text()};
    return std::move(routine_);
}

std::map<std::vector<int>, std::vector<Store>> CudaRoutineWriter::finalStores() const {
    std::map<std::vector<int>, std::vector<Store>> byAxes;
    for (const Store& store : kernel.nest.stores) {
        if (shape.crosswise.empty() ? shape.writesRowResult(store) : shape.followsAllRows(store)) {
            byAxes[shape.axesOf(store)].push_back(store);
        }
    }
    return byAxes;
}

/// It merges in a fixed order, so results repeat exactly, as atomics' would not.
void CudaRoutineWriter::writeSecondLaunch() {
    int64_t threads = 32;
    for (const auto& entry : finalStores()) {
        // With few states for each thread, all of their loads are in flight at once.
        const int64_t states = nextPowerOfTwo(parts_) * resultsPerBlock(kernel.nest.extentOf(entry.first));
        threads = std::clamp<int64_t>(states / 4, threads, 512);
    }
    code.blank();
    const std::string name = kernel.name + "_finish";
    openFunction(code, fmt::format("FB_KERNEL void __launch_bounds__({})", threads), name, parameters);
    awaitEarlierLaunch();
    addLaunch(name, {writeMerging("blockIdx.x", threads), 1, 1}, threads);
}

/// Results of different shapes get blocks of their own.
int64_t CudaRoutineWriter::writeMerging(const char* block, int64_t threads) {
    code.line("constexpr int THREADS = {}, PARTS = {};", threads, parts_);
    int64_t blocks = 0;
    for (const auto& [axes, stores] : finalStores()) {
        const int64_t results = kernel.nest.extentOf(axes);
        const std::string own = fmt::format("{} - {}", block, blocks);
        blocks += ceilDivide(results, resultsPerBlock(results));
        code.open("if ({} < {})", block, blocks);
        mergePartials(axes, own, stores);
        code.line("return;");
        code.close();
    }
    code.close();
    return blocks;
}

void CudaRoutineWriter::mergePartials(const std::vector<int>& axes, const std::string& block,
                                      const std::vector<Store>& stores) {
    const ExpressionWriter::Scope scope(expressions);
    const int64_t results = kernel.nest.extentOf(axes);
    code.line("constexpr int X_THREADS = {}, R_THREADS = THREADS / X_THREADS;", resultsPerBlock(results));
    code.line("const int r_thread = threadIdx.x / X_THREADS;");
    code.line("const Index row = Index({}) * X_THREADS + threadIdx.x % X_THREADS;", block);
    code.line("const Index x = fb::minimum<Index>(row, {});", results - 1);
    expressions.declareAxes(axes, "x");
    std::vector<ExprId> reductions;
    for (const auto& [id, partial] : partials) {
        if (shape.axesOf(kernel.nest[id]) == axes) {
            reductions.push_back(id);
            declareState(id);
        }
    }
    code.line("#pragma unroll 8");
    code.open("for (int split = r_thread; split < PARTS; split += R_THREADS)");
    for (const ExprId id : reductions) {
        code.line("{}.merge({}[i64(split) * {} + x]);", expressions.nameOf(id), partials[id], results);
    }
    code.close();
    combine(reductions, "X_THREADS, R_THREADS");
    code.open("if (r_thread == 0 && row == x)");
    writeStores(stores);
    code.close();
}

} // namespace fusebench
