// A mask has millions of elements, but each row is a few runs of equal ones. So the large values are
// evaluated a row at a time, as runs, and only the small ones that they are made from as whole tensors.
#include "core/compiler/reference/masks.h"

#include "core/compiler/reference/interpreter.h"
#include "core/support/containers.h"
#include <map>
#include <utility>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// What PyTorch itself adds for "masked" where a kernel cannot take minus infinity.
constexpr double masked = -65504;
constexpr int64_t largestWholeTensor = 1 << 20;
constexpr int64_t mostRows = 1 << 20;
constexpr int64_t mostRuns = 200'000'000;

struct Run {
    int64_t end = 0;
    Scalar value;
};

using Runs = std::vector<Run>;

void extend(Runs& runs, int64_t end, Scalar value) {
    if (!runs.empty() && runs.back().value.integer == value.integer && runs.back().value.real == value.real) {
        runs.back().end = end;
    } else {
        runs.push_back({end, value});
    }
}

/// The positions start + t * step.
struct Line {
    Sizes start;
    Sizes step;

    bool operator==(const Line&) const = default;
};

/// Thrown where the evaluation gives up.
struct Unknown {};

class RowEvaluator {
public:
    RowEvaluator(const Program& program, int64_t length) : program_(program), length_(length) {}

    /// A value's latest row is kept, since the next one often needs the same.
    const Runs& rowOf(ValueId id, const Line& line) {
        auto& [asked, runs] = latest_[id];
        if (runs.empty() || asked != line) {
            runs = evaluate(id, line);
            asked = line;
        }
        return runs;
    }

private:
    void spend(int64_t runs) {
        if ((spent_ += runs) > mostRuns) {
            throw Unknown();
        }
    }

    Runs evaluate(ValueId id, const Line& line) {
        const Value& value = program_[id];
        if (value.kind == Kind::Constant) {
            return {{length_, value.scalar.to(value.dtype())}};
        }
        if (value.kind == Kind::Pointwise || value.kind == Kind::Convert) {
            return combine(value, line);
        }
        if (value.kind == Kind::Remap) {
            return rowOf(value.operands[0], remap(value, line));
        }
        if (value.kind == Kind::Reshape &&
            withoutOnes(value.sizes()) == withoutOnes(program_[value.operands[0]].sizes())) {
            return rowOf(value.operands[0], squeeze(value, line));
        }
        return readTensor(id, line);
    }

    static Sizes withoutOnes(Sizes sizes) {
        std::erase(sizes, 1);
        return sizes;
    }

    Line squeeze(const Value& value, const Line& line) const {
        Line from;
        size_t own = 0;
        for (const int64_t size : program_[value.operands[0]].sizes()) {
            for (; size != 1 && value.sizes()[own] == 1; ++own) {
            }
            from.start.push_back(size == 1 ? 0 : line.start[own]);
            from.step.push_back(size == 1 ? 0 : line.step[own++]);
        }
        return from;
    }

    static Line remap(const Value& value, const Line& line) {
        Line from;
        for (const SourceDimension& source : value.source) {
            from.start.push_back(source.start);
            from.step.push_back(0);
            for (const auto& [dimension, size] : source.steps) {
                from.start.back() += size * line.start[dimension];
                from.step.back() += size * line.step[dimension];
            }
        }
        return from;
    }

    Line broadcast(ValueId operand, const Line& line) const {
        const Sizes& sizes = program_[operand].sizes();
        const size_t skipped = line.start.size() - sizes.size();
        Line from;
        for (size_t i = 0; i < sizes.size(); ++i) {
            from.start.push_back(sizes[i] == 1 ? 0 : line.start[skipped + i]);
            from.step.push_back(sizes[i] == 1 ? 0 : line.step[skipped + i]);
        }
        return from;
    }

    Runs combine(const Value& value, const Line& line) {
        std::vector<Runs> operands;
        for (const ValueId operand : value.operands) {
            operands.push_back(rowOf(operand, broadcast(operand, line)));
        }
        const bool onReals = isFloating(program_[value.operands.back()].dtype());
        std::array<size_t, 3> at{};
        std::array<Scalar, 3> now{};
        Runs runs;
        for (int64_t end = 0; end < length_; spend(1)) {
            const int64_t start = std::exchange(end, length_);
            for (size_t i = 0; i < operands.size(); ++i) {
                at.at(i) += operands[i][at.at(i)].end == start ? 1 : 0;
                now[i] = operands[i][at[i]].value;
                end = std::min(end, operands[i][at[i]].end);
            }
            const Scalar result = value.kind == Kind::Convert ? now[0] : applyOp(*value.op, now, onReals);
            extend(runs, end, result.to(value.dtype()));
        }
        return runs;
    }

    Runs readTensor(ValueId id, const Line& line) {
        const View layout = View::contiguous(program_[id].dtype(), program_[id].sizes());
        int64_t first = 0;
        int64_t step = 0;
        for (size_t i = 0; i < layout.sizes.size(); ++i) {
            first += line.start[i] * layout.strides[i];
            step += line.step[i] * layout.strides[i];
        }
        const HostTensor& tensor = tensorOf(id);
        if (step == 0) {
            return {{length_, tensor.at(first)}};
        }
        Runs& runs = tensorRows_[{id, first, step}];
        if (runs.empty()) {
            spend(length_ * 100); // These are kept.
            for (int64_t t = 0; t < length_; ++t) {
                extend(runs, t + 1, tensor.at(first + t * step));
            }
        }
        return runs;
    }

    const HostTensor& tensorOf(ValueId id) {
        if (!tensors_.contains(id)) {
            for (const ValueId needed : program_.ancestorsOf(id)) {
                if (program_[needed].layout.elements() > largestWholeTensor) {
                    throw Unknown();
                }
            }
            tensors_[id] = interpretConstant(program_, id);
        }
        return tensors_.at(id);
    }

    const Program& program_;
    int64_t length_;
    int64_t spent_ = 0;
    std::map<ValueId, std::pair<Line, Runs>> latest_;
    std::map<ValueId, HostTensor> tensors_;
    std::map<std::array<int64_t, 3>, Runs> tensorRows_;
};

/// How many keys are open, if those are the first ones and all the others are masked.
std::optional<int64_t> openKeysIn(const Runs& runs) {
    const bool beginsOpen = runs[0].value.asReal() == 0;
    const bool restIsMasked = std::all_of(runs.begin() + 1, runs.end(),
                                          [](const Run& run) { return run.value.asReal() <= masked; });
    return beginsOpen && restIsMasked ? std::optional(runs[0].end) : std::nullopt;
}

MaskShape evaluateRows(const Program& program, ValueId mask) {
    const Sizes& sizes = program[mask].sizes();
    const int64_t keys = sizes.back();
    RowEvaluator evaluator(program, keys);
    bool isOpen = true;
    bool isCausal = true;
    for (int64_t query = 0; query < sizes[sizes.size() - 2] && (isOpen || isCausal); ++query) {
        forEachPosition(Sizes(sizes.begin(), sizes.end() - 2), [&](Sizes position) {
            append(position, {query, 0});
            Line line{position, Sizes(sizes.size())};
            line.step.back() = 1;
            const auto open = openKeysIn(evaluator.rowOf(mask, line));
            isOpen = isOpen && open == keys;
            isCausal = isCausal && open == std::min(query + 1, keys);
        });
    }
    if (isOpen) {
        return MaskShape::Open;
    }
    return isCausal ? MaskShape::Causal : MaskShape::Other;
}

} // namespace

MaskShape shapeOfMask(const Program& program, ValueId mask) {
    constexpr size_t mostValues = 1000; // It is evaluated by recursion.
    const Value& value = program[mask];
    const auto needed = program.ancestorsOf(mask);
    const bool isConstant =
        std::ranges::none_of(needed, [&](ValueId id) { return program[id].isExternal(); });
    const int64_t elements = value.layout.elements();
    if (!isConstant || needed.size() > mostValues || value.rank() < 2 || !isFloating(value.dtype()) ||
        elements == 0 || elements / value.sizes().back() > mostRows) {
        return MaskShape::Other;
    }
    try {
        return evaluateRows(program, mask);
    } catch (const Unknown&) {
        return MaskShape::Other;
    }
}

} // namespace fusebench
