// The CUDA kernels that have no rows: pointwise and tiled ones. PassWriter fills in the loops over a thread's
// elements.
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_outline.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/compiler/codegen/library_matmul.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

class ElementWriter : CudaOutline {
public:
    using CudaOutline::CudaOutline;

    Routine run() {
        if (kernel.strategy.isTiled()) {
            tiled();
        } else {
            openKernel({ceilDivide(shape.rows, config["XBLOCK"]), 1, 1});
            awaitEarlierLaunch();
            pointwise("blockIdx.x");
        }
        return finish();
    }

    Routine asFunctions(const std::string& prefix) {
        code.blank();
        addPartials(passes[0].reductions, ceilDivide(shape.elements(), config["XBLOCK"]));
        parameters.insert(parameters.begin(), "const int block");
        openFunction(code, prefix, "run", parameters);
        awaitEarlierLaunch();
        pointwise("block");
        if (!partials.empty()) {
            openFunction(code, prefix, "finish", parameters);
            writeMerging("block", partFinishThreads);
        }
        return takeRoutine("");
    }

private:
    PassWriter passWriter(std::function<std::string()> openStep) {
        PassWriter writer(kernel, code, expressions, std::move(openStep));
        writer.evictFirst(config.find("evict_first") == 1);
        return writer;
    }

    const std::vector<int>& allAxes() const { return shape.reduces() ? shape.reducedAxes : shape.keptAxes; }

    void startTotals() {
        std::ranges::for_each(passes[0].reductions, [&](ExprId id) { declareState(id); });
        std::ranges::for_each(passes[0].perRow, [&](ExprId id) { expressions.variable(id); });
    }

    void storeTotals(const char* block) {
        combine(passes[0].reductions, "1, THREADS");
        for (const auto& [id, partial] : partials) {
            code.line("if (threadIdx.x == 0) {}[{}] = {};", partial, block, expressions.nameOf(id));
        }
    }

    /// For a batch norm's channels and the like, whose factors would otherwise take more loads than the data.
    bool holdsLastAxisStill() const {
        const auto& axes = allAxes();
        if (axes.size() < 2 || axes.back() != shape.laneAxis) {
            return false;
        }
        const auto axesOf = axesOfExpressions(kernel.nest);
        const auto followsItAlone = [&](ExprId id) {
            return kernel.nest[id].kind == Expr::Kind::Load && axesOf[id] == std::vector{axes.back()};
        };
        return geometry.threads * kernel.strategy.lanes % kernel.nest.axes[axes.back()] == 0 &&
               std::ranges::any_of(passes[0].perElement, followsItAlone);
    }

    void pointwise(const char* block) {
        const int64_t lanes = kernel.strategy.lanes;
        const int64_t head = (lanes - kernel.strategy.rowStart.value_or(0).constant() % lanes) % lanes;
        const int64_t elements = shape.elements();
        const int64_t middle = (elements - head) / lanes * lanes;
        const ExpressionWriter::Scope scope(expressions);
        startTotals();
        code.line("const Index first = {}Index({}) * XBLOCK + threadIdx.x * LANES;",
                  head > 0 ? fmt::format("{} + ", head) : "", block);
        const auto& axes = allAxes();
        const bool isLastStill = holdsLastAxisStill();
        const int64_t lastExtent = isLastStill ? kernel.nest.axes[axes.back()] : 0;
        if (isLastStill) {
            code.line("const Index i{} = first % {};", axes.back(), lastExtent);
        }
        PassWriter writer = passWriter([&] {
            code.line("const Index x = first + step * THREADS * LANES;");
            if (isLastStill) {
                expressions.declareAxes({axes.begin(), axes.end() - 1}, fmt::format("x / {}", lastExtent));
            } else {
                expressions.declareAxes(axes, "x");
            }
            return middle == elements && middle % config["XBLOCK"] == 0
                       ? ""
                       : fmt::format("x < {}", head + middle);
        });
        if (isLastStill) {
            writer.holdLaneAxisStill();
        }
        writer.write(passes[0]);
        if (middle < elements) {
            code.open("if ({} == 0 && threadIdx.x < {})", block, elements - middle);
            code.line("const Index x = int(threadIdx.x) < {} ? threadIdx.x : threadIdx.x + Index({});", head,
                      middle);
            expressions.declareAxes(allAxes(), "x");
            writer.writeSingle(passes[0]);
            code.close();
        }
        storeTotals(block);
        code.close();
    }

    /// Each thread moves a small tile through its registers, so loads and stores are both wide.
    void tiled() {
        const int across = shape.laneAxis;
        const int down = across - 1;
        const Sizes& axes = kernel.nest.axes;
        const std::vector<int> outer(allAxes().begin(), allAxes().end() - 2);
        const int64_t tilesAcross = ceilDivide(axes[across], config["XBLOCK"]);
        const int64_t tiles = tilesAcross * ceilDivide(axes[down], config["YBLOCK"]);
        const int64_t blocks = kernel.nest.extentOf(outer) * tiles;
        addPartials(passes[0].reductions, blocks);
        openKernel({blocks, 1, 1});
        awaitEarlierLaunch();
        const ExpressionWriter::Scope scope(expressions);
        code.line("const Index tile = blockIdx.x % {};", tiles);
        expressions.declareAxes(outer, fmt::format("blockIdx.x / {}", tiles));
        code.line("const Index i{} = tile / {} * YBLOCK + threadIdx.x / (XBLOCK / LANES) * STEPS;", down,
                  tilesAcross);
        code.line("const Index i{} = tile % {} * XBLOCK + threadIdx.x % (XBLOCK / LANES) * LANES;", across,
                  tilesAcross);
        startTotals();
        code.open("if (i{} < {} && i{} < {})", down, axes[down], across, axes[across]);
        passWriter([] { return ""; }).write(passes[0]);
        code.close();
        storeTotals("blockIdx.x");
        code.close();
    }
};

} // namespace

std::string cudaPrelude() {
    return fmt::format("{}\n{}\n{}\n", resource("kernels/scalar.cuh"), resource("kernels/memory.cuh"),
                       resource("kernels/block.cuh"));
}

Routine cudaPartFunctions(const KernelSpec& kernel, const Config& config, const PartForm& form) {
    return kernel.strategy.walksRows() ? cudaRowsFunction(kernel, config, form)
                                       : ElementWriter(kernel, config).asFunctions(form.prefix);
}

Routine generateCuda(const KernelSpec& kernel, const Config& config) {
    if (kernel.strategy.kind == KernelKind::Library) {
        return libraryKernelRoutine(kernel, config);
    }
    if (kernel.strategy.kind == KernelKind::Template && multipliesFewRows(kernel.nest)) {
        return generateFewRowsTemplate(kernel, config);
    }
    if (kernel.strategy.kind == KernelKind::Template) {
        return config.find("epilogue_warps") ? generateHopperTemplate(kernel, config)
                                             : generatePortableTemplate(kernel, config);
    }
    if (kernel.strategy.kind == KernelKind::Foreach) {
        return generateCudaForeach(kernel, config);
    }
    return kernel.strategy.walksRows() ? generateCudaRows(kernel, config)
                                       : ElementWriter(kernel, config).run();
}

} // namespace fusebench
