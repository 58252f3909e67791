#include "core/compiler/reference/naive_kernels.h"

#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/loops/shape.h"
#include "core/support/containers.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <utility>

namespace fusebench {
namespace {

constexpr int threadsPerBlock = 128;
constexpr int64_t mostThreads = 1 << 18;
constexpr int64_t stateBytes = 160; // No BoundedState is larger.
constexpr int64_t resultBytes = 32; // Two Bounded values.

constexpr int64_t updateBytes = 24;

std::string stateType(const Expr& reduction) {
    return fmt::format("fb::Bounded{}<fb::{}, {}>", reduction.operands.size() > 1 ? "Position" : "State",
                       nameOf(reduction.accumulator), memoryType(reduction.dtype));
}

/// Collects kernels into short modules, which build in parallel. A what-if waits mostly for these.
class Modules {
public:
    explicit Modules(Routine& routine) : routine_(routine) {}

    CodeWriter& code() { return code_; }

    /// An object that computes `body` of a, b and c. Equal ones share a type, and so their compiled code.
    std::string function(int operands, const std::string& body) {
        constexpr std::array signatures{
            "<class A> FB_FUNCTION auto operator()(A a)",
            "<class A, class B> FB_FUNCTION auto operator()(A a, B b)",
            "<class A, class B, class C> FB_FUNCTION auto operator()(A a, B b, C c)"};
        const auto text =
            fmt::format("template {} const {{ return {}; }}", signatures.at(operands - 1), body);
        return fmt::format("Function{}()", addOnce(functions_, text));
    }

    void endKernel() {
        constexpr size_t enoughText = 5000;
        if (code_.text().size() > enoughText) {
            endModule();
        }
    }

    void endModule() {
        if (code_.text().empty()) {
            return;
        }
        std::string head = "using Index = i64;\n";
        for (int number = 0; const std::string& text : std::exchange(functions_, {})) {
            head += fmt::format("struct Function{} {{ {} }};\n", number++, text);
        }
        routine_.modules.emplace_back(fmt::format("{}\n{}\n{}{}", resource("kernels/scalar.cuh"),
                                                  resource("kernels/bounded.cuh"), head,
                                                  std::exchange(code_, {}).text()));
    }

private:
    Routine& routine_;
    CodeWriter code_;
    std::vector<std::string> functions_;
};

class BoundedWriter : public ExpressionWriter {
public:
    BoundedWriter(const Program& program, const LoopNest& nest, const Signature& signature, Modules& modules)
        : ExpressionWriter(program, nest, signature, modules.code()), modules_(modules) {}

    /// The slacks that go with each loaded value; "nullptr" for exact inputs.
    std::map<ValueId, std::string> slacks;

protected:
    std::string variableType(DType dtype) const override { return "fb::Ref<" + memoryType(dtype) + ">"; }
    std::string indexValue(ExprId id) override { return "Index(" + variable(id) + ".value)"; }

    std::string render(ExprId id) override {
        const Expr& expression = nest()[id];
        std::string text = renderOwn(expression);
        expression.index.forEachLeaf([&](const Atom& leaf) {
            if (leaf.kind == Atom::Kind::Loaded) {
                text = fmt::format("fb::through({}, {})", variable(leaf.id), text);
            }
        });
        return text;
    }

private:
    std::string renderOwn(const Expr& expression) {
        const std::string type = memoryType(expression.dtype);
        std::vector<std::string> operands;
        operands.reserve(expression.operands.size());
        for (const ExprId each : expression.operands) {
            operands.push_back(variable(each));
        }
        const std::string used = expression.mask.empty() ? "true" : condition(expression.mask);
        switch (expression.kind) {
        case Expr::Kind::Constant:
            return fmt::format("fb::exact<{}>({})", type, literal(expression.scalar));
        case Expr::Kind::Position:
            return fmt::format("fb::exact<i64>({})", index(expression.index));
        case Expr::Kind::Load:
            return fmt::format("{} ? fb::loadBounded({}, {}, {}) : fb::exact<{}>(0)", used,
                               pointer(expression.value), slacks.at(expression.value),
                               index(expression.index), type);
        case Expr::Kind::Apply: {
            std::vector<std::string> names{"a", "b", "c"};
            names.resize(operands.size());
            constexpr std::array unitsOfError{0, 1,
                                              8}; // By Accuracy. CUDA documents at most 4 for what we use.
            return fmt::format("fb::bounded<{}>({}, {}, {})", type,
                               unitsOfError.at(static_cast<size_t>(expression.op->accuracy)),
                               modules_.function(count(names), applied(expression, names)),
                               join(operands, ", "));
        }
        case Expr::Kind::Cast:
            return fmt::format("fb::bounded<{}>(0, {}, {})", type,
                               modules_.function(1, "fb::cast<" + type + ">(a)"), operands[0]);
        case Expr::Kind::Recode:
            return fmt::format("fb::bounded<{}>(0, {}, {})", type,
                               modules_.function(1, recoded(expression, "a")), operands[0]);
        case Expr::Kind::Choose:
            return fmt::format("{} ? {} : {}", condition({expression.index}), operands[0], operands[1]);
        case Expr::Kind::CheckedIndex:
            return fmt::format("{{fb::checkIndex({0}.value, {1}, {2}, fault), {0}.slack}}", operands[0],
                               expression.number, used);
        case Expr::Kind::Result:
            return fmt::format("{}[{}]", operands[0], expression.number);
        case Expr::Kind::Reduce:
        case Expr::Kind::Scan:
            break;
        }
        throw InternalError("a reduction is used before its pass");
    }

    Modules& modules_;
};

/// Where the reference keeps each value, and its temporaries.
class Memory {
public:
    Memory(const Program& program, const Workload& workload, const std::map<ValueId, int>& arguments,
           Routine& routine)
        : program_(program), workload_(workload), arguments_(arguments), routine_(routine) {}

    int temporary(int64_t bytes) {
        routine_.temporaryBytes.push_back(bytes);
        return workload_.firstReferenceTemporary() + count(routine_.temporaryBytes) - 1;
    }

    /// The buffers of a parameter's values and slacks. An input is exact, and has no slacks.
    std::pair<int, std::optional<int>> place(const Parameter& parameter) {
        const Value& value = program_[parameter.value];
        if (!arguments_.contains(value.storage)) {
            if (!temporaries_.contains(value.storage)) {
                temporaries_[value.storage] = temporary(program_.storageBytes(value.storage));
                temporary(program_.storageBytes(value.storage) / elementBytes(value.dtype()) * 4);
            }
            return {temporaries_[value.storage], temporaries_[value.storage] + 1};
        }
        const int argument = arguments_.at(value.storage);
        if (parameter.isWritten) {
            written_.insert(parameter.value);
        }
        if (written_.contains(parameter.value)) {
            return {workload_.expectedBuffer(argument), workload_.slackBuffer(argument)};
        }
        return {argument, std::nullopt};
    }

    int faultFlag() const { return workload_.faultFlag(); }

private:
    const Program& program_;
    const Workload& workload_;
    const std::map<ValueId, int>& arguments_;
    Routine& routine_;
    std::set<ValueId> written_;
    std::map<ValueId, int> temporaries_;
};

class NestWriter {
public:
    NestWriter(const Program& program, const LoopNest& nest, Memory& memory, Modules& modules,
               Routine& routine)
        : program_(program), nest_(nest), shape_(shapeOf(program, nest)),
          signature_(signatureOf(program, nest)), expressions_(program, nest, signature_, modules),
          memory_(memory), modules_(modules), code_(modules.code()), routine_(routine),
          parameters_(expressions_.parameterList()) {
        std::vector<int> slackBuffers;
        for (const Parameter& parameter : signature_.parameters) {
            const auto [values, slacks] = memory.place(parameter);
            const std::string name =
                slacks ? expressions_.freshName(expressions_.pointer(parameter.value) + "_slack") : "nullptr";
            expressions_.slacks[parameter.value] = name;
            buffers_.push_back(values);
            if (slacks) {
                parameters_.push_back("float* " + name);
                slackBuffers.push_back(*slacks);
            }
        }
        if (signature_.checksIndices) {
            buffers_.push_back(memory.faultFlag());
        }
        append(buffers_, slackBuffers);
    }

    void run() {
        for (ExprId id = 0; id < count(nest_.expressions()); ++id) {
            if (nest_[id].kind == Expr::Kind::Reduce) {
                writeReduction(id);
            } else if (nest_[id].kind == Expr::Kind::Scan) {
                writeScan(id);
            }
        }
        std::map<std::vector<int>, std::vector<Store>> byAxes;
        for (const Store& store : filtered(nest_.stores, [](const Store& each) { return !each.item; })) {
            byAxes[shape_.axesOf(store)].push_back(store);
        }
        for (const auto& [axes, stores] : byAxes) {
            writeStores(axes, stores);
        }
        for (const Store& store : nest_.stores) {
            if (store.item) {
                writeScatter(store, *store.item);
            }
        }
    }

private:
    /// A kernel that runs `body` for `parts` parts of each position `x` in the axes, with `rest` the part.
    void writeKernel(const std::vector<int>& axes, int64_t parts, const std::function<void()>& body) {
        writeLoop(nest_.extentOf(axes) * parts, [&] {
            code_.line("const Index x = item / {0}, rest = item % {0};", parts);
            expressions_.declareAxes(axes, "x");
            body();
        });
    }

    void writeLoop(int64_t items, const std::function<void()>& body) {
        const ExpressionWriter::Scope scope(expressions_);
        const std::string name = fmt::format("reference_{}", routine_.launches.size());
        openFunction(code_, "FB_KERNEL void", name, parameters_);
        code_.open("FB_FOR_EACH(item, {})", items);
        body();
        code_.close();
        code_.close();
        code_.line("FB_EXPORT({})", name);
        code_.blank();
        routine_.launches.push_back({count(routine_.modules),
                                     name,
                                     {ceilDivide(std::min(items, mostThreads), threadsPerBlock), 1, 1},
                                     threadsPerBlock,
                                     pointersTo(buffers_)});
        modules_.endKernel();
    }

    std::string addTemporary(const std::string& type, const std::string& wish, int64_t bytes) {
        std::string name = expressions_.freshName(wish);
        parameters_.push_back(type + "* " + name);
        buffers_.push_back(memory_.temporary(bytes));
        return name;
    }

    /// Few rows are cut into chunks, so that a sum over everything is not left to one thread.
    void writeReduction(ExprId id) {
        const Expr& reduction = nest_[id];
        const std::vector<int> kept = shape_.axesOf(reduction);
        const int64_t rows = nest_.extentOf(kept);
        const int64_t length = nest_.extentOf(reduction.axes);
        const std::string state = stateType(reduction);
        const DType resultType = nest_[reduction.operands.back()].dtype;
        // Tensor cores add 16 products at a time, and cut off where others round.
        // TF32 also cuts each factor to 10 bits of f32's 23.
        const int64_t cutFactors = reduction.number == Expr::byTf32Matmul ? 2 << 13 : 0;
        const int64_t chain = reduction.number != 0 ? ceilDivide(length, 16) + cutFactors : 0;
        routine_.multiplications += reduction.number != 0 ? static_cast<double>(rows * length) : 0;
        const int64_t chunkLength =
            ceilDivide(length, std::clamp<int64_t>(std::min((1 << 16) / rows, length / 64), 1, 4096));
        const int64_t chunks = ceilDivide(length, chunkLength);
        const std::string results =
            addTemporary("fb::Ref<" + memoryType(resultType) + ">", "results", rows * resultBytes);
        const std::string partials =
            chunks > 1 ? addTemporary(state, "partials", rows * chunks * stateBytes) : "";
        const auto storeResults = [&] {
            code_.line("{0}[2 * x] = state.result(0, {1}), {0}[2 * x + 1] = state.result(1);", results,
                       chain);
        };

        code_.line("static_assert(sizeof({}) <= {});", state, stateBytes);
        writeKernel(kept, chunks, [&] {
            code_.line("auto state = {}::start();", state);
            code_.open("for (Index r = rest * {0}; r < (rest + 1) * {0} && r < {1}; ++r)", chunkLength,
                       length);
            expressions_.declareAxes(reduction.axes, "r");
            code_.line("state.add({});", expressions_.elementsOf(id));
            code_.close();
            chunks > 1 ? code_.line("{}[item] = state;", partials) : storeResults();
        });
        if (chunks > 1) {
            writeKernel(kept, 1, [&] {
                code_.line("auto state = {}::start();", state);
                code_.line("for (Index chunk = 0; chunk < {0}; ++chunk) state.merge({1}[x * {0} + chunk]);",
                           chunks, partials);
                storeResults();
            });
        }
        expressions_.provide(
            id, fmt::format("({} + {})", results, expressions_.index(nest_.positionIn(kept) * 2)));
    }

    void writeScan(ExprId id) {
        const std::string totals = addTemporary("fb::Ref<" + memoryType(nest_[id].dtype) + ">", "totals",
                                                shape_.rows * shape_.length * resultBytes / 2);
        const std::string element = fmt::format(
            "{}[{}]", totals,
            expressions_.index(nest_.positionIn(shape_.keptAxes) * shape_.length + nest_[id].index));
        writeKernel(shape_.keptAxes, 1, [&] {
            code_.line("auto state = {}::start();", stateType(nest_[id]));
            code_.open("for (Index r = 0; r < {}; ++r)", shape_.length);
            expressions_.declareAxes(shape_.reducedAxes, "r");
            code_.line("state.add({});", expressions_.elementsOf(id));
            code_.line("{} = state.result(0);", element);
            code_.close();
        });
        expressions_.provide(id, element);
    }

    void writeScatter(const Store& store, const Index& item) {
        const Value& value = program_[store.value];
        const std::string type = memoryType(value.dtype());
        const int64_t elements = value.layout.extentBytes() / elementBytes(value.dtype());
        const std::string heads = addTemporary("i64", "heads", (elements + 1) * 8);
        const std::string updates =
            addTemporary("fb::Update<" + type + ">", "updates", (item.range().high + 1) * updateBytes);
        const std::string memory =
            expressions_.pointer(store.value) + ", " + expressions_.slacks.at(store.value);
        writeLoop(elements + 1, [&] { code_.line("{}[item] = -1;", heads); });
        writeKernel(shape_.axesOf(store), 1, [&] {
            for (const ExprId index : Expr{.index = store.address}.dependencies()) {
                code_.line("if ({}.slack > 0) {}[{}] = 0;", expressions_.variable(index), heads, elements);
            }
            const std::string update = expressions_.variable(store.expression);
            code_.line("fb::linkUpdate<{}>({}, {}, {}, {}, {});", type, updates, heads,
                       expressions_.index(item), expressions_.index(store.address), update);
        });
        writeLoop(elements, [&] {
            code_.line("auto x = fb::{}{}>({}, {}[item], fb::loadBounded({}, item));",
                       store.merge ? "mergeUpdates<fb::" + nameOf(*store.merge) + ", " : "lastUpdate<", type,
                       updates, heads, memory);
            code_.line("if ({}[{}] == 0) x.slack = fb::infinity();", heads, elements);
            code_.line("if ({}[item] >= 0 || x.slack > 0) fb::storeBounded({}, item, x);", heads, memory);
        });
    }

    void writeStores(const std::vector<int>& axes, const std::vector<Store>& stores) {
        writeKernel(axes, 1, [&] {
            for (const Store& store : stores) {
                const std::string value = expressions_.variable(store.expression);
                code_.line("fb::storeBounded({}, {}, {}, {});", expressions_.pointer(store.value),
                           expressions_.slacks.at(store.value), expressions_.index(store.address), value);
            }
        });
    }

    const Program& program_;
    const LoopNest& nest_;
    NestShape shape_;
    Signature signature_;
    BoundedWriter expressions_;
    Memory& memory_;
    Modules& modules_;
    CodeWriter& code_;
    Routine& routine_;
    std::vector<std::string> parameters_;
    std::vector<int> buffers_;
};

} // namespace

Routine referenceRoutine(const Program& program, const std::vector<LoopNest>& nests, const Workload& workload,
                         const std::map<ValueId, int>& arguments) {
    Routine routine;
    Memory memory(program, workload, arguments, routine);
    Modules modules(routine);
    for (const LoopNest& nest : nests) {
        NestWriter(program, nest, memory, modules, routine).run();
    }
    modules.endModule();
    return routine;
}

} // namespace fusebench
