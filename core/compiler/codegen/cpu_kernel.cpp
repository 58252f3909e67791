// The cpu device's code: the same nests as plain tiled loops. It exists so that everything works,
// and is tested, without a GPU. Its speed is no goal.
#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/codegen/generate.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

class CpuWriter {
public:
    CpuWriter(const KernelSpec& kernel, const Config& config)
        : kernel_(kernel), shape_(kernel.shape), config_(config),
          expressions_(*kernel.program, kernel.nest, kernel.signature, code_) {}

    Routine run() {
        code_.line("// {}: {} over {}.", kernel_.name, nameOf(kernel_.strategy.kind), shape_.describe());
        code_.line("using Index = {};", kernel_.signature.indexType());
        code_.line("constexpr Index XBLOCK = {}, R0_BLOCK = {};", config_["XBLOCK"],
                   config_.find("R0_BLOCK").value_or(shape_.length));
        code_.blank();
        openFunction(code_, "FB_KERNEL void", kernel_.name, expressions_.parameterList());
        code_.open("for (Index tile = 0; tile < {}; tile += XBLOCK)", shape_.rows);
        code_.line("const Index rows_here = fb::minimum<Index>(XBLOCK, {} - tile);", shape_.rows);
        for (const Pass& pass : passesOf(kernel_.nest, shape_)) {
            writePass(pass);
        }
        std::vector<Store> rowStores = kernel_.nest.stores;
        std::erase_if(rowStores,
                      [&](const Store& store) { return !shape_.reduces() || shape_.writesWholeRow(store); });
        if (!rowStores.empty()) {
            forEachRow([&] { writeStores(rowStores); });
        }
        code_.close();
        code_.close();
        code_.line("FB_EXPORT({})", kernel_.name);
        return {{fmt::format("{}\n{}", resource("kernels/scalar.cuh"), code_.text())},
                {},
                {{0, kernel_.name, {1, 1, 1}, 1, kernel_.signature.buffers()}}};
    }

private:
    void forEachRow(const std::function<void()>& body) {
        const ExpressionWriter::Scope scope(expressions_);
        code_.open("for (Index row = 0; row < rows_here; ++row)");
        expressions_.declareAxes(shape_.keptAxes, "(tile + row)");
        body();
        code_.close();
    }

    /// Every value is computed before any is stored, since a store may overwrite an input.
    void writeStores(const std::vector<Store>& stores) {
        for (const Store& store : stores) {
            expressions_.variable(store.expression);
        }
        for (const Store& store : stores) {
            code_.line("fb::store(&{}[{}], {});", expressions_.pointer(store.value),
                       expressions_.index(store.address), expressions_.variable(store.expression));
        }
    }

    void writePass(const Pass& pass) {
        if (!shape_.reduces()) {
            forEachRow([&] { writeStores(pass.stores); });
            return;
        }
        for (const ExprId id : pass.reductions) {
            // One thread adds a whole row, which in f32 would lose digits.
            const Expr& reduction = kernel_.nest[id];
            const std::string type =
                fmt::format("fb::{}<{}>", nameOf(reduction.accumulator),
                            isFloating(reduction.dtype) ? "double" : registerType(reduction.dtype));
            code_.line("{} {}[XBLOCK];", type, expressions_.nameOf(id));
            code_.line("for (auto& state : {}) state = {}::start();", expressions_.nameOf(id), type);
            expressions_.provide(id, expressions_.nameOf(id) + "[row]");
        }
        code_.open("for (Index r_start = 0; r_start < {}; r_start += R0_BLOCK)", shape_.length);
        forEachRow([&] {
            for (const ExprId id : pass.perRow) {
                expressions_.variable(id);
            }
            code_.open("for (Index r = r_start; r < fb::minimum<Index>(r_start + R0_BLOCK, {}); ++r)",
                       shape_.length);
            expressions_.declareAxes(shape_.reducedAxes, "r");
            for (const ExprId id : pass.reductions) {
                const std::string element = expressions_.value(kernel_.nest[id].operands[0]);
                code_.line("{}.add({});", expressions_.variable(id), element);
            }
            writeStores(pass.stores);
            code_.close();
        });
        code_.close();
    }

    const KernelSpec& kernel_;
    const NestShape& shape_;
    const Config& config_;
    CodeWriter code_;
    ExpressionWriter expressions_;
};

} // namespace

TuningSpace cpuSpace(const KernelSpec& kernel) {
    const NestShape& shape = kernel.shape;
    const bool tilesRows = shape.reduces() && kernel.strategy.kind != KernelKind::Persistent;
    TuningSpace result;
    auto& fields = result.space.fields;
    fields.push_back(
        {"XBLOCK", Field::Scale::PowerOfTwo, 1, std::min<int64_t>(nextPowerOfTwo(shape.rows), 4096)});
    if (tilesRows) {
        fields.push_back({"R0_BLOCK", Field::Scale::PowerOfTwo, 1,
                          std::min<int64_t>(nextPowerOfTwo(shape.length), 1 << 16)});
    }
    const auto config = [&](int64_t rows, int64_t length) {
        const Config made{{"XBLOCK", std::min(rows, fields[0].maximum)}};
        return tilesRows ? made.with("R0_BLOCK", std::min(length, fields[1].maximum)) : made;
    };
    result.start = shape.reduces() && !shape.reducesColumns() ? config(4, 1024) : config(256, 8);
    for (const Config& other : {config(1, 4096), config(32, 64), config(1024, 1)}) {
        if (other != result.start &&
            std::find(result.others.begin(), result.others.end(), other) == result.others.end()) {
            result.others.push_back(other);
        }
    }
    return result;
}

Routine generateCpu(const KernelSpec& kernel, const Config& config) {
    return CpuWriter(kernel, config).run();
}

} // namespace fusebench
