// The cpu device's code: the same nests as plain tiled loops. It exists so that everything works,
// and is tested, without a GPU. Its speed is no goal.
#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/codegen/foreach.h"
#include "core/support/containers.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

class CpuWriter {
public:
    CpuWriter(const KernelSpec& kernel, const Config& config)
        : kernel_(kernel), shape_(kernel.shape), config_(config),
          expressions_(*kernel.program, kernel.nest, kernel.signature, code_) {}

    std::string run() {
        code_.line("// {}: {} over {}.", kernel_.name, nameOf(kernel_.strategy.kind), shape_.describe());
        code_.line("using Index = {};", kernel_.signature.indexType());
        code_.line("constexpr Index XBLOCK = {}, R0_BLOCK = {};", config_["XBLOCK"],
                   config_.find("R0_BLOCK").value_or(shape_.length));
        code_.blank();
        openFunction(code_, "FB_KERNEL void", kernel_.name, expressions_.parameterList());
        for (const ExprId id : shape_.crosswise) {
            const std::vector<int> axes = shape_.axesOf(kernel_.nest[id]);
            const std::string states = declareStates(id, std::to_string(kernel_.nest.extentOf(axes)));
            expressions_.provide(
                id, fmt::format("{}[{}]", states, expressions_.index(kernel_.nest.positionIn(axes))));
        }
        code_.open("for (Index tile = 0; tile < {}; tile += XBLOCK)", shape_.rows);
        code_.line("const Index rows_here = fb::minimum<Index>(XBLOCK, {} - tile);", shape_.rows);
        // A matmul's epilogue sums the results of rows, and not their elements.
        const bool sumsResults = !shape_.crosswise.empty() && shape_.crossedAxes != shape_.keptAxes;
        const auto passes = passesOf(kernel_.nest, shape_);
        for (const Pass& pass : std::span(passes).first(sumsResults ? 1 : passes.size())) {
            writePass(pass);
        }
        const auto rowStores =
            filtered(kernel_.nest.stores, [&](const Store& each) { return shape_.writesRowResult(each); });
        if (!rowStores.empty() || sumsResults) {
            forEachRow([&] {
                addElements(sumsResults ? shape_.crosswise : std::vector<ExprId>());
                writeStores(rowStores);
            });
        }
        code_.close();
        for (const auto& [axes, stores] : storesAfterAllRows()) {
            writeAfterAllRows(axes, stores);
        }
        code_.close();
        return code_.text();
    }

private:
    void forEachRow(const std::function<void()>& body) {
        const ExpressionWriter::Scope scope(expressions_);
        code_.open("for (Index row = 0; row < rows_here; ++row)");
        expressions_.declareAxes(shape_.keptAxes, "(tile + row)");
        body();
        code_.close();
    }

    std::map<std::vector<int>, std::vector<Store>> storesAfterAllRows() const {
        std::map<std::vector<int>, std::vector<Store>> byAxes;
        for (const Store& store : kernel_.nest.stores) {
            if (shape_.followsAllRows(store)) {
                byAxes[shape_.axesOf(store)].push_back(store);
            }
        }
        return byAxes;
    }

    void writeAfterAllRows(const std::vector<int>& axes, const std::vector<Store>& stores) {
        const ExpressionWriter::Scope scope(expressions_);
        code_.open("for (Index r = 0; r < {}; ++r)", kernel_.nest.extentOf(axes));
        expressions_.declareAxes(axes, "r");
        writeStores(stores);
        code_.close();
    }

    void addElements(const std::vector<ExprId>& reductions) {
        for (const ExprId id : reductions) {
            const std::string element = expressions_.elementsOf(id);
            code_.line("{}.add({});", expressions_.variable(id), element);
        }
    }

    /// Every value is computed before any is stored, since a store may overwrite an input.
    void writeStores(const std::vector<Store>& stores) {
        std::vector<std::string> statements(stores.size());
        std::ranges::transform(stores, statements.begin(), [&](const Store& store) {
            return expressions_.storing(store, expressions_.variable(store.expression));
        });
        for (const std::string& statement : statements) {
            code_.line("{}", statement);
        }
    }

    std::string declareStates(ExprId id, const std::string& number = "XBLOCK") {
        // One thread adds a whole row, which in f32 would lose digits.
        const Expr& reduction = kernel_.nest[id];
        const std::string type =
            fmt::format("fb::{}<{}>", nameOf(reduction.accumulator),
                        isFloating(reduction.dtype) ? "double" : registerType(reduction.dtype));
        std::string name = expressions_.freshName("running_" + nameOf(reduction.accumulator));
        code_.line("{} {}[{}];", type, name, number);
        code_.line("for (auto& state : {}) state = {}::start();", name, type);
        return name;
    }

    void writePass(const Pass& pass) {
        if (!shape_.reduces()) {
            forEachRow([&] { writeStores(pass.stores); });
            return;
        }
        for (const ExprId id : pass.reductions) {
            if (!kernel_.nest[id].isCrosswise) {
                expressions_.provide(id, declareStates(id) + "[row]");
            }
        }
        std::map<ExprId, std::string> scans;
        for (const ExprId id : pass.scans) {
            scans[id] = declareStates(id) + "[row]";
        }
        code_.open("for (Index r_start = 0; r_start < {}; r_start += R0_BLOCK)", shape_.length);
        forEachRow([&] {
            for (const ExprId id : pass.perRow) {
                expressions_.variable(id);
            }
            code_.open("for (Index r = r_start; r < fb::minimum<Index>(r_start + R0_BLOCK, {}); ++r)",
                       shape_.length);
            expressions_.declareAxes(shape_.reducedAxes, "r");
            for (const auto& [id, state] : scans) {
                const std::string element = expressions_.elementsOf(id);
                code_.line("{}.add({});", state, element);
                expressions_.provide(
                    id, fmt::format("{}({}.value)", registerType(kernel_.nest[id].dtype), state));
            }
            addElements(pass.reductions);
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
    const NestShape& shape = kernel.parts.empty() ? kernel.shape : kernel.largestPart().shape;
    const bool tilesRows = shape.reduces() && !kernel.strategy.holdsRows();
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
    const auto functionOf = [&](const KernelSpec& part) { return CpuWriter(part, config).run(); };
    CodeWriter caller;
    std::string source;
    if (kernel.parts.empty()) {
        source = functionOf(kernel);
    } else {
        const ForeachOutline outline = outlineForeach(kernel, functionOf);
        openFunction(caller, "FB_KERNEL void", kernel.name, outline.parameters);
        if (outline.prologue) {
            caller.line("auto* const staged = out_staged;");
            caller.line("{}::run({});", outline.prologue->space, outline.prologue->arguments);
        }
        for (const PartCall& call : outline.calls) {
            caller.line("{}::run({});", call.space, call.arguments);
        }
        caller.close();
        source = outline.functions;
    }
    caller.line("FB_EXPORT({})", kernel.name);
    return {{fmt::format("{}\n{}{}", resource("kernels/scalar.cuh"), source, caller.text())},
            {},
            {{0, kernel.name, {1, 1, 1}, 1, pointersTo(kernel.signature.buffers())}}};
}

} // namespace fusebench
