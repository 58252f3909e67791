#include "core/compiler/codegen/template_writer.h"

#include "core/compiler/codegen/cuda_pass.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <numeric>

namespace fusebench {
namespace {

/// The work after the sum, as if it were a pointwise kernel over the result.
KernelSpec epilogueOf(KernelSpec kernel) {
    kernel.shape.reducedAxes.clear();
    kernel.shape.laneAxis = columnAxis;
    kernel.strategy = {KernelKind::Pointwise,
                       static_cast<int>(std::gcd<int64_t>(kernel.nest.axes[columnAxis], 8))};
    return kernel;
}

std::optional<ExprId> onlyUserOf(const LoopNest& nest, ExprId id) {
    std::vector<ExprId> users;
    for (ExprId user = id + 1; user < count(nest.expressions()); ++user) {
        if (contains(nest[user].operands, id)) {
            users.push_back(user);
        }
    }
    return users.size() == 1 ? std::optional(users[0]) : std::nullopt;
}

/// The load that is widened there, if it is a vector along the columns, in whole words.
const Expr* biasAt(const LoopNest& nest, ExprId id) {
    const Expr& load = nest[id].kind == Expr::Kind::Cast ? nest[nest[id].operands[0]] : nest[id];
    const bool fits = load.kind == Expr::Kind::Load && load.mask.empty() && load.index.constant() % 2 == 0 &&
                      load.index - load.index.constant() == nest.axis(columnAxis);
    return fits ? &load : nullptr;
}

/// High patches leave few partial sums, but the warps must get about equal shares.
int64_t rowsOfPatches(const Config& config, int64_t patchColumns, int64_t warps) {
    const auto rowsOfBusiestWarp = [&](int64_t rows) {
        return rows * ceilDivide(config["BLOCK_M"] / rows * (config["BLOCK_N"] / patchColumns), warps);
    };
    int64_t rows = std::min<int64_t>(config["BLOCK_M"], 64);
    while (rowsOfBusiestWarp(rows) > rowsOfBusiestWarp(16)) {
        rows /= 2;
    }
    return rows;
}

} // namespace

Product::Product(const LoopNest& nest) {
    const auto& all = nest.expressions();
    const Expr& term = nest[std::ranges::find(all, Expr::Kind::Reduce, &Expr::kind)->operands[0]];
    for (const int side : {0, 1}) {
        factors.at(side) = &nest[nest[term.operands[side]].operands[0]];
    }
    sum = static_cast<ExprId>(std::ranges::find(all, Expr::Kind::Result, &Expr::kind) - all.begin());
    auto next = onlyUserOf(nest, sum);
    if (next && nest[*next].appliesInF32("add")) {
        bias = biasAt(nest, nest[*next].operands[1]);
        next = bias != nullptr ? onlyUserOf(nest, *next) : std::nullopt;
    }
    if (next && nest[*next].kind == Expr::Kind::Cast && nest[*next].dtype == factors[0]->dtype) {
        rounded = next;
    }
}

int64_t Product::lineStride(int side) const {
    const int ownAxis = side == 0 ? rowAxis : columnAxis;
    return factors.at(side)->index.coefficient(liesAlongSum(side) ? ownAxis : sumAxis);
}

TemplateWriter::TemplateWriter(const KernelSpec& given, const Config& chosen, int64_t warps)
    : CudaRoutineWriter(epilogueOf(given)), config(chosen), axes(kernel.nest.axes), product(kernel.nest),
      patchColumns(std::min<int64_t>({config["BLOCK_N"], int64_t{32} * kernel.strategy.lanes, 64})),
      patchRows(rowsOfPatches(config, patchColumns, warps)) {
    const bool sumsColumns = shape.crossedAxes == std::vector{rowAxis};
    addPartials(shape.crosswise, sumsColumns ? ceilDivide(axes[rowAxis], patchRows)
                                             : ceilDivide(axes[columnAxis], patchColumns));
}

void TemplateWriter::writeHead(int64_t threads, int64_t blockK, int64_t stepsInFlight) {
    code.line("// {}: a matmul of {} x {} by {} x {}, and its epilogue.", kernel.name, axes[rowAxis],
              axes[sumAxis], axes[sumAxis], axes[columnAxis]);
    code.line("using Index = {};", kernel.signature.indexType());
    code.line("constexpr int BLOCK_M = {}, BLOCK_N = {}, BLOCK_K = {}, THREADS = {};", config["BLOCK_M"],
              config["BLOCK_N"], blockK, threads);
    code.line("constexpr int PATCH_ROWS = {}, PATCH_COLUMNS = {}, LANES = {};", patchRows, patchColumns,
              kernel.strategy.lanes);
    code.line(
        "constexpr int ACROSS = PATCH_COLUMNS / LANES, DOWN = 32 / ACROSS; // A warp's threads in a patch.");
    code.line("constexpr int ROUNDS = PATCH_ROWS / DOWN, STEPS = ROUNDS < {0} ? ROUNDS : {0};",
              stepsInFlight);
    for (const auto& [side, name, axis, block] :
         {std::tuple(0, "A", rowAxis, "BLOCK_M"), std::tuple(1, "B", columnAxis, "BLOCK_N")}) {
        code.line("using {} = fb::Factor<{}, {}, {}, BLOCK_K, {}, {}>;", name,
                  memoryType(product.factors.at(side)->dtype), axes[axis], block, product.liesAlongSum(side),
                  product.lineStride(side));
    }
}

std::string TemplateWriter::bounds(const std::string& row, const std::string& column) const {
    std::vector<std::string> conditions;
    if (axes[rowAxis] % (config["BLOCK_M"] * config.find("CLUSTER").value_or(1)) != 0) {
        conditions.push_back(fmt::format("{} < {}", row, axes[rowAxis]));
    }
    if (axes[columnAxis] % config["BLOCK_N"] != 0) {
        conditions.push_back(fmt::format("{} < {}", column, axes[columnAxis]));
    }
    return join(conditions, " && ");
}

Pass TemplateWriter::passAfter(ExprId given) const {
    Pass pass{shape.crosswise,
              filtered(kernel.nest.stores, [&](const Store& each) { return !shape.followsAllRows(each); })};
    addNeeded(kernel.nest, [](ExprId) { return false; }, pass, given);
    return pass;
}

void TemplateWriter::writePrefetch(ExprId given) {
    const auto streamed = filtered(passAfter(given).perElement, [&](ExprId id) {
        const Expr& load = kernel.nest[id];
        return load.kind == Expr::Kind::Load && load.mask.empty() && !load.index.usesLoadedValue() &&
               load.index.usesAxis(rowAxis) && load.index.coefficient(columnAxis) == 1;
    });
    if (streamed.empty()) {
        return;
    }
    code.open("for (int row = threadIdx.x % 32; row < PATCH_ROWS; row += 32)");
    code.line("const Index i{} = PATCH.batch, i{} = PATCH.firstRow + row, i{} = PATCH.firstColumn;",
              batchAxis, rowAxis, columnAxis);
    const std::string inside = bounds(fmt::format("i{}", rowAxis), fmt::format("i{}", columnAxis));
    for (const ExprId id : streamed) {
        code.line("{}fb::prefetch(&{}[{}]);", inside.empty() ? "" : "if (" + inside + ") ",
                  expressions.pointer(kernel.nest[id].value), expressions.index(kernel.nest[id].index));
    }
    code.close();
}

void TemplateWriter::declareSums(const char* extent, const char* position) {
    for (const ExprId id : shape.crosswise) {
        code.line("auto {} = fb::Filled<{}, {}>::start();", expressions.nameOf(id),
                  stateType(kernel.nest[id]), extent);
        expressions.provide(id, fmt::format("{}[{}]", expressions.nameOf(id), position));
    }
}

void TemplateWriter::storeRowSums() {
    combine(shape.crosswise, "1, ACROSS");
    code.openUnrolled("step", "STEPS");
    code.line("const Index row = PATCH.firstRow + (chunk + step) * DOWN + own_row;");
    code.open("if (own_column == 0 && row < {} && PATCH.firstColumn < {})", axes[rowAxis], axes[columnAxis]);
    for (const auto& [id, partial] : partials) {
        code.line("{}[(i64(PATCH.firstColumn / PATCH_COLUMNS) * {} + i{}) * {} + row] = {}[step];", partial,
                  axes[batchAxis], batchAxis, axes[rowAxis], expressions.nameOf(id));
    }
    code.close();
    code.close();
}

void TemplateWriter::storeColumnSums() {
    combine(shape.crosswise, "ACROSS, DOWN");
    code.open("if (own_row == 0 && PATCH.firstRow < {} && i{} < {})", axes[rowAxis], columnAxis,
              axes[columnAxis]);
    for (const auto& [id, partial] : partials) {
        code.line("fb::storeStates(&{}[(i64(PATCH.firstRow / PATCH_ROWS) * {} + i{}) * {} + i{}], {});",
                  partial, axes[batchAxis], batchAxis, axes[columnAxis], columnAxis, expressions.nameOf(id));
    }
    code.close();
}

void TemplateWriter::writeEpilogue(ExprId given) {
    const ExpressionWriter::Scope scope(expressions);
    const bool sumsColumns = shape.crossedAxes == std::vector{rowAxis};
    const bool sumsRows = shape.crossedAxes == std::vector{columnAxis};
    code.line("const Index i{} = PATCH.batch;", batchAxis);
    code.line("const int own_row = threadIdx.x % 32 / ACROSS, own_column = threadIdx.x % ACROSS * LANES;");
    code.line("const Index i{} = PATCH.firstColumn + own_column;", columnAxis);
    if (sumsColumns) {
        declareSums("LANES", "lane");
    }
    code.line("PATCH.await();");
    code.line("#pragma unroll 1");
    code.open("for (int chunk = 0; chunk < ROUNDS; chunk += STEPS)");
    if (sumsRows) {
        declareSums("STEPS", "step");
    }
    code.line("decltype(PATCH.load(0, 0)) PRODUCT[STEPS];");
    code.openUnrolled("step", "STEPS");
    code.line("PRODUCT[step] = PATCH.load((chunk + step) * DOWN + own_row, own_column);");
    code.close();
    expressions.provide(given, "PRODUCT[step][lane]");
    PassWriter(kernel, code, expressions, [&] {
        code.line("const Index i{} = PATCH.firstRow + (chunk + step) * DOWN + own_row;", rowAxis);
        return bounds(fmt::format("i{}", rowAxis), fmt::format("i{}", columnAxis));
    }).write(passAfter(given));
    if (sumsRows) {
        storeRowSums();
    }
    code.close();
    if (sumsColumns) {
        storeColumnSums();
    }
}

void TemplateWriter::writeEpilogueOfTile() {
    code.blank();
    code.line("#pragma unroll 1");
    code.open("for (int patch = threadIdx.x / 32; patch < BLOCK_M / PATCH_ROWS * (BLOCK_N / "
              "PATCH_COLUMNS); patch += THREADS / 32)");
    code.line("const int top = patch / (BLOCK_N / PATCH_COLUMNS) * PATCH_ROWS, left = patch % (BLOCK_N / "
              "PATCH_COLUMNS) * PATCH_COLUMNS;");
    code.line("const fb::PatchOfSums<Index, LANES, BLOCK_N + 8> PATCH{{BATCH, FIRST_ROW + top, "
              "FIRST_COLUMN + left, &SUMS[top * (BLOCK_N + 8) + left]}};");
    writeEpilogue(product.sum);
    code.close();
}

std::string TemplateWriter::matrix(int side) {
    const Expr& load = *product.factors.at(side);
    return fmt::format("&{}[BATCH * {} + {}]", expressions.pointer(load.value),
                       load.index.coefficient(batchAxis), load.index.constant());
}

} // namespace fusebench
