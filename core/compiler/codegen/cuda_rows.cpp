// The CUDA kernels that reduce rows or columns. PassWriter fills in the loops over a thread's elements.
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_outline.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/compiler/codegen/weight_prefetch.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

class RowWriter : CudaOutline {
public:
    RowWriter(const KernelSpec& given, const Config& chosen, int64_t prefetchedBytes)
        : CudaOutline(given, chosen), kind_(kernel.strategy.kind), prefetchedBytes_(prefetchedBytes),
          rowsPerThread_(shape.reducesColumns() ? kernel.strategy.lanes : 1),
          writer_(kernel, code, expressions, [this] { return openRowStep(); }) {
        code.line("constexpr int X_THREADS = {}, R_THREADS = {}; // Across rows, and within one.",
                  geometry.xThreads, geometry.rThreads);
    }

    Routine run() {
        const int64_t splits = config.find("RSPLIT").value_or(1);
        const int64_t blocks = ceilDivide(shape.rows, config["XBLOCK"] * config.find("XSTEPS").value_or(1));
        kind_ == KernelKind::Split ? addPartials(passes[0].reductions, splits)
                                   : addPartials(shape.crosswise, blocks);
        openKernel({blocks * geometry.cluster, splits, 1});
        writeBody(geometry.cluster > 1 ? "Index(blockIdx.x / CLUSTER)" : "Index(blockIdx.x)", blocks);
        return finish();
    }

    Routine asFunction(const std::string& prefix) {
        code.blank();
        parameters.insert(parameters.begin(), "const int block");
        if (kernel.followsPrologue()) {
            code.line("template <class Prologue>");
            parameters.emplace_back("const Prologue& prologue");
        }
        openFunction(code, prefix, "run", parameters);
        writeBody("Index(block)", ceilDivide(shape.rows, config["XBLOCK"]));
        return takeRoutine("");
    }

private:
    void writeBody(const char* block, int64_t blocks) {
        const bool columns = shape.reducesColumns();
        code.line("const int x_thread = threadIdx.x {};", columns ? "% X_THREADS" : "/ R_THREADS");
        code.line("const int r_thread = {}threadIdx.x {};",
                  geometry.cluster > 1 ? "blockIdx.x % CLUSTER * R_THREADS + " : "",
                  columns ? "/ X_THREADS" : "% R_THREADS");
        weights_ = findWeights(kernel, passes);
        if (!weights_.empty()) {
            prefetchWeights(kernel, weights_, block, prefetchedBytes_, code, expressions);
            code.line("fb::awaitEarlierLaunch();");
        } else if (!kernel.isPrologue()) {
            awaitEarlierLaunch();
        }
        if (geometry.cluster > 1) {
            code.line("fb::arriveInCluster();");
        }
        const ExpressionWriter::Scope scope(expressions);
        kind_ == KernelKind::Mixed ? walkRows(blocks) : writeRow(block);
        code.close();
    }

    /// The blocks take neighbouring rows at any one time.
    void walkRows(int64_t blocks) {
        const auto hasColumns = [&](ExprId id) { return !shape.axesOf(kernel.nest[id]).empty(); };
        const auto columns = filtered(shape.crosswise, hasColumns);
        const auto totals = filtered(shape.crosswise, std::not_fn(hasColumns));
        std::ranges::for_each(totals, [&](ExprId id) { declareState(id); });
        for (const ExprId id : columns) {
            code.line("auto {} = fb::Filled<fb::Filled<{}, LANES>, STEPS>::start();", expressions.nameOf(id),
                      stateType(kernel.nest[id]));
            expressions.provide(id, expressions.nameOf(id) + "[step][lane]");
        }
        rowsAhead_ = blocks * config["XBLOCK"];
        code.line("#pragma unroll 1");
        code.open("for (Index block = blockIdx.x; block < {}; block += {})",
                  ceilDivide(shape.rows, config["XBLOCK"]), blocks);
        writeRow("block");
        code.close();
        code.blank();
        combine(columns, "R_THREADS, X_THREADS");
        combine(totals, "1, THREADS");
        for (const ExprId id : totals) {
            code.line("if (threadIdx.x == 0) {}[blockIdx.x] = {};", partials[id], expressions.nameOf(id));
        }
        for (const ExprId id : columns) {
            code.openUnrolled("step", "STEPS");
            code.line("const Index r = (step * R_THREADS + r_thread) * LANES;");
            code.line(
                "if (x_thread == 0 && r < {0}) fb::storeStates(&{1}[i64(blockIdx.x) * {0} + r], {2}[step]);",
                shape.length, partials[id], expressions.nameOf(id));
            code.close();
        }
    }

    /// All its rows are under way at once. So a later pass's loads, such as of a norm's weights, had better
    /// not wait for an earlier pass.
    bool isBoundByLatency() const {
        constexpr int64_t mostElements = 1 << 20;
        return kernel.signature.overlapsEarlier && kind_ == KernelKind::Persistent && passes.size() > 1 &&
               !shape.reducesColumns() && shape.elements() <= mostElements &&
               geometry.steps * kernel.strategy.lanes <= 32;
    }

    /// The weights' loads come first, so that they are in flight meanwhile.
    void runPrologue(const Pass& pass) {
        writer_.writeLoads(
            filtered(pass.perElement, [&](ExprId id) { return kernel.nest[id].value != kernel.staged; }));
        code.line("{}prologue();", kernel.strategy.holdsRows() ? "" : "if (r_start == 0) ");
    }

    void writeRow(const char* block) {
        declareRow(block);
        if (isBoundByLatency()) {
            for (const Pass& pass : passes) {
                writer_.writeLoads(
                    filtered(pass.perElement, [&](ExprId id) { return kernel.nest[id].isDirectLoad(); }));
            }
        }
        for (size_t i = 0; i < passes.size(); ++i) {
            code.blank();
            const bool isOnline = kind_ == KernelKind::Looped && !shape.reducesColumns() &&
                                  i + 1 < passes.size() &&
                                  canFollowOnline(kernel.nest, passes[i], passes[i + 1]);
            writer_.evictFirst(config.find("evict_first") == 1 &&
                               (kernel.strategy.holdsRows() || i + (isOnline ? 2 : 1) == passes.size()));
            isOnline ? writeOnline(passes[i], passes[i + 1]) : writePass(passes[i]);
            i += isOnline ? 1 : 0;
        }
        const auto stores =
            filtered(kernel.nest.stores, [&](const Store& each) { return shape.writesRowResult(each); });
        if (mergesByColumn()) {
            storeColumns();
        } else if (!stores.empty()) {
            code.blank();
            const ExpressionWriter::Scope scope(expressions);
            code.open("if ({})", guarded("r_thread == 0"));
            forEachRow([&] { kind_ == KernelKind::Split ? storePartials() : writeStores(stores); });
            code.close();
        }
    }

    /// Threads past the last row repeat it without storing, since all must reach the barriers.
    void declareRow(const char* block) {
        const std::string row =
            fmt::format("{} * XBLOCK + x_thread{}", block, shape.reducesColumns() ? " * LANES" : "");
        isRagged_ = shape.rows % config["XBLOCK"] != 0;
        code.line("const Index {} = {};", isRagged_ ? "row" : "x", row);
        if (isRagged_) {
            code.line("const bool inside = row < {};", shape.rows);
            code.line("const Index x = inside ? row : {};", shape.rows - rowsPerThread_);
        }
        expressions.declareAxes(shape.keptAxes, "x");
        if (const auto& start = kernel.strategy.rowStart) {
            code.line("const int head = -({}) & (LANES - 1); // Elements before the first aligned one.",
                      expressions.index(*start));
            code.line("const Index middle = ({} - head) & -LANES;", shape.length);
        }
    }

    std::string guarded(const std::string& condition) const {
        return !isRagged_ ? condition : (condition.empty() ? "inside" : "inside && " + condition);
    }

    std::string threadsInRow() const { return geometry.cluster > 1 ? "CLUSTER * R_THREADS" : "R_THREADS"; }

    std::string openRowStep() {
        const bool hasEdges = kernel.strategy.rowStart.has_value();
        const int64_t lanes = shape.reducesColumns() ? 1 : kernel.strategy.lanes;
        code.line("const Index r = {}{}(step * {} + r_thread){};", hasEdges ? "head + " : "",
                  kernel.strategy.holdsRows() ? "" : "r_start + ", threadsInRow(),
                  lanes > 1 ? " * LANES" : "");
        expressions.declareAxes(shape.reducedAxes, "r");
        const bool fits =
            !hasEdges && shape.length % (geometry.steps * geometry.cluster * geometry.rThreads * lanes) == 0;
        return guarded(fits ? "" : fmt::format("r < {}", shape.length - lanes + 1));
    }

    /// Runs `body` once for each row of the thread, with `lane` counting them if there are several.
    void forEachRow(const std::function<void()>& body) {
        if (rowsPerThread_ == 1) {
            body();
            return;
        }
        const ExpressionWriter::Scope scope(expressions);
        code.openUnrolled("lane", "LANES");
        expressions.provideAxis(shape.laneAxis, fmt::format("(i{} + lane)", shape.laneAxis));
        body();
        code.close();
    }

    std::vector<ExprId> ownReductions(const Pass& pass) const {
        return filtered(pass.reductions, [&](ExprId id) { return !kernel.nest[id].isCrosswise; });
    }

    void declareStates(const Pass& pass) {
        for (const ExprId id : ownReductions(pass)) {
            if (rowsPerThread_ == 1) {
                declareState(id);
            } else {
                code.line("auto {} = fb::Filled<{}, LANES>::start();", expressions.nameOf(id),
                          stateType(kernel.nest[id]));
                expressions.provide(id, expressions.nameOf(id) + "[lane]");
            }
        }
    }

    /// Computes what is the same along the row once, before the pass.
    void hoist(const Pass& pass) {
        for (const ExprId id : pass.perRow) {
            if (rowsPerThread_ == 1 || expressions.isKnown(id) ||
                kernel.nest[id].kind == Expr::Kind::Constant) {
                expressions.variable(id);
                continue;
            }
            const std::string name = expressions.freshName(expressions.nameOf(id) + "_lanes");
            code.line("{} {}[LANES];", registerType(kernel.nest[id].dtype), name);
            forEachRow([&] { code.line("{}[lane] = {};", name, expressions.value(id)); });
            expressions.provide(id, name + "[lane]");
        }
    }

    using PartWriter = std::function<void(const Pass&)>;

    /// Runs `body` for the whole row or each of its chunks, and then for each element of its edges. It is
    /// given the means to write a pass over that part.
    void overRow(const std::function<void(const PartWriter&)>& body, const std::vector<ExprId>& toKeep = {}) {
        const bool splits = kind_ == KernelKind::Split;
        const PartWriter wide = [&](const Pass& pass) { writer_.write(pass, toKeep); };
        if (kernel.strategy.holdsRows()) {
            body(wide);
        } else {
            const ExpressionWriter::Scope scope(expressions);
            code.open("for (Index r_start = {}; r_start < {}; r_start += {}R0_BLOCK)",
                      splits ? "Index(blockIdx.y) * R0_BLOCK" : "0", shape.length,
                      splits ? "Index(RSPLIT) * " : "");
            body(wide);
            writer_.forget();
            code.close();
        }
        if (kernel.strategy.rowStart) {
            const ExpressionWriter::Scope scope(expressions);
            code.line("#pragma unroll 1");
            code.open("for (int edge = r_thread; {}; edge += {})",
                      guarded(fmt::format("{}edge < {} - middle", splits ? "blockIdx.y == 0 && " : "",
                                          shape.length)),
                      threadsInRow());
            code.line("const Index r = edge < head ? edge : edge + middle;");
            expressions.declareAxes(shape.reducedAxes, "r");
            body([&](const Pass& pass) { writer_.writeSingle(pass); });
            code.close();
        }
    }

    void writePass(const Pass& pass) {
        hoist(pass);
        declareStates(pass);
        if (const auto test = rowsPerThread_ == 1 && kind_ != KernelKind::Split
                                  ? oneHotTest(kernel.nest, pass)
                                  : std::nullopt) {
            writeOneHotSums(pass, *test);
            return;
        }
        writer_.declareCarries(pass);
        // Up to this many values, keeping them unpacked costs less than computing them again.
        const int64_t cheapToKeep = kind_ == KernelKind::Mixed ? 16 : 32;
        const bool keepsValues =
            kernel.strategy.holdsRows() && geometry.steps * kernel.strategy.lanes <= cheapToKeep;
        if (!keepsValues || &pass == &passes.back()) {
            expressions.computeOnlyFor(pass);
        }
        if (!keepsValues) {
            writer_.keepPacked(pass);
        }
        overRow(
            [&](const PartWriter& write) {
                shareCounts(pass);
                if (kernel.followsPrologue()) {
                    runPrologue(pass);
                }
                write(pass);
            },
            keepsValues ? neededLater(kernel.nest, passes, static_cast<int>(&pass - passes.data()))
                        : std::vector<ExprId>());
        if (kind_ == KernelKind::Mixed && &pass == passes.data()) {
            // The registers leave room for few blocks, so memory would be idle while they compute.
            writer_.prefetchHeld([&] {
                code.open("if (x + {} < {})", rowsAhead_, shape.rows);
                expressions.declareAxes(shape.keptAxes, fmt::format("(x + {})", rowsAhead_));
            });
        }
        if (!weights_.empty()) {
            code.line("fb::admitNextLaunch(); // Only now, so that its prefetches wait for our loads.");
        }
        if (!mergesByColumn()) {
            combineRow(pass);
        }
    }

    void shareCounts(const Pass& pass) {
        for (const ExprId id : ownReductions(pass)) {
            if (rowsPerThread_ > 1 && kernel.nest[id].accumulator == Accumulator::Moments) {
                code.line("fb::shareCount({});", expressions.nameOf(id));
            }
        }
    }

    /// See fb::storeColumns, for which shared memory must hold all the threads' states.
    bool mergesByColumn() const {
        constexpr int64_t mostSharedBytes = 40 << 10;
        constexpr int64_t longestChain = 32;
        std::map<std::string, int64_t> bytesByType; // Reductions of one type take turns in the same memory.
        for (const auto& entry : partials) {
            bytesByType[stateType(kernel.nest[entry.first])] = stateBytes(kernel.nest[entry.first]);
        }
        int64_t sharedBytes = 0;
        for (const auto& entry : bytesByType) {
            sharedBytes += entry.second * rowsPerThread_ * (geometry.threads + 1);
        }
        return kind_ == KernelKind::Split && rowsPerThread_ > 1 && geometry.rThreads <= longestChain &&
               sharedBytes <= mostSharedBytes;
    }

    void storeColumns() {
        code.line("const i64 first_column = i64(blockIdx.x) * XBLOCK;");
        for (const auto& [id, partial] : partials) {
            code.line("fb::storeColumns<X_THREADS, R_THREADS>(&{0}[i64(blockIdx.y) * {1} + first_column], "
                      "{1} - first_column, {2});",
                      partial, shape.rows, expressions.nameOf(id));
        }
    }

    /// A row has at most one term for which the test holds, and all the others are equal.
    void writeOneHotSums(const Pass& pass, ExprId test) {
        const auto& operands = kernel.nest[test].operands;
        const std::string wanted = expressions.value(operands[shape.variesInRow[operands[0]] ? 1 : 0]);
        for (const bool holds : {true, false}) {
            const ExpressionWriter::Scope scope(expressions);
            const std::string hits = fmt::format("(fb::u64({}) < {})", wanted, shape.length);
            holds ? code.open("if {}", hits) : code.openBlock();
            expressions.provide(test, holds ? "true" : "false");
            for (const ExprId sum : pass.reductions) {
                const std::string term = expressions.elementsOf(sum);
                code.line("{}.add({}({}));", expressions.nameOf(sum),
                          holds ? "" : fmt::format("({} - {}) * ", shape.length, hits), term);
            }
            code.close();
        }
    }

    /// Each thread measures its exponentials from its own maximum so far.
    void writeOnline(const Pass& maxima, const Pass& sums) {
        const LoopNest& nest = kernel.nest;
        hoist(maxima);
        declareStates(maxima);
        declareStates(sums);
        const auto shiftOf = [&](ExprId sum) {
            return shiftOfExponential(nest, nest[sum].operands[0]).value();
        };
        const auto maximumOf = [&](ExprId sum) { return nest[shiftOf(sum)].operands[1]; };
        const auto stateOf = [&](ExprId sum) {
            return expressions.nameOf(nest[maximumOf(sum)].operands[0]) + ".value";
        };
        std::map<ExprId, std::string> earlier;
        const auto remember = [&] {
            for (const ExprId sum : sums.reductions) {
                earlier[sum] = expressions.freshName("earlier_max");
                code.line("const float {} = {};", earlier[sum], stateOf(sum));
            }
        };
        const auto rescale = [&](ExprId sum, const std::string& maximum) {
            const ExpressionWriter::Scope scope(expressions);
            expressions.provide(shiftOf(sum), fmt::format("({} - {})", earlier[sum], maximum));
            code.open("if ({} != {} || fb::isInfinite({}))", earlier[sum], maximum, maximum);
            const std::string factor = expressions.value(nest[sum].operands[0]);
            code.line("{}.value *= {};", expressions.nameOf(sum), factor);
            code.close();
        };
        overRow([&](const PartWriter& write) {
            remember();
            expressions.computeOnlyFor(maxima);
            write(maxima);
            expressions.computeOnlyFor(sums);
            for (const ExprId sum : sums.reductions) {
                const std::string shift = "fb::finiteShift(" + stateOf(sum) + ")";
                rescale(sum, shift);
                expressions.provide(maximumOf(sum), shift);
            }
            write(sums);
        });
        remember();
        combineRow(maxima);
        std::ranges::for_each(sums.reductions, [&](ExprId sum) { rescale(sum, stateOf(sum)); });
        combineRow(sums);
    }

    void combineRow(const Pass& pass) {
        const auto reductions = ownReductions(pass);
        combine(reductions, shape.reducesColumns() ? "X_THREADS, R_THREADS" : "1, R_THREADS");
        for (const ExprId id : geometry.cluster > 1 ? reductions : std::vector<ExprId>()) {
            code.line("fb::combineInCluster<CLUSTER, X_THREADS, R_THREADS, {}>({});", exchanges_++,
                      expressions.nameOf(id));
        }
    }

    void storePartials() {
        for (const auto& [id, partial] : partials) {
            code.line("{}[i64(blockIdx.y) * {} + x{}] = {};", partial, shape.rows,
                      rowsPerThread_ > 1 ? " + lane" : "", expressions.variable(id));
        }
    }

    KernelKind kind_;
    int64_t prefetchedBytes_;
    int rowsPerThread_;
    PassWriter writer_;
    std::vector<Expr> weights_; ///< The loads that are prefetched.
    bool isRagged_ = false;     ///< Some threads are past the last row.
    int64_t rowsAhead_ = 0;     ///< From a mixed kernel's row to its next.
    int exchanges_ = 0;
};

} // namespace

Routine generateCudaRows(const KernelSpec& kernel, const Config& config) {
    return RowWriter(kernel, config, mostPrefetchedBytes).run();
}

Routine cudaRowsFunction(const KernelSpec& kernel, const Config& config, const PartForm& form) {
    return RowWriter(kernel, config, form.prefetchedBytes).asFunction(form.prefix);
}

} // namespace fusebench
