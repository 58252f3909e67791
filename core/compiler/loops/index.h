// Index arithmetic: a sum of multiples of loop axes, loaded values and floor quotients.
//
// A remainder is kept as x - d * (x // d). So when a reshape splits a position into digits and a
// contiguous layout puts them together again, the terms cancel by themselves.
#pragma once

#include "core/support/numbers.h"

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

class Index;

struct Atom {
    enum class Kind : std::uint8_t {
        Axis,     ///< Loop axis `id`, in [0, extent).
        Loaded,   ///< The value of expression `id`, checked to lie in [0, extent).
        Quotient, ///< *dividend // extent
    };

    Kind kind = Kind::Axis;
    int id = 0;
    int64_t extent = 1;
    std::shared_ptr<const Index> dividend;

    std::strong_ordering operator<=>(const Atom& other) const;
    bool operator==(const Atom& other) const { return std::is_eq(*this <=> other); }
};

/// Both ends included.
struct Range {
    int64_t low = 0;
    int64_t high = 0;
};

/// Always in a normal form, so equal values of this class are equal at every point of the loops.
class Index {
public:
    using Terms = std::vector<std::pair<Atom, int64_t>>;

    Index(int64_t constant = 0) : constant_(constant) {}
    static Index axis(int id, int64_t extent);
    static Index loaded(int expression, int64_t extent);

    Index operator+(const Index& other) const;
    Index operator-(const Index& other) const { return *this + other * -1; }
    Index operator*(int64_t factor) const;
    /// Rounds down. The divisor must be positive.
    Index floorDiv(int64_t divisor) const;
    Index modulo(int64_t divisor) const { return *this - floorDiv(divisor) * divisor; }

    const Terms& terms() const { return terms_; }
    int64_t constant() const { return constant_; }
    Range range() const;
    /// A bound on the size of the result and of every partial sum on the way to it.
    int64_t magnitude() const;

    /// The factor of an axis outside any quotient.
    int64_t coefficient(int axis) const;
    /// Visits the axes and loaded values, inside quotients too.
    void forEachLeaf(const std::function<void(const Atom&)>& visit) const;
    /// Visits this index and the dividend of each quotient within it, with the divisor (1 for this one).
    void forEachLevel(const std::function<void(const Index&, int64_t)>& visit, int64_t divisor = 1) const;
    bool usesAxis(int axis) const;
    bool usesLoadedValue() const;

    /// Replaces each axis and loaded value, and simplifies again.
    Index substitute(const std::function<Index(const Atom&)>& replacement) const;

    /// As C++, with `leafName` for axes and loaded values. By default they are "i0" and "loaded7".
    std::string toString(const std::function<std::string(const Atom&)>& leafName = {}) const;

    std::strong_ordering operator<=>(const Index& other) const;
    bool operator==(const Index& other) const { return std::is_eq(*this <=> other); }

private:
    explicit Index(Atom atom) : terms_{{std::move(atom), 1}} {}
    /// Splits into (multiples of `factor`) / factor, and the rest.
    std::pair<Index, Index> divideTerms(int64_t factor) const;

    Terms terms_;
    int64_t constant_ = 0;
};

/// offset + sum of position * stride
Index linearAddress(const std::vector<Index>& position, const std::vector<int64_t>& strides,
                    int64_t offset = 0);

} // namespace fusebench
