#include "core/compiler/reference/interpreter.h"

#include "core/compiler/passes/tensors.h"
#include "core/support/containers.h"

#include <cmath>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// A position with more dimensions than the tensor is broadcast.
int64_t flatPosition(const HostTensor& tensor, const Sizes& position) {
    int64_t flat = 0;
    const size_t skipped = position.size() - tensor.sizes.size();
    for (size_t i = 0; i < tensor.sizes.size(); ++i) {
        flat = flat * tensor.sizes[i] + (tensor.sizes[i] == 1 ? 0 : position[skipped + i]);
    }
    return flat;
}

Scalar element(const HostTensor& tensor, const Sizes& position) {
    return tensor.at(flatPosition(tensor, position));
}

/// The size of an 8-bit float's code, as if the format had neither infinity nor NaN.
double float8Size(int code, int fractionBits) {
    const int exponent = code >> fractionBits;
    const int units = code % (1 << fractionBits) + (exponent > 0 ? 1 << fractionBits : 0);
    return std::ldexp(units, std::max(exponent, 1) - (fractionBits == 3 ? 7 : 15) - fractionBits);
}

Scalar recode(Scalar from, DType dtype, bool saturates) {
    if (elementBytes(from.dtype) == elementBytes(dtype)) {
        std::array<char, 8> bytes{};
        from.store(bytes.data());
        return Scalar::load(dtype, bytes.data());
    }
    const int fractionBits = from.dtype == DType::F8E4M3 || dtype == DType::F8E4M3 ? 3 : 2;
    const int top = fractionBits == 3 ? 0x7f : 0x7c;
    if (isFloat8(from.dtype)) {
        const int code = static_cast<int>(from.integer & 0x7f);
        const double special = code == 0x7c ? std::numeric_limits<double>::infinity() : std::nan("");
        return Scalar::ofReal(std::copysign(code < top ? float8Size(code, fractionBits) : special,
                                            static_cast<double>(from.integer)));
    }
    int code = std::isnan(from.real) ? 0x7f : 0;
    const int largest = saturates && fractionBits == 3 ? top - 1 : top;
    for (; code < largest; ++code) {
        const double halfway = (float8Size(code, fractionBits) + float8Size(code + 1, fractionBits)) / 2;
        if (std::abs(from.real) < halfway || (std::abs(from.real) == halfway && code % 2 == 0)) {
            break;
        }
    }
    return Scalar::ofInteger(code + (std::signbit(from.real) ? 0x80 : 0));
}

Scalar applyTo(const PointwiseOp& op, const std::vector<Scalar>& operands) {
    std::array<Scalar, 3> padded{};
    std::ranges::copy(operands, padded.begin());
    return applyOp(op, padded, isFloating(operands.back().dtype));
}

Scalar reduceAll(const Value& value, const std::vector<Scalar>& elements) {
    const auto fold = [&](const char* op, Scalar total) {
        for (const Scalar& each : elements) {
            total = applyTo(pointwiseOp(op), {total, each});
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
    case Reduction::ArgMax:
        return fold("maximum", elements.empty() ? Scalar::ofBool(false) : elements[0]);
    case Reduction::Min:
    case Reduction::ArgMin:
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

    explicit Interpreter(const Program& program) : program_(program) {}

    HostTensor runUpTo(ValueId last) {
        tensors_.resize(last + 1);
        for (const ValueId id : program_.ancestorsOf(last)) {
            tensors_[id] = compute(program_[id]);
        }
        return std::move(tensors_.back());
    }

    NamedTensors run() {
        for (const Value& value : program_.values) {
            tensors_.push_back(compute(value));
        }
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (program_[id].overwrites() && memory_.contains(program_[id].storage)) {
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
        if (value.kind == Kind::Scatter || value.kind == Kind::Scan) {
            return value.kind == Kind::Scan ? scan(value) : scatter(value);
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
            return applyTo(*value.op, operands);
        }
        case Kind::Recode:
            return recode(operand(value, 0).at(flat), value.dtype(), program_.graph.torch.saturatesFloat8);
        case Kind::Remap:
        case Kind::Gather:
            return element(operand(value, 0), selected(value, position, flat));
        case Kind::Matmul:
            return matmulAt(value, position);
        case Kind::Concatenate: {
            size_t piece = 0;
            for (int64_t& along = position[value.dimensions[0]];
                 along >= operand(value, piece).sizes[value.dimensions[0]]; ++piece) {
                along -= operand(value, piece).sizes[value.dimensions[0]];
            }
            return element(operand(value, piece), position);
        }
        case Kind::Reduce:
            return reduceAt(value, position);
        default:
            return operand(value, 0).at(flat);
        }
    }

    Sizes selected(const Value& value, const Sizes& position, int64_t flat) const {
        Sizes from;
        for (const SourceDimension& source : value.source) {
            from.push_back(source.start);
            for (const auto& [dimension, step] : source.steps) {
                from.back() += step * position[dimension];
            }
        }
        for (size_t next = value.operands.size() - value.dimensions.size();
             const int dimension : value.dimensions) {
            const int64_t size = operand(value, 0).sizes[dimension];
            const int64_t index = operand(value, next++).at(flat).integer;
            if (index < (value.wrapsIndices ? -size : 0) || index >= size) {
                throw InputError("an index is out of range");
            }
            from[dimension] = floorModulo(index, size);
        }
        return from;
    }

    HostTensor scatter(const Value& value) const {
        HostTensor result = operand(value, 0);
        int64_t flat = 0;
        forEachPosition(operand(value, 1).sizes, [&](const Sizes& position) {
            const int64_t at = flatPosition(result, selected(value, position, flat));
            const Scalar update = operand(value, 1).at(flat++);
            result.set(at, value.accumulates ? reduceAll(value, {result.at(at), update}) : update);
        });
        return result;
    }

    HostTensor scan(const Value& value) const {
        HostTensor result = HostTensor::zeros(value.dtype(), value.sizes());
        const int dimension = value.dimensions[0];
        const int64_t stride = value.layout.strides[dimension];
        std::vector<Scalar> totals;
        forEachPosition(value.sizes(), [&](const Sizes& position) {
            const Scalar own = element(operand(value, 0), position);
            totals.push_back(
                position[dimension] == 0 ? own : reduceAll(value, {totals[totals.size() - stride], own}));
            result.set(count(totals) - 1, totals.back());
        });
        return result;
    }

    Scalar matmulAt(const Value& value, const Sizes& at) const {
        double sum = 0;
        for (int64_t k = 0; k < operand(value, 0).sizes[2]; ++k) {
            sum += element(operand(value, 0), {at[0], at[1], k}).real *
                   element(operand(value, 1), {at[0], k, at[2]}).real;
        }
        return Scalar::ofReal(value.scalar.real * sum +
                              (value.beta == 0 ? 0 : value.beta * element(operand(value, 2), at).real));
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
        std::vector<int64_t> places;
        forEachPosition(reducedSizes, [&](const Sizes& within) {
            for (size_t i = 0; i < within.size(); ++i) {
                position[value.dimensions[i]] = within[i];
            }
            elements.push_back(element(from, position));
            places.push_back(value.operands.size() > 1 ? element(operand(value, 1), position).integer : 0);
        });
        const Scalar result = reduceAll(value, elements);
        if (value.operands.size() == 1) {
            return result;
        }
        int64_t first = std::numeric_limits<int64_t>::max();
        for (size_t i = 0; i < elements.size(); ++i) {
            const bool wins = std::isnan(elements[i].real) ||
                              (elements[i].real == result.real && elements[i].integer == result.integer);
            first = wins ? std::min(first, places[i]) : first;
        }
        return Scalar::ofInteger(first);
    }

    const Program& program_;
    std::map<ValueId, std::string> memory_;
    std::vector<HostTensor> tensors_;
};

} // namespace

Scalar applyOp(const PointwiseOp& op, const std::array<Scalar, 3>& operands, bool onReals) {
    return onReals
               ? Scalar::ofReal(op.onReals(operands[0].asReal(), operands[1].asReal(), operands[2].asReal()))
               : Scalar::ofInteger(
                     op.onIntegers(operands[0].integer, operands[1].integer, operands[2].integer));
}

HostTensor interpretConstant(const Program& program, ValueId value) {
    return Interpreter(program).runUpTo(value);
}

NamedTensors interpret(const Program& program, const NamedTensors& inputs) {
    return Interpreter(program, inputs).run();
}

} // namespace fusebench
