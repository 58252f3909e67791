#include "core/compiler/loops/index.h"

#include <algorithm>
#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

Range rangeOf(const Atom& atom) {
    if (atom.kind != Atom::Kind::Quotient) {
        return {0, atom.extent - 1};
    }
    const Range inner = atom.dividend->range();
    return {floorDivide(inner.low, atom.extent), floorDivide(inner.high, atom.extent)};
}

/// The quotient, if it is the same over the whole range.
std::optional<int64_t> constantQuotient(const Index& index, int64_t divisor) {
    const Range range = index.range();
    const int64_t quotient = floorDivide(range.low, divisor);
    return quotient == floorDivide(range.high, divisor) ? std::optional(quotient) : std::nullopt;
}

} // namespace

std::strong_ordering Atom::operator<=>(const Atom& other) const {
    const auto order = std::tie(kind, id, extent) <=> std::tie(other.kind, other.id, other.extent);
    return std::is_neq(order) || dividend == other.dividend ? order : *dividend <=> *other.dividend;
}

std::strong_ordering Index::operator<=>(const Index& other) const {
    return std::tie(terms_, constant_) <=> std::tie(other.terms_, other.constant_);
}

Index Index::axis(int id, int64_t extent) {
    return extent <= 1 ? Index() : Index(Atom{Atom::Kind::Axis, id, extent, nullptr});
}

Index Index::loaded(int expression, int64_t extent) {
    return Index(Atom{Atom::Kind::Loaded, expression, extent, nullptr});
}

Index Index::operator+(const Index& other) const {
    Index sum = *this;
    sum.constant_ = checkedAdd(constant_, other.constant_);
    for (const auto& term : other.terms_) {
        const auto place = std::lower_bound(sum.terms_.begin(), sum.terms_.end(), term,
                                            [](const auto& a, const auto& b) { return a.first < b.first; });
        if (place == sum.terms_.end() || place->first != term.first) {
            sum.terms_.insert(place, term);
            continue;
        }
        place->second = checkedAdd(place->second, term.second);
        if (place->second == 0) {
            sum.terms_.erase(place);
        }
    }
    return sum;
}

Index Index::operator*(int64_t factor) const {
    Index scaled = factor == 0 ? Index() : *this;
    scaled.constant_ = checkedMultiply(scaled.constant_, factor);
    for (auto& term : scaled.terms_) {
        term.second = checkedMultiply(term.second, factor);
    }
    return scaled;
}

std::pair<Index, Index> Index::divideTerms(int64_t factor) const {
    Index whole(floorDivide(constant_, factor));
    Index rest(floorModulo(constant_, factor));
    for (const auto& [atom, coefficient] : terms_) {
        if (coefficient % factor == 0) {
            whole.terms_.emplace_back(atom, coefficient / factor);
        } else {
            rest.terms_.emplace_back(atom, coefficient);
        }
    }
    return {whole, rest};
}

Index Index::floorDiv(int64_t divisor) const {
    const auto [whole, rest] = divideTerms(divisor);
    if (const auto quotient = constantQuotient(rest, divisor)) {
        return whole + *quotient;
    }
    for (const auto& [atom, coefficient] : rest.terms_) {
        // (g * a + b) // (g * d) is a // d when b stays below g.
        if (const int64_t factor = std::gcd(coefficient, divisor); factor > 1) {
            const auto [coarse, fine] = rest.divideTerms(factor);
            if (const auto carry = constantQuotient(fine, factor)) {
                return whole + (coarse + *carry).floorDiv(divisor / factor);
            }
        }
    }
    if (const auto& [atom, coefficient] = rest.terms_[0];
        rest.terms_.size() == 1 && atom.kind == Atom::Kind::Quotient && coefficient == 1) {
        return whole + (*atom.dividend + checkedMultiply(rest.constant_, atom.extent))
                           .floorDiv(checkedMultiply(atom.extent, divisor));
    }
    return whole + Index(Atom{Atom::Kind::Quotient, 0, divisor, std::make_shared<const Index>(rest)});
}

Range Index::range() const {
    Range total{constant_, constant_};
    for (const auto& [atom, coefficient] : terms_) {
        const Range part = rangeOf(atom);
        total.low =
            checkedAdd(total.low, checkedMultiply(coefficient > 0 ? part.low : part.high, coefficient));
        total.high =
            checkedAdd(total.high, checkedMultiply(coefficient > 0 ? part.high : part.low, coefficient));
    }
    return total;
}

int64_t Index::magnitude() const {
    int64_t largest = 0;
    forEachLevel([&](const Index& level, int64_t divisor) {
        int64_t total = std::abs(level.constant_);
        for (const auto& [atom, coefficient] : level.terms_) {
            const Range part = rangeOf(atom);
            total = checkedAdd(
                total, checkedMultiply(std::max({-part.low, part.high, int64_t{1}}), std::abs(coefficient)));
        }
        largest = std::max({largest, total, divisor});
    });
    return largest;
}

int64_t Index::coefficient(int axis) const {
    for (const auto& [atom, factor] : terms_) {
        if (atom.kind == Atom::Kind::Axis && atom.id == axis) {
            return factor;
        }
    }
    return 0;
}

void Index::forEachLeaf(const std::function<void(const Atom&)>& visit) const {
    for (const auto& term : terms_) {
        if (term.first.kind == Atom::Kind::Quotient) {
            term.first.dividend->forEachLeaf(visit);
        } else {
            visit(term.first);
        }
    }
}

void Index::forEachLevel(const std::function<void(const Index&, int64_t)>& visit, int64_t divisor) const {
    visit(*this, divisor);
    for (const auto& term : terms_) {
        if (term.first.kind == Atom::Kind::Quotient) {
            term.first.dividend->forEachLevel(visit, term.first.extent);
        }
    }
}

bool Index::usesAxis(int axis) const {
    bool found = false;
    forEachLeaf(
        [&](const Atom& leaf) { found = found || (leaf.kind == Atom::Kind::Axis && leaf.id == axis); });
    return found;
}

bool Index::usesLoadedValue() const {
    bool found = false;
    forEachLeaf([&](const Atom& leaf) { found = found || leaf.kind == Atom::Kind::Loaded; });
    return found;
}

Index Index::substitute(const std::function<Index(const Atom&)>& replacement) const {
    Index result(constant_);
    for (const auto& [atom, coefficient] : terms_) {
        const bool isQuotient = atom.kind == Atom::Kind::Quotient;
        result = result + (isQuotient ? atom.dividend->substitute(replacement).floorDiv(atom.extent)
                                      : replacement(atom)) *
                              coefficient;
    }
    return result;
}

std::string Index::toString(const std::function<std::string(const Atom&)>& leafName) const {
    const auto atomText = [&](const Atom& atom) {
        if (atom.kind != Atom::Kind::Quotient) {
            return leafName ? leafName(atom)
                            : fmt::format("{}{}", atom.kind == Atom::Kind::Axis ? "i" : "loaded", atom.id);
        }
        const std::string inner = atom.dividend->toString(leafName);
        if (atom.dividend->range().low < 0) {
            return fmt::format("fb::floorDivide<Index>({}, {})", inner, atom.extent);
        }
        return inner.find(' ') == std::string::npos ? fmt::format("({} / {})", inner, atom.extent)
                                                    : fmt::format("(({}) / {})", inner, atom.extent);
    };
    std::string text;
    const auto addTerm = [&](int64_t factor, const std::string& what) {
        text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
        text += what.empty()
                    ? std::to_string(std::abs(factor))
                    : (std::abs(factor) == 1 ? what : fmt::format("{} * {}", std::abs(factor), what));
    };
    for (const auto& [atom, coefficient] : terms_) {
        addTerm(coefficient, atomText(atom));
    }
    if (constant_ != 0 || terms_.empty()) {
        addTerm(constant_, "");
    }
    return text;
}

Index linearAddress(const std::vector<Index>& position, const std::vector<int64_t>& strides, int64_t offset) {
    Index address(offset);
    for (size_t i = 0; i < position.size(); ++i) {
        address = address + position[i] * strides[i];
    }
    return address;
}

} // namespace fusebench
