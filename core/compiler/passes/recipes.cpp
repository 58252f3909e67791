#include "core/compiler/passes/recipes.h"

#include "core/support/containers.h"

#include <cmath>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// What the users of a value ask of it.
struct Wish {
    double low = 0;
    double high = 0;
    bool isIndex = false;    ///< An index must be in range; other wishes only keep results finite.
    bool isDistinct = false; ///< Where two writes meet, the outcome is a race.
};

/// Passes wishes from users to operands, in one sweep from the end of the program.
class WishList {
public:
    explicit WishList(const Program& program) : program_(program), wishes_(program.values.size()) {
        for (ValueId id = count(program.values) - 1; id >= 0; --id) {
            const Value& value = program[id];
            if (value.limit) {
                ask(id, Wish{0, static_cast<double>(*value.limit), true});
            }
            if (value.kind == Kind::Input && wishes_[id]) {
                ask(value.storage, wishes_[id]);
            } else if (value.kind == Kind::Pointwise) {
                askOfPointwise(value, wishes_[id]);
            } else if (value.kind == Kind::Gather || value.kind == Kind::Scatter) {
                askOfIndexed(value, wishes_[id]);
            } else if (passesWishesOn(value)) {
                for (const ValueId operand : value.operands) {
                    ask(operand, wishes_[id]);
                }
            }
        }
    }

    const std::optional<Wish>& of(ValueId id) const { return wishes_[id]; }

private:
    static bool passesWishesOn(const Value& value) {
        const bool isUnlikeOperand =
            value.kind == Kind::Reduce &&
            contains(std::array{Reduction::Variance, Reduction::ArgMax, Reduction::ArgMin}, value.reduction);
        return value.kind != Kind::Library && value.kind != Kind::LibraryResult &&
               value.kind != Kind::Recode && !isUnlikeOperand;
    }

    void askOfIndexed(const Value& value, const std::optional<Wish>& wish) {
        const size_t firstIndex = value.operands.size() - value.dimensions.size();
        for (size_t i = 0; i < value.operands.size(); ++i) {
            const auto extent =
                i < firstIndex ? 0 : program_[value.operands[0]].sizes()[value.dimensions[i - firstIndex]];
            ask(value.operands[i], i < firstIndex ? wish
                                                  : Wish{0, static_cast<double>(extent), true,
                                                         value.kind == Kind::Scatter && !value.accumulates});
        }
    }

    void ask(ValueId id, const std::optional<Wish>& wish) {
        auto& held = wishes_[id];
        if (!wish) {
            return;
        }
        if (!held || (wish->isIndex && !held->isIndex)) {
            held = wish;
        } else if (wish->isIndex == held->isIndex && wish->low < held->high && held->low < wish->high) {
            held = Wish{std::max(held->low, wish->low), std::min(held->high, wish->high), held->isIndex,
                        held->isDistinct || wish->isDistinct};
        }
    }

    /// The value behind any casts and views.
    const Value& origin(ValueId id) const {
        while (program_[id].isView || program_[id].kind == Kind::Convert) {
            id = program_[id].operands[0];
        }
        return program_[id];
    }

    Wish positive(ValueId id) const { return isFloating(origin(id).dtype()) ? Wish{0.5, 1.5} : Wish{1, 10}; }

    void askOfPointwise(const Value& value, const std::optional<Wish>& wish) {
        const std::string_view name = value.op->name;
        const ValueId first = value.operands.front();
        const ValueId last = value.operands.back();
        switch (value.op->domain) {
        case Domain::FirstPositive:
            ask(first, positive(first));
            return;
        case Domain::FirstWithinOne:
            ask(first, Wish{-0.95, 0.95});
            return;
        case Domain::SecondNonZero:
            ask(last, positive(last));
            ask(first, name == "div" || (wish && wish->isIndex) ? wish : std::nullopt);
            return;
        case Domain::Any:
            break;
        }
        // A label that is compared with positions is an index too, as in a one-hot encoding.
        if (name == "eq" && (origin(first).kind == Kind::Iota) != (origin(last).kind == Kind::Iota)) {
            const bool firstIsIota = origin(first).kind == Kind::Iota;
            ask(firstIsIota ? last : first,
                Wish{0, static_cast<double>(origin(firstIsIota ? first : last).sizes()[0]), true});
        } else if (wish && wish->isIndex && (name == "add" || name == "sub" || name == "mul")) {
            askOfIndexArithmetic(name, first, last, *wish);
        } else if (name == "where") {
            ask(value.operands[1], wish);
            ask(last, wish);
        } else if (contains(std::array{"add", "maximum", "minimum"}, name) ||
                   (name == "mul" && &origin(first) != &origin(last))) {
            ask(first, wish);
            ask(last, wish);
        }
    }

    void askOfIndexArithmetic(std::string_view name, ValueId first, ValueId last, const Wish& wish) {
        if (origin(first).kind == Kind::Constant && name != "sub") {
            std::swap(first, last);
        }
        const Value& other = origin(last);
        if (other.kind == Kind::Constant) {
            const double amount = other.scalar.asReal();
            const double shift = name == "add" ? -amount : amount;
            const double scale = std::max(amount, 1.0);
            ask(first, name == "mul" ? Wish{std::ceil(wish.low / scale), std::ceil(wish.high / scale), true}
                                     : Wish{wish.low + shift, wish.high + shift, true, wish.isDistinct});
        } else if (name == "add") {
            const double width = std::max(wish.high - wish.low, 1.0);
            const double share =
                other.kind == Kind::Iota ? static_cast<double>(other.sizes()[0]) : std::ceil(width / 2);
            ask(last, Wish{0, share, true});
            ask(first, Wish{wish.low, wish.low + std::max(width - share + 1, 1.0), true});
        } else {
            ask(first, wish);
            ask(last, name == "mul" ? Wish{0, 2, true} : Wish{0, 1, true});
        }
    }

    const Program& program_;
    std::vector<std::optional<Wish>> wishes_;
};

/// The half-open range of an integer type, as far as a double holds it exactly.
std::pair<double, double> rangeOf(DType dtype) {
    const double span = dtype == DType::Bool ? 2 : std::ldexp(1, std::min(8 * elementBytes(dtype), 53));
    return dtype == DType::Bool || isUnsigned(dtype) ? std::pair(0.0, span) : std::pair(-span / 2, span / 2);
}

} // namespace

std::vector<Recipe> chooseRecipes(const Program& program) {
    const WishList wishes(program);
    std::vector<Recipe> recipes;
    for (ValueId id = 0; id < count(program.values); ++id) {
        const DType dtype = program[id].dtype();
        const auto& wish = wishes.of(id);
        if (isFloating(dtype)) {
            recipes.push_back(wish ? Recipe{Recipe::Kind::Uniform, wish->low, wish->high} : Recipe());
            continue;
        }
        if (isFloat8(dtype)) {
            recipes.push_back({Recipe::Kind::Uniform, 0x28, 0x40}); // The codes of small positive numbers.
            continue;
        }
        const auto [lowest, highest] = rangeOf(dtype);
        const bool follows = wish && dtype != DType::Bool;
        const double low = std::clamp(follows ? std::ceil(wish->low) : -50, lowest, highest - 1);
        recipes.push_back({follows && wish->isDistinct ? Recipe::Kind::Distinct : Recipe::Kind::Uniform, low,
                           std::clamp(follows ? std::ceil(wish->high) : 50, low + 1, highest)});
    }
    return recipes;
}

} // namespace fusebench
