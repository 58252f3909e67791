#include "core/compiler/reference/interpreter.h"

#include "core/compiler/passes/tensors.h"
#include "core/support/containers.h"

#include <cmath>

namespace fusebench {
namespace {

using Kind = Value::Kind;

Scalar element(const HostTensor& tensor, const Sizes& position) {
    int64_t flat = 0;
    const size_t skipped = position.size() - tensor.sizes.size();
    for (size_t i = 0; i < tensor.sizes.size(); ++i) {
        flat = flat * tensor.sizes[i] + (tensor.sizes[i] == 1 ? 0 : position[skipped + i]);
    }
    return tensor.at(flat);
}

Scalar applyOp(const PointwiseOp& op, std::vector<Scalar> operands) {
    const bool onReals = isFloating(operands.back().dtype);
    operands.resize(3);
    return onReals
               ? Scalar::ofReal(op.onReals(operands[0].asReal(), operands[1].asReal(), operands[2].asReal()))
               : Scalar::ofInteger(
                     op.onIntegers(operands[0].integer, operands[1].integer, operands[2].integer));
}

Scalar reduceAll(const Value& value, const std::vector<Scalar>& elements) {
    const auto fold = [&](const char* op, Scalar total) {
        for (const Scalar& each : elements) {
            total = applyOp(pointwiseOp(op), {total, each});
        }
        return total;
    };
    const auto length = static_cast<double>(elements.size());
    switch (value.reduction) {
    case Reduction::Sum:
        return fold("add", Scalar::ofInteger(0));
    case Reduction::Product:
        return fold("mul", Scalar::ofInteger(1));
    case Reduction::Max:
        return fold("maximum", elements.empty() ? Scalar::ofBool(false) : elements[0]);
    case Reduction::Min:
        return fold("minimum", elements.empty() ? Scalar::ofBool(true) : elements[0]);
    default:
        break;
    }
    const double mean = fold("add", Scalar::ofReal(0)).real / length;
    double deviations = 0;
    for (const Scalar& each : elements) {
        deviations += (each.real - mean) * (each.real - mean);
    }
    return Scalar::ofReal(value.reduction == Reduction::Variance
                              ? deviations / std::max(length - value.scalar.real, 0.0)
                              : mean);
}

class Interpreter {
public:
    Interpreter(const Program& program, const NamedTensors& inputs)
        : program_(program), memory_(inputMemory(program, inputs, "the inputs")) {}

    NamedTensors run() {
        for (const Value& value : program_.values) {
            tensors_.push_back(compute(value));
        }
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (program_[id].kind == Kind::Mutation) {
                writeView(program_[id].layout, tensors_[id], memory_.at(program_[id].storage));
            }
        }
        // An output that is a view of an input shows what the input holds at the end.
        return resultTensors(program_, [&](ValueId id) {
            const Value& value = program_[id];
            return program_[value.storage].kind == Kind::Input
                       ? readView(value.layout, memory_.at(value.storage))
                       : tensors_[id];
        });
    }

private:
    HostTensor compute(const Value& value) const {
        if (value.kind == Kind::Input) {
            return readView(value.layout, memory_.at(value.storage));
        }
        if (value.kind == Kind::Library || value.kind == Kind::LibraryResult) {
            throw WorkError("cannot interpret " + program_.graph.nodes[value.node].target);
        }
        HostTensor result = HostTensor::zeros(value.dtype(), value.sizes());
        int64_t flat = 0;
        forEachPosition(value.sizes(), [&](const Sizes& position) {
            result.set(flat, at(value, position, flat));
            ++flat;
        });
        return result;
    }

    const HostTensor& operand(const Value& value, size_t which) const {
        return tensors_[value.operands.at(which)];
    }

    Scalar at(const Value& value, Sizes position, int64_t flat) const {
        switch (value.kind) {
        case Kind::Constant:
            return value.scalar;
        case Kind::Iota:
            return Scalar::ofInteger(flat);
        case Kind::Pointwise: {
            std::vector<Scalar> operands;
            operands.reserve(value.operands.size());
            for (const ValueId id : value.operands) {
                operands.push_back(element(tensors_[id], position));
            }
            return applyOp(*value.op, operands);
        }
        case Kind::Remap: {
            Sizes from;
            for (const SourceDimension& source : value.source) {
                from.push_back(source.start +
                               (source.dimension < 0 ? 0 : source.step * position[source.dimension]));
            }
            return element(operand(value, 0), from);
        }
        case Kind::Concatenate: {
            size_t piece = 0;
            for (int64_t& along = position[value.dimensions[0]];
                 along >= operand(value, piece).sizes[value.dimensions[0]]; ++piece) {
                along -= operand(value, piece).sizes[value.dimensions[0]];
            }
            return element(operand(value, piece), position);
        }
        case Kind::Gather: {
            const int64_t index = operand(value, 1).at(flat).integer;
            if (index < 0 || index >= operand(value, 0).sizes[value.dimensions[0]]) {
                throw InputError("an index is out of range");
            }
            position[value.dimensions[0]] = index;
            return element(operand(value, 0), position);
        }
        case Kind::Reduce:
            return reduceAt(value, position);
        default:
            return operand(value, 0).at(flat);
        }
    }

    Scalar reduceAt(const Value& value, Sizes position) const {
        const HostTensor& from = operand(value, 0);
        Sizes reducedSizes;
        for (const int dimension : value.dimensions) {
            reducedSizes.push_back(from.sizes[dimension]);
            if (count(from.sizes) != value.rank()) {
                position.insert(position.begin() + dimension, 0);
            }
        }
        std::vector<Scalar> elements;
        forEachPosition(reducedSizes, [&](const Sizes& within) {
            for (size_t i = 0; i < within.size(); ++i) {
                position[value.dimensions[i]] = within[i];
            }
            elements.push_back(element(from, position));
        });
        return reduceAll(value, elements);
    }

    const Program& program_;
    std::map<ValueId, std::string> memory_;
    std::vector<HostTensor> tensors_;
};

} // namespace

NamedTensors interpret(const Program& program, const NamedTensors& inputs) {
    return Interpreter(program, inputs).run();
}

} // namespace fusebench
