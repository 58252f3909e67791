// Chooses cheaper forms of exp, tanh, erf and division where the nest's structure makes them safe. A kernel
// on 16-bit data has time for only about twenty instructions an element before memory waits for it.
// Every form stays within the reference's bound, and treats NaN, infinities and subnormals alike.
#pragma once

#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/codegen/generate.h"

namespace fusebench {

class CudaExpressions : public ExpressionWriter {
public:
    CudaExpressions(const KernelSpec& kernel, CodeWriter& code);

    /// From here on, values are computed only for the sake of this pass, and not kept for later ones.
    void computeOnlyFor(const Pass& pass) { pass_ = &pass; }

protected:
    std::string render(ExprId id) override;
    const char* mergeFunction() const override { return "accumulateAtomically"; }

private:
    std::string call(const char* function, ExprId id);
    /// For a one-hot test: the operand that is a position, which fits in 32 bits.
    std::optional<int> comparedPosition(const Expr& test) const;
    bool isOnlySummed(ExprId id) const;
    bool sharesDivisor(ExprId quotient) const;

    const KernelSpec& kernel_;
    const Pass* pass_ = nullptr;
    std::vector<bool> variesInLanes_;
    bool storesHalves_ = true; ///< Whatever is stored for each element has 16 bits.
};

} // namespace fusebench
