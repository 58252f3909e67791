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

    /// The lane axis is declared, and no step moves along it. What follows it alone is then loaded once.
    void holdLaneAxisStill() { isLaneAxisStill_ = true; }

    /// What the pass's scans carry from one chunk of a row to the next.
    void declareCarries(const Pass& pass);
    /// The per-row expressions and the states of the pass's reductions must be provided already.
    /// What it loads serves later passes, until forget().
    /// So do the values that it computes of `toKeep`.
    void write(const Pass& pass, const std::vector<ExprId>& toKeep = {});
    /// Issues and holds the loads among these expressions, unless they are held already.
    void writeLoads(const std::vector<ExprId>& ids);
    void forget() { held_.clear(); }

    /// The pass for one element, whose axes are declared, in a block of its own.
    void writeSingle(const Pass& pass);
    /// Asks the L2 cache for the held tensors, in a block that `moveOn` opens with other axes.
    void prefetchHeld(const std::function<void()>& moveOn);
    /// From here on, a tensor that the kernel reads at one place only leaves the cache first.
    void evictFirst(bool evicts) { evictsFirst_ = evicts; }

    /// Stops the compiler from keeping unpacked values of earlier passes for this one.
    void keepPacked(const Pass& pass);

private:
    enum class Form : std::uint8_t { Single, AlongLanes, AlongSteps, InEveryStep, PerElement };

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
    void writeLoad(ExprId id, const char* slot);
    void provideHeld(const Pass& pass);
    void writeScan(const Pass& pass, ExprId id);
    bool isStreamed(ExprId load) const;
    bool isSameInEveryStep(ExprId load) const;
    void writeElement(const Pass& pass, const std::vector<Held>& outputs);
    void writeWideStores(const Pass& pass, const std::vector<Held>& outputs, Form form, const char* slot);

    const KernelSpec& kernel_;
    CodeWriter& code_;
    ExpressionWriter& expressions_;
    std::function<std::string()> openStep_;
    std::vector<std::vector<int>> axesOf_;
    std::map<ExprId, Held> held_;
    std::map<ExprId, std::string> kept_;
    std::map<ExprId, std::string> carries_;
    bool evictsFirst_ = false;
    bool isLaneAxisStill_ = false;
};

/// The type of a reduction's or a scan's state.
std::string stateType(const Expr& reduction);
int64_t stateBytes(const Expr& reduction);

} // namespace fusebench
