// Writes one pass of a CUDA thread over its elements: STEPS accesses of LANES elements each.
// All loads come first, so that they are in flight together; then the arithmetic and the stores.
#pragma once

#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/codegen/generate.h"

namespace fusebench {

class PassWriter {
public:
    /// `openStep` starts the body of the loop over `step`: it declares the axes that the step
    /// moves along, and returns the condition for being inside the domain, or nothing if always.
    PassWriter(const KernelSpec& kernel, CodeWriter& code, ExpressionWriter& expressions,
               std::function<std::string()> openStep)
        : kernel_(kernel), code_(code), expressions_(expressions), openStep_(std::move(openStep)),
          axesOf_(axesOfExpressions(kernel.nest)) {}

    /// What the pass's scans carry from one chunk of a row to the next.
    void declareCarries(const Pass& pass);
    /// The per-row expressions and the states of the pass's reductions must be provided already.
    /// In a persistent kernel, what one pass loads serves the later ones.
    void write(const Pass& pass);

    /// Stops the compiler from keeping unpacked values of earlier passes for this one.
    void keepPacked(const Pass& pass);

private:
    enum class Form : std::uint8_t { Single, AlongLanes, AlongSteps, PerElement };

    struct Held {
        std::string name;
        Form form = Form::Single;
    };

    Form formOf(const Index& address, const Mask& mask) const;
    /// Opens the loop over steps and, within it, the guard. Returns how many blocks to close.
    int openSteps();
    void closeBlocks(int blocks);
    void moveAlongLanes();
    void moveAlongSteps();
    void writeLoads(const Pass& pass);
    void writeLoad(ExprId id, const char* slot);
    void provideHeld(const Pass& pass);
    void writeScan(const Pass& pass, ExprId id);
    void writeElement(const Pass& pass, const std::vector<Held>& outputs);
    void writeWideStores(const Pass& pass, const std::vector<Held>& outputs, Form form, const char* slot);

    const KernelSpec& kernel_;
    CodeWriter& code_;
    ExpressionWriter& expressions_;
    std::function<std::string()> openStep_;
    std::vector<std::vector<int>> axesOf_;
    std::map<ExprId, Held> held_;
    std::map<ExprId, std::string> carries_;
};

/// The type of a reduction's or a scan's state.
std::string stateType(const Expr& reduction);

} // namespace fusebench
