// The outline of each kind of CUDA kernel. PassWriter fills in the loops over a thread's elements.
#include "core/compiler/codegen/cuda_expressions.h"
#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

class CudaWriter {
public:
    CudaWriter(const KernelSpec& kernel, const Config& config)
        : kernel_(kernel), shape_(kernel.shape), config_(config), geometry_(geometryOf(kernel, config)),
          expressions_(kernel, code_), passes_(passesOf(kernel.nest, kernel.shape)),
          parameters_(expressions_.parameterList()), buffers_(kernel.signature.buffers()) {}

    Routine run() {
        writeConstants();
        if (shape_.reduces()) {
            reduction();
            if (kernel_.strategy.kind == KernelKind::Split) {
                finishSplit();
            }
        } else if (kernel_.strategy.kind == KernelKind::Tiled) {
            tiled();
        } else {
            openKernel(kernel_.name, {ceilDivide(shape_.rows, config_["XBLOCK"]), 1, 1});
            pointwise("blockIdx.x");
        }
        routine_.modules = {cudaPrelude() + code_.text()};
        return std::move(routine_);
    }

    std::string asFunction(const std::string& prefix) {
        writeConstants();
        code_.blank();
        parameters_.insert(parameters_.begin(), "const int block");
        openFunction(code_, prefix, "run", parameters_);
        pointwise("block");
        return code_.text();
    }

private:
    void writeConstants() {
        code_.line("// {}: {} over {}.", kernel_.name, nameOf(kernel_.strategy.kind), shape_.describe());
        code_.line("using Index = {};", kernel_.signature.indexType());
        for (const auto& [field, value] : config_.entries()) {
            if (field != "num_warps" && field != "maxnreg") {
                code_.line("constexpr int {} = {};", field, value);
            }
        }
        code_.line("constexpr int THREADS = {};", geometry_.threads);
        code_.line("constexpr int LANES = {}; // Neighbouring elements in one access.",
                   kernel_.strategy.lanes);
        code_.line("constexpr int STEPS = {}; // Accesses that a thread has in flight for each tensor.",
                   geometry_.steps);
    }

    void openKernel(const std::string& name, std::array<int64_t, 3> grid) {
        code_.blank();
        const int64_t blocks = leastBlocks(kernel_, config_);
        const std::string bounds =
            blocks > 0 ? fmt::format("FB_LAUNCH_BOUNDS(THREADS, {})", blocks) : "__launch_bounds__(THREADS)";
        openFunction(code_, "FB_KERNEL void " + bounds, name, parameters_);
        routine_.launches.push_back({0, name, grid, static_cast<int>(geometry_.threads), buffers_});
    }

    void pointwise(const char* block) {
        code_.line("const Index first = Index({}) * XBLOCK + threadIdx.x * LANES;", block);
        PassWriter(kernel_, code_, expressions_, [&] {
            code_.line("const Index x = first + step * THREADS * LANES;");
            expressions_.declareAxes(shape_.keptAxes, "x");
            return shape_.rows % config_["XBLOCK"] == 0 ? "" : fmt::format("x < {}", shape_.rows);
        }).write(passes_[0]);
        code_.close();
    }

    /// Each thread moves a small tile through its registers, so loads and stores are both wide.
    void tiled() {
        const int across = shape_.laneAxis;
        const int down = across - 1;
        const Sizes& axes = kernel_.nest.axes;
        const int64_t tilesAcross = ceilDivide(axes[across], config_["XBLOCK"]);
        const int64_t tiles = tilesAcross * ceilDivide(axes[down], config_["YBLOCK"]);
        openKernel(kernel_.name, {shape_.rows / axes[across] / axes[down] * tiles, 1, 1});
        code_.line("const Index tile = blockIdx.x % {};", tiles);
        expressions_.declareAxes({shape_.keptAxes.begin(), shape_.keptAxes.end() - 2},
                                 fmt::format("blockIdx.x / {}", tiles));
        code_.line("const Index i{} = tile / {} * YBLOCK + threadIdx.x / (XBLOCK / LANES) * STEPS;", down,
                   tilesAcross);
        code_.line("const Index i{} = tile % {} * XBLOCK + threadIdx.x % (XBLOCK / LANES) * LANES;", across,
                   tilesAcross);
        code_.line("if (i{} >= {} || i{} >= {}) return;", down, axes[down], across, axes[across]);
        PassWriter(kernel_, code_, expressions_, [] { return ""; }).write(passes_[0]);
        code_.close();
    }

    void reduction() {
        const bool splits = kernel_.strategy.kind == KernelKind::Split;
        const bool columns = shape_.reducesColumns();
        code_.line("constexpr int X_THREADS = {}, R_THREADS = {}; // Across rows, and within one.",
                   geometry_.xThreads, geometry_.rThreads);
        if (splits) {
            addPartials();
        }
        openKernel(kernel_.name,
                   {ceilDivide(shape_.rows, config_["XBLOCK"]), splits ? config_["RSPLIT"] : 1, 1});
        code_.line("const int x_thread = threadIdx.x {};", columns ? "% X_THREADS" : "/ R_THREADS");
        code_.line("const int r_thread = threadIdx.x {};", columns ? "/ X_THREADS" : "% R_THREADS");
        rowsPerThread_ = columns ? kernel_.strategy.lanes : 1;
        declareRow(columns ? "XBLOCK + x_thread * LANES" : "XBLOCK + x_thread", config_["XBLOCK"]);

        const ExpressionWriter::Scope scope(expressions_);
        PassWriter writer(kernel_, code_, expressions_, [&] { return openRowStep(); });
        for (const Pass& pass : passes_) {
            code_.blank();
            writePass(writer, pass);
        }
        code_.blank();
        forFirstThreadOfRow([&] { splits ? storePartials() : storeRowResults(); });
        code_.close();
    }

    /// Threads past the last row repeat it without storing, since all must reach the barriers.
    void declareRow(const char* offset, int64_t rowsPerBlock) {
        if (shape_.rows % rowsPerBlock == 0) {
            code_.line("const Index x = Index(blockIdx.x) * {};", offset);
            inside_ = "";
        } else {
            code_.line("const Index row = Index(blockIdx.x) * {};", offset);
            code_.line("const bool inside = row < {};", shape_.rows);
            code_.line("const Index x = inside ? row : {};", shape_.rows - rowsPerThread_);
            inside_ = "inside";
        }
        expressions_.declareAxes(shape_.keptAxes, "x");
    }

    std::string openRowStep() {
        const bool whole = kernel_.strategy.kind == KernelKind::Persistent;
        const int64_t lanes = shape_.reducesColumns() ? 1 : kernel_.strategy.lanes;
        code_.line("const Index r = {}(step * R_THREADS + r_thread){};", whole ? "" : "r_start + ",
                   lanes > 1 ? " * LANES" : "");
        expressions_.declareAxes(shape_.reducedAxes, "r");
        const bool fits = shape_.length % (geometry_.steps * geometry_.rThreads * lanes) == 0;
        return fits ? inside_
                    : fmt::format("{}{}r < {}", inside_, inside_.empty() ? "" : " && ", shape_.length);
    }

    /// Runs `body` once for each row of the thread, with `lane` counting them if there are several.
    void forEachRow(const std::function<void()>& body) {
        if (rowsPerThread_ == 1) {
            body();
            return;
        }
        const ExpressionWriter::Scope scope(expressions_);
        code_.openUnrolled("lane", "LANES");
        expressions_.provideAxis(shape_.laneAxis, fmt::format("(i{} + lane)", shape_.laneAxis));
        body();
        code_.close();
    }

    void forFirstThreadOfRow(const std::function<void()>& body) {
        const bool storesNothing =
            std::all_of(kernel_.nest.stores.begin(), kernel_.nest.stores.end(),
                        [&](const Store& store) { return shape_.writesWholeRow(store); });
        if (storesNothing && kernel_.strategy.kind != KernelKind::Split) {
            return;
        }
        const ExpressionWriter::Scope scope(expressions_);
        code_.open("if (r_thread == 0{}{})", inside_.empty() ? "" : " && ", inside_);
        forEachRow(body);
        code_.close();
    }

    std::string stateType(ExprId reduction) const { return fusebench::stateType(kernel_.nest[reduction]); }

    void declareStates(const Pass& pass) {
        for (const ExprId id : pass.reductions) {
            const std::string& name = expressions_.nameOf(id);
            if (rowsPerThread_ == 1) {
                code_.line("auto {} = {}::start();", name, stateType(id));
                expressions_.provide(id, name);
            } else {
                code_.line("{} {}[LANES];", stateType(id), name);
                forEachRow([&] { code_.line("{}[lane] = {}::start();", name, stateType(id)); });
                expressions_.provide(id, name + "[lane]");
            }
        }
    }

    /// Computes what is the same along the row once, before the pass.
    void hoist(const Pass& pass) {
        for (const ExprId id : pass.perRow) {
            if (rowsPerThread_ == 1 || expressions_.isKnown(id) ||
                kernel_.nest[id].kind == Expr::Kind::Constant) {
                expressions_.variable(id);
                continue;
            }
            const std::string name = expressions_.freshName(expressions_.nameOf(id) + "_lanes");
            code_.line("{} {}[LANES];", registerType(kernel_.nest[id].dtype), name);
            forEachRow([&] { code_.line("{}[lane] = {};", name, expressions_.value(id)); });
            expressions_.provide(id, name + "[lane]");
        }
    }

    void writePass(PassWriter& writer, const Pass& pass) {
        const KernelKind kind = kernel_.strategy.kind;
        hoist(pass);
        declareStates(pass);
        writer.declareCarries(pass);
        // Up to this many values, keeping them unpacked costs less than computing them again.
        constexpr int64_t cheapToKeep = 32;
        const bool keepsValues =
            kind == KernelKind::Persistent && geometry_.steps * kernel_.strategy.lanes <= cheapToKeep;
        if (!keepsValues || &pass == &passes_.back()) {
            expressions_.computeOnlyFor(pass);
        }
        if (kind == KernelKind::Persistent) {
            if (!keepsValues) {
                writer.keepPacked(pass);
            }
            writer.write(pass);
        } else {
            code_.open("for (Index r_start = {}; r_start < {}; r_start += {}R0_BLOCK)",
                       kind == KernelKind::Split ? "Index(blockIdx.y) * R0_BLOCK" : "0", shape_.length,
                       kind == KernelKind::Split ? "Index(RSPLIT) * " : "");
            writer.write(pass);
            code_.close();
        }
        combine(pass, shape_.reducesColumns() ? "X_THREADS, R_THREADS" : "1, R_THREADS");
    }

    void combine(const Pass& pass, const char* strideAndCount) {
        for (const ExprId id : pass.reductions) {
            forEachRow([&] {
                code_.line("fb::combine<{}, THREADS>({});", strideAndCount, expressions_.variable(id));
            });
        }
    }

    void storeRowResults() {
        for (const Store& store : kernel_.nest.stores) {
            if (!shape_.writesWholeRow(store)) {
                const std::string value = expressions_.value(store.expression);
                code_.line("{}", expressions_.storing(store, value));
            }
        }
    }

    /// Scratch memory for each reduction of a split kernel: one state for each split and row.
    void addPartials() {
        for (const ExprId id : passes_[0].reductions) {
            const Expr& reduction = kernel_.nest[id];
            const bool holdsPosition = reduction.operands.size() > 1;
            const int64_t stateBytes = holdsPosition
                                           ? 16
                                           : int64_t{elementBytes(reduction.dtype)} *
                                                 (reduction.accumulator == Accumulator::Moments ? 4 : 1);
            partials_[id] = expressions_.freshName("partial_" + nameOf(reduction.accumulator));
            parameters_.push_back(fmt::format("{}* __restrict__ {}", stateType(id), partials_[id]));
            buffers_.push_back(count(kernel_.signature.parameters) + 1 + count(routine_.temporaryBytes));
            routine_.temporaryBytes.push_back(config_["RSPLIT"] * shape_.rows * stateBytes);
        }
    }

    void storePartials() {
        for (const auto& [id, partial] : partials_) {
            code_.line("{}[i64(blockIdx.y) * {} + x{}] = {};", partial, shape_.rows,
                       rowsPerThread_ > 1 ? " + lane" : "", expressions_.variable(id));
        }
    }

    /// The second launch merges in a fixed order, so results repeat exactly, as atomics' would not.
    void finishSplit() {
        const int64_t rowsPerBlock = std::min<int64_t>(nextPowerOfTwo(shape_.rows), 8);
        code_.blank();
        code_.line("constexpr int FINISH_ROWS = {};", rowsPerBlock);
        openKernel(kernel_.name + "_finish", {ceilDivide(shape_.rows, rowsPerBlock), 1, 1});
        rowsPerThread_ = 1;
        code_.line("const int x_thread = threadIdx.x % FINISH_ROWS;");
        code_.line("const int r_thread = threadIdx.x / FINISH_ROWS;");
        declareRow("FINISH_ROWS + x_thread", rowsPerBlock);
        declareStates(passes_[0]);
        code_.line("#pragma unroll 4");
        code_.open("for (int split = r_thread; split < RSPLIT; split += THREADS / FINISH_ROWS)");
        for (const auto& [id, partial] : partials_) {
            code_.line("{}.merge({}[i64(split) * {} + x]);", expressions_.variable(id), partial, shape_.rows);
        }
        code_.close();
        combine(passes_[0], "FINISH_ROWS, THREADS / FINISH_ROWS");
        forFirstThreadOfRow([&] { storeRowResults(); });
        code_.close();
    }

    const KernelSpec& kernel_;
    const NestShape& shape_;
    const Config& config_;
    Geometry geometry_;
    CodeWriter code_;
    CudaExpressions expressions_;
    std::vector<Pass> passes_;
    std::vector<std::string> parameters_;
    std::vector<int> buffers_;
    std::map<ExprId, std::string> partials_;
    int rowsPerThread_ = 1;
    std::string inside_; ///< The condition for the thread's row being a real one; empty if it always is.
    Routine routine_;
};

} // namespace

std::string cudaPrelude() {
    return fmt::format("{}\n{}\n", resource("kernels/scalar.cuh"), resource("kernels/block.cuh"));
}

std::string cudaPointwiseFunction(const KernelSpec& kernel, const Config& config, const std::string& prefix) {
    return CudaWriter(kernel, config).asFunction(prefix);
}

Routine generateCuda(const KernelSpec& kernel, const Config& config) {
    if (kernel.strategy.kind == KernelKind::Template) {
        return generateCudaTemplate(kernel, config);
    }
    if (kernel.strategy.kind == KernelKind::Foreach) {
        return generateCudaForeach(kernel, config);
    }
    return CudaWriter(kernel, config).run();
}

} // namespace fusebench
