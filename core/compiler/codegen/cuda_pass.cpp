#include "core/compiler/codegen/cuda_pass.h"

#include "core/support/containers.h"

namespace fusebench {

std::string stateType(const Expr& reduction) {
    return fmt::format("fb::{}<{}>", nameOf(reduction.accumulator), registerType(reduction.dtype));
}

int64_t stateBytes(const Expr& reduction) {
    if (const bool holdsPosition = reduction.operands.size() > 1; holdsPosition) {
        return 16;
    }
    return int64_t{elementBytes(reduction.dtype)} * (reduction.accumulator == Accumulator::Moments ? 4 : 1);
}

PassWriter::Form PassWriter::formOf(const Index& address, const Mask& mask) const {
    const Strategy& strategy = kernel_.strategy;
    const int laneAxis = kernel_.shape.laneAxis;
    // There, what an index depends on may be known only lane by lane.
    if (address.usesLoadedValue() && (kernel_.shape.scans || kernel_.shape.reducesColumns())) {
        return Form::PerElement;
    }
    const Access access{.address = address, .mask = mask, .indirectAxes = indirectAxesOf(address, axesOf_)};
    const LaneUse use = laneUse(access, laneAxis, strategy.lanes, strategy.rowStart);
    if (use == LaneUse::Contiguous) {
        return Form::AlongLanes;
    }
    if (strategy.isTiled() && laneUse(access, laneAxis - 1, strategy.tileLanes) == LaneUse::Contiguous) {
        return Form::AlongSteps;
    }
    return use == LaneUse::Uniform ? Form::Single : Form::PerElement;
}

int PassWriter::openSteps() {
    code_.openUnrolled("step", "STEPS");
    moveAlongSteps();
    const std::string guard = openStep_();
    if (guard.empty()) {
        return 1;
    }
    code_.open("if ({})", guard);
    return 2;
}

void PassWriter::closeBlocks(int blocks) {
    for (; blocks > 0; --blocks) {
        code_.close();
    }
}

void PassWriter::moveAlongLanes() {
    if (const int axis = kernel_.shape.laneAxis; kernel_.strategy.lanes > 1) {
        expressions_.provideAxis(axis, fmt::format("(i{} + lane)", axis));
    }
}

void PassWriter::moveAlongSteps() {
    if (const int axis = kernel_.shape.laneAxis - 1; kernel_.strategy.isTiled()) {
        expressions_.provideAxis(axis, fmt::format("(i{} + step)", axis));
    }
}

bool PassWriter::isStreamed(ExprId load) const {
    const auto& all = kernel_.nest.expressions();
    return axesOf_[load].size() == kernel_.nest.axes.size() &&
           std::ranges::count(all, all[load].value, &Expr::value) == 1;
}

bool PassWriter::isSameInEveryStep(ExprId load) const {
    return isLaneAxisStill_ && axesOf_[load] == std::vector{kernel_.shape.laneAxis} &&
           kernel_.nest[load].mask.empty() && !kernel_.nest[load].index.usesLoadedValue();
}

void PassWriter::prefetchHeld(const std::function<void()>& moveOn) {
    const ExpressionWriter::Scope scope(expressions_);
    moveOn();
    const int blocks = openSteps();
    for (const auto& [id, held] : held_) {
        if (const Expr& load = kernel_.nest[id]; held.form == Form::AlongLanes && isStreamed(id) &&
                                                 load.mask.empty() && !load.index.usesLoadedValue()) {
            code_.line("fb::prefetch(&{}[{}]);", expressions_.pointer(load.value),
                       expressions_.index(load.index));
        }
    }
    closeBlocks(blocks + 1);
}

void PassWriter::writeLoad(ExprId id, const char* slot) {
    const Expr& load = kernel_.nest[id];
    const std::string guard = load.mask.empty() ? "" : "if (" + expressions_.condition(load.mask) + ") ";
    code_.line("{}{}[{}].{}(&{}[{}]);", guard, held_[id].name, slot,
               evictsFirst_ && isStreamed(id) ? "loadForTheLastTime" : "load",
               expressions_.pointer(load.value), expressions_.index(load.index));
}

void PassWriter::writeLoads(const std::vector<ExprId>& ids) {
    std::vector<ExprId> byStep;
    std::vector<ExprId> byLane;
    for (const ExprId id : ids) {
        const Expr& load = kernel_.nest[id];
        const Form form = load.kind == Expr::Kind::Load ? formOf(load.index, load.mask) : Form::PerElement;
        if (form == Form::PerElement || held_.contains(id)) {
            continue;
        }
        held_[id] = {expressions_.freshName(expressions_.nameOf(id) + "_packed"), form};
        if (form == Form::AlongLanes && isSameInEveryStep(id)) {
            held_[id].form = Form::InEveryStep;
            code_.line("fb::Packed<{}, LANES> {}[1];", memoryType(load.dtype), held_[id].name);
            writeLoad(id, "0");
            continue;
        }
        const bool across = form == Form::AlongSteps;
        code_.line("fb::Packed<{}, {}> {}[{}] = {{}};", memoryType(load.dtype),
                   across ? "STEPS" : (form == Form::Single ? "1" : "LANES"), held_[id].name,
                   across ? "LANES" : "STEPS");
        (across ? byLane : byStep).push_back(id);
    }
    if (!byStep.empty()) {
        const ExpressionWriter::Scope scope(expressions_);
        const int blocks = openSteps();
        for (const ExprId id : byStep) {
            writeLoad(id, "step");
        }
        closeBlocks(blocks);
    }
    if (!byLane.empty()) {
        const ExpressionWriter::Scope scope(expressions_);
        code_.openUnrolled("lane", "LANES");
        moveAlongLanes();
        for (const ExprId id : byLane) {
            writeLoad(id, "lane");
        }
        code_.close();
    }
}

void PassWriter::provideHeld(const Pass& pass) {
    moveAlongLanes();
    for (const ExprId id : pass.perElement) {
        if (const auto found = held_.find(id); found != held_.end()) {
            constexpr std::array places{"[step][0]", "[step][lane]", "[lane][step]", "[0][lane]"}; // By form.
            const char* place = places.at(static_cast<size_t>(found->second.form));
            code_.line("const {} {} = {}{};", registerType(kernel_.nest[id].dtype), expressions_.nameOf(id),
                       found->second.name, place);
            expressions_.provide(id, expressions_.nameOf(id));
        } else if (kept_.contains(id)) {
            expressions_.provide(id, kept_[id] + "[step][lane]");
        }
    }
}

void PassWriter::declareCarries(const Pass& pass) {
    for (const ExprId id : pass.scans) {
        carries_[id] = expressions_.freshName("carried");
        code_.line("auto {} = fb::Filled<{}, {}>::start();", carries_[id], stateType(kernel_.nest[id]),
                   kernel_.shape.reducesColumns() ? "LANES" : "1");
    }
}

/// Each thread puts down its elements, and then the block turns them all into running totals.
void PassWriter::writeScan(const Pass& pass, ExprId id) {
    const std::string name = expressions_.freshName(expressions_.nameOf(id));
    code_.line("auto {} = fb::Filled<fb::Filled<{}, LANES>, STEPS>::start();", name,
               stateType(kernel_.nest[id]));
    {
        const ExpressionWriter::Scope scope(expressions_);
        const int blocks = openSteps();
        code_.openUnrolled("lane", "LANES");
        provideHeld(pass);
        const std::string element = expressions_.elementsOf(id);
        code_.line("{}[step][lane].add({});", name, element);
        closeBlocks(blocks + 1);
    }
    code_.line("fb::scan<{}, R_THREADS, THREADS>({}, {});",
               kernel_.shape.reducesColumns() ? "true, X_THREADS" : "false, 1", name, carries_.at(id));
    expressions_.provide(id, name + "[step][lane].value");
}

void PassWriter::writeElement(const Pass& pass, const std::vector<Held>& outputs) {
    for (const ExprId reduction : pass.reductions) {
        const std::string element = expressions_.elementsOf(reduction);
        code_.line("{}.add({});", expressions_.variable(reduction), element);
    }
    // Every value is computed before any is stored, since a store may overwrite an input.
    std::vector<std::string> statements;
    for (size_t i = 0; i < outputs.size(); ++i) {
        const Store& store = pass.stores[i];
        const std::string value =
            store.merge ? expressions_.value(store.expression) : expressions_.valueToStore(store.expression);
        statements.push_back(
            outputs[i].name.empty()
                ? expressions_.storing(store, value)
                : fmt::format("{}{} = {};", outputs[i].name,
                              outputs[i].form == Form::AlongSteps ? "[lane][step]" : "[lane]", value));
    }
    for (const std::string& statement : statements) {
        code_.line("{}", statement);
    }
}

void PassWriter::writeSingle(const Pass& pass) {
    const ExpressionWriter::Scope scope(expressions_);
    code_.openBlock();
    writeElement(pass, std::vector<Held>(pass.stores.size()));
    code_.close();
}

void PassWriter::writeWideStores(const Pass& pass, const std::vector<Held>& outputs, Form form,
                                 const char* slot) {
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i].form == form) {
            code_.line("fb::{}(&{}[{}], {}{});", kernel_.isPrologue() ? "storeShared" : "store",
                       expressions_.pointer(pass.stores[i].value), expressions_.index(pass.stores[i].address),
                       outputs[i].name, slot);
        }
    }
}

void PassWriter::write(const Pass& pass, const std::vector<ExprId>& toKeep) {
    writeLoads(pass.perElement);
    for (const ExprId scan : pass.scans) {
        writeScan(pass, scan);
    }
    std::vector<Held> outputs;
    for (const Store& store : pass.stores) {
        const Form form = store.merge ? Form::PerElement : formOf(store.address, {});
        const bool wide = form == Form::AlongLanes || form == Form::AlongSteps;
        outputs.push_back(
            {wide ? expressions_.freshName(kernel_.program->nameOf(store.value) + "_lanes") : "", form});
    }
    const auto declare = [&](Form form, const char* extents) {
        bool any = false;
        for (size_t i = 0; i < outputs.size(); ++i) {
            if (outputs[i].form == form) {
                code_.line("{} {}{};", registerType((*kernel_.program)[pass.stores[i].value].dtype()),
                           outputs[i].name, extents);
                any = true;
            }
        }
        return any;
    };
    std::map<ExprId, std::string> kept;
    for (const ExprId id : filtered(toKeep, [&](ExprId each) { return !kept_.contains(each); })) {
        kept[id] = expressions_.freshName(expressions_.nameOf(id) + "_kept");
        code_.line("{} {}[STEPS][LANES];", registerType(kernel_.nest[id].dtype), kept[id]);
    }
    const bool storesAcross = declare(Form::AlongSteps, "[LANES][STEPS]");
    {
        const ExpressionWriter::Scope scope(expressions_);
        const int blocks = openSteps();
        declare(Form::AlongLanes, "[LANES]");
        code_.openUnrolled("lane", "LANES");
        {
            const ExpressionWriter::Scope element(expressions_);
            provideHeld(pass);
            for (const auto& [id, name] : kept) {
                const std::string value = expressions_.variable(id);
                code_.line("{}[step][lane] = {};", name, value);
            }
            writeElement(pass, outputs);
        }
        code_.close();
        writeWideStores(pass, outputs, Form::AlongLanes, "");
        closeBlocks(blocks);
    }
    kept_.merge(kept);
    if (storesAcross) {
        const ExpressionWriter::Scope scope(expressions_);
        code_.openUnrolled("lane", "LANES");
        moveAlongLanes();
        writeWideStores(pass, outputs, Form::AlongSteps, "[lane]");
        code_.close();
    }
}

void PassWriter::keepPacked(const Pass& pass) {
    for (const ExprId id : pass.perElement) {
        if (held_.contains(id)) {
            code_.line("#pragma unroll");
            code_.line("for (int step = 0; step < STEPS; ++step) {}[step].keepPacked();", held_[id].name);
        }
    }
}

} // namespace fusebench
