// Writes a nest's scalar expressions as C++ statements, named after the graph's nodes. The CUDA,
// CPU and reference generators all use it, and supply the loops around it.
#pragma once

#include "core/compiler/codegen/code_writer.h"
#include "core/compiler/codegen/names.h"
#include "core/compiler/codegen/signature.h"

namespace fusebench {

class ExpressionWriter {
public:
    ExpressionWriter(const Program& program, const LoopNest& nest, const Signature& signature,
                     CodeWriter& code);
    virtual ~ExpressionWriter() = default;

    /// What is written within a Scope is forgotten at its end, as C++ forgets it at a closing brace.
    class Scope {
    public:
        explicit Scope(ExpressionWriter& writer)
            : writer_(writer), known_(writer.known_), axes_(writer.axes_) {}
        ~Scope() {
            writer_.known_ = std::move(known_);
            writer_.axes_ = std::move(axes_);
        }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        ExpressionWriter& writer_;
        std::map<ExprId, std::string> known_;
        std::vector<std::string> axes_;
    };

    /// C++ for the expression's value. Writes whatever statements it needs first.
    std::string value(ExprId id);
    /// The same, but always a variable or a literal, so that it is computed here and only once.
    std::string variable(ExprId id);
    /// For a store, which rounds by itself: a last rounding that nothing else uses is left out.
    std::string valueToStore(ExprId id);
    std::string index(const Index& index);
    /// "a && b", or empty for an empty mask.
    std::string condition(const Mask& mask);

    /// "x" or "x, position": what a reduction's state takes.
    std::string elementsOf(ExprId reduction);
    /// The statement that stores one element. Whatever it reads has been read when this returns.
    std::string storing(const Store& store, const std::string& value);

    /// From here on, the expression or axis is available as `text`.
    void provide(ExprId id, std::string text) { known_[id] = std::move(text); }
    void provideAxis(int axis, std::string text) { axes_.at(axis) = std::move(text); }
    bool isKnown(ExprId id) const { return known_.contains(id); }

    /// Declares "i0", "i1", ... from `flat`, a position within the given axes.
    void declareAxes(const std::vector<int>& axes, const std::string& flat);

    const std::string& nameOf(ExprId id);
    std::string freshName(std::string_view wish) { return names_.fresh(wish); }
    const std::string& pointer(ValueId value) const { return pointers_.at(signature_.positionOf(value)); }
    /// "const bf16* __restrict__ in_x", ... and the fault flag if there is one.
    std::vector<std::string> parameterList() const;

protected:
    virtual std::string render(ExprId id);
    virtual std::string variableType(DType dtype) const { return registerType(dtype); }
    /// The function by which a scatter merges an element into memory.
    virtual const char* mergeFunction() const { return "accumulate"; }
    /// The text of a checked index within an address.
    virtual std::string indexValue(ExprId id) { return "Index(" + value(id) + ")"; }

    /// The value in a form that binds tighter than any operator.
    std::string operand(ExprId id);
    static std::string literal(Scalar scalar);
    /// The op's code on the given operands, with the type of its result.
    static std::string applied(const Expr& expression, const std::vector<std::string>& operands);

    /// A Recode of the given operand.
    std::string recoded(const Expr& expression, const std::string& operand) const;

    const LoopNest& nest() const { return nest_; }

private:
    const Program& program_;
    const LoopNest& nest_;
    const Signature& signature_;
    CodeWriter& code_;
    Names names_;
    std::vector<std::string> pointers_;
    std::vector<int> uses_;
    std::map<ExprId, std::string> variableNames_;
    std::map<ExprId, std::string> known_;
    std::vector<std::string> axes_;
};

/// Opens "`prefix` name(parameters) {", with a parameter to a line.
void openFunction(CodeWriter& code, const std::string& prefix, const std::string& name,
                  const std::vector<std::string>& parameters);

} // namespace fusebench
