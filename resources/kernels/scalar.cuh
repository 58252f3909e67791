// Element types, scalar functions and the states of reductions. Every generated source starts with
// this file. It builds with NVRTC and with a host compiler, and includes no header.
#ifdef __CUDACC__
#define FB_FUNCTION __device__ __forceinline__
#define FB_KERNEL extern "C" __global__
#define FB_MATH(name) ::name
#else
#define FB_FUNCTION inline
#define FB_KERNEL static
#define FB_MATH(name) __builtin_##name
#endif

namespace fb {

using u8 = unsigned char;
using i8 = signed char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// 16-bit floats exist only in memory. In registers they are floats that have been rounded.
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

template <class T> struct Arithmetic { using Type = T; };
template <> struct Arithmetic<f16> { using Type = float; };
template <> struct Arithmetic<bf16> { using Type = float; };
template <class T> using InRegister = typename Arithmetic<T>::Type;

template <class A, class B> constexpr bool isSame = false;
template <class A> constexpr bool isSame<A, A> = true;
template <class T> constexpr bool isReal = isSame<T, float> || isSame<T, double>;

template <class To, class From> FB_FUNCTION To bitCast(From value) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    FB_MATH(memcpy)(&result, &value, sizeof result);
    return result;
}

// Integers wrap, as PyTorch's do. C++ and CUDA define that only for unsigned types at least as wide as int.
template <class T> struct Wrapping { using Type = T; };
template <> struct Wrapping<i32> { using Type = u32; };
template <> struct Wrapping<i64> { using Type = u64; };
template <class T> FB_FUNCTION typename Wrapping<T>::Type wrapping(T a) { return a; }
template <class T> FB_FUNCTION T plus(T a, T b) { return T(wrapping(a) + wrapping(b)); }
template <class T> FB_FUNCTION T minus(T a, T b) { return T(wrapping(a) - wrapping(b)); }
template <class T> FB_FUNCTION T times(T a, T b) { return T(wrapping(a) * wrapping(b)); }
template <class T> FB_FUNCTION T negated(T a) { return T(-wrapping(a)); }

// C++ leaves open what a real that does not fit becomes. As in eager PyTorch, it is what the device's own
// instruction gives: a GPU saturates, and an x86 processor gives the lowest integer.
#ifdef __CUDACC__
FB_FUNCTION i32 toI32(float a) { return __float2int_rz(a); }
FB_FUNCTION i32 toI32(double a) { return __double2int_rz(a); }
FB_FUNCTION i64 toI64(float a) { return __float2ll_rz(a); }
FB_FUNCTION i64 toI64(double a) { return __double2ll_rz(a); }
#else
inline i32 toI32(double a) { return a > -0x1p31 && a < 0x1p31 ? i32(a) : i32(1U << 31); }
inline i64 toI64(double a) { return a > -0x1p63 && a < 0x1p63 ? i64(a) : i64(1ULL << 63); }
#endif

FB_FUNCTION float infinity() { return bitCast<float>(0x7f800000U); }
FB_FUNCTION float notANumber() { return bitCast<float>(0x7fc00000U); }

// Two floats, rounded to nearest even, as the halves of one word.
template <class Half> FB_FUNCTION u32 packPair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 word;
    if constexpr (isSame<Half, bf16>) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    }
    return word;
#else
    const auto one = [](float value) -> u32 {
        const u32 bits = bitCast<u32>(value);
        const u32 size = bits & 0x7fffffff;
        if (size > 0x7f800000) {
            return 0x7fff;
        }
        if constexpr (isSame<Half, bf16>) {
            return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        }
        const u32 sign = bits >> 16 & 0x8000;
        if (size < 0x38800000) { // Subnormal: adding one half leaves the rounded units in the last bits.
            return sign | (bitCast<u32>(bitCast<float>(size) + 0.5f) - 0x3f000000);
        }
        return sign | (size >= 0x477ff000 ? 0x7c00 : (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13);
    };
    return one(low) | one(high) << 16;
#endif
}

template <class T> FB_FUNCTION T widen(T value) { return value; }
FB_FUNCTION float widen(bf16 value) { return bitCast<float>(u32(value.bits) << 16); }
FB_FUNCTION float widen(f16 value) {
#ifdef __CUDACC__
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
    return result;
#else
    const u32 size = value.bits & 0x7fff;
    const float result = size >= 0x7c00 ? bitCast<float>(size << 13 | 0x7f800000) : bitCast<float>(size << 13) * 0x1p112f;
    return value.bits & 0x8000 ? -result : result;
#endif
}

template <class T> FB_FUNCTION T narrow(InRegister<T> value) {
    if constexpr (isSame<T, InRegister<T>>) {
        return value;
    } else {
        return T{u16(packPair<T>(value, 0))};
    }
}

// Converts as PyTorch does. A float goes to a small integer by way of a wider one, so that it wraps.
template <class To, class From> FB_FUNCTION InRegister<To> cast(From value) {
    if constexpr (isSame<To, bf16>) {
        return bitCast<float>(packPair<bf16>(0, float(value)));
    } else if constexpr (isSame<To, f16>) {
        return widen(narrow<f16>(float(value)));
    } else if constexpr (isReal<From> && !isReal<To> && !isSame<To, bool>) {
        return sizeof(To) == 8 || isSame<To, u8> ? To(toI64(value)) : To(toI32(value));
    } else {
        return To(value);
    }
}

template <class To, class From> FB_FUNCTION InRegister<To> reinterpret(InRegister<From> value) {
    if constexpr (isSame<To, bool>) {
        return bitCast<u8>(value) != 0; // A bool that holds 2 is neither true nor false.
    } else {
        return widen(bitCast<To>(narrow<From>(value)));
    }
}

// e4m3fn has 3 bits of fraction and e5m2 has 2. The first has no infinity, so what is too large saturates, or in
// earlier versions of PyTorch becomes NaN.
template <int Fraction, bool Saturates> FB_FUNCTION u8 toFloat8(float value) {
#ifdef FB_SATURATES_FLOAT8 // Inside PyTorch, whose own way counts.
    constexpr bool saturates = Fraction == 3 && FB_SATURATES_FLOAT8;
#else
    constexpr bool saturates = Fraction == 3 && Saturates;
#endif
#if __CUDA_ARCH__ >= 890
    if constexpr (Fraction == 3) {
        // The instruction saturates. Past 464 this product overflows, and gives NaN.
        const float orNan = ::fmaf(::fmaf(::fabsf(value), 0x1.1a7b94p119f, 0x1p104f), -0.0f, value);
        u16 pair;
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(saturates ? value : orNan));
        return u8(pair);
    }
#endif
    constexpr u32 bias = Fraction == 3 ? 7 : 15, top = Fraction == 3 ? 0x7f - saturates : 0x7c, dropped = 23 - Fraction;
    const u32 sign = bitCast<u32>(value) >> 24 & 0x80;
    const u32 size = bitCast<u32>(value) & 0x7fffffff;
    if (size < (128 - bias) << 23) { // Subnormal: a sum with this number has the rounded units in its last bits.
        constexpr u32 anchor = (128 - bias + dropped) << 23;
        return sign | (bitCast<u32>(bitCast<float>(size) + bitCast<float>(anchor)) - anchor);
    }
    const u32 code = (size - ((127 - bias) << 23) + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    return sign | (size > 0x7f800000 ? 0x7f : (code < top ? code : top));
}

template <int Fraction> FB_FUNCTION float fromFloat8(u8 code) {
    const float asHalf = widen(f16{u16((code & 0x80) << 8 | (code & 0x7f) << (10 - Fraction))});
    return Fraction == 2 ? asHalf : ((code & 0x7f) == 0x7f ? notANumber() : asHalf * 256);
}

template <class T> FB_FUNCTION InRegister<T> load(const T* address) { return widen(*address); }
template <class T> FB_FUNCTION void store(T* address, InRegister<T> value) { *address = narrow<T>(value); }

// An index that is out of range raises the flag and reads element 0, so that no kernel can fault.
FB_FUNCTION i64 checkIndex(i64 index, i64 extent, bool isUsed, int* fault) {
    const bool inRange = u64(index) < u64(extent);
    if (isUsed && !inRange) {
#ifdef FB_ASSERTS_INDICES // Inside PyTorch, where nobody would read the flag.
        __assertfail("an index is out of range", "", 0, "a kernel of Fusebench's", 1);
#else
        *fault = 1;
#endif
    }
    return inRange ? index : 0;
}

#define FB_UNARY(name)                                                                             \
    FB_FUNCTION float name(float a) { return FB_MATH(name##f)(a); }                                \
    FB_FUNCTION double name(double a) { return FB_MATH(name)(a); }                                 \
    template <class T> FB_FUNCTION T name(T a) { return a; } // Rounding an integer.
#define FB_BINARY(name)                                                                            \
    FB_FUNCTION float name(float a, float b) { return FB_MATH(name##f)(a, b); }                    \
    FB_FUNCTION double name(double a, double b) { return FB_MATH(name)(a, b); }

FB_UNARY(floor) FB_UNARY(ceil) FB_UNARY(trunc) FB_UNARY(rint) FB_UNARY(fabs) FB_UNARY(sqrt)
FB_UNARY(exp) FB_UNARY(exp2) FB_UNARY(expm1) FB_UNARY(log) FB_UNARY(log2) FB_UNARY(log10) FB_UNARY(log1p)
FB_UNARY(sin) FB_UNARY(cos) FB_UNARY(tan) FB_UNARY(asin) FB_UNARY(acos) FB_UNARY(atan)
FB_UNARY(sinh) FB_UNARY(cosh) FB_UNARY(tanh) FB_UNARY(asinh) FB_UNARY(acosh) FB_UNARY(atanh)
FB_UNARY(erf) FB_UNARY(erfc)
FB_BINARY(pow) FB_BINARY(atan2) FB_BINARY(hypot) FB_BINARY(copysign) FB_BINARY(fmod) FB_BINARY(fmax) FB_BINARY(fmin)

#ifdef __CUDACC__
FB_UNARY(rsqrt)
#else
template <class T> T rsqrt(T a) { return 1 / sqrt(a); }
#endif

FB_FUNCTION float fma(float a, float b, float c) { return FB_MATH(fmaf)(a, b, c); }
FB_FUNCTION double fma(double a, double b, double c) { return FB_MATH(fma)(a, b, c); }
template <class T> FB_FUNCTION T fma(T a, T b, T c) { return plus(times(a, b), c); }

template <class T> FB_FUNCTION bool isNan(T a) { return a != a; }
template <class T> FB_FUNCTION bool isInfinite(T a) { return isReal<T> && fabs(a) == infinity(); }
template <class T> FB_FUNCTION bool signBit(T a) { return bitCast<i64>(double(a)) < 0; }
template <class T> FB_FUNCTION T abs(T a) { return isReal<T> ? fabs(a) : (a < T(0) ? negated(a) : a); }
template <class T> FB_FUNCTION T sign(T a) { return T((a > T(0)) - (a < T(0))); }
template <class T> FB_FUNCTION T sigmoid(T a) { return 1 / (1 + exp(-a)); }

// a / b, for many a and one b: the compiler shares all but the last line, which has no branch. The
// reciprocal is held in two parts, so a quotient that a float can hold is exact, and any other is within
// a hair over half a unit. The parts have one sign and neither is zero, which keeps infinities and -0.
FB_FUNCTION float divideByShared(float a, float b) {
    const float scale = fabs(b) > 0x1p70f ? 0x1p-60f : (fabs(b) < 0x1p-70f ? 0x1p60f : 1); // Keeps both parts normal.
    const float inverse = 1 / (b * scale);
    const float high = inverse * (1 - 0x1p-22f);
    const float low = b == 0 || isInfinite(b) ? high : fma(-high, b * scale, 1.0f) * inverse;
    return fma(a * scale, high, a * scale * low);
}

// For a divisor that is itself inexact, and far from both ends of the range.
FB_FUNCTION float timesInverse(float a, float b) { return a * (1 / b); }

// Single instructions. The first two are within two units, and flush subnormals to zero.
#ifdef __CUDACC__
FB_FUNCTION float roughExp2(float a) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}
FB_FUNCTION float roughInverse(float a) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}
FB_FUNCTION float saturate(float a) { return __saturatef(a); }
// Fused with a product, a value less its own maximum would not be 0, but the product's rounding error.
FB_FUNCTION float subtractUnfused(float a, float b) { return __fsub_rn(a, b); }
#else
inline float roughExp2(float a) { return a < -126 ? 0 : exp2(a); }
inline float roughInverse(float a) { return 1 / a; }
inline float saturate(float a) { return fmin(fmax(a, 0.0f), 1.0f); }
inline float subtractUnfused(float a, float b) { return a - b; }
#endif

// For the terms of a sum whose largest is exp(0). The error grows with -a, but the term shrinks faster.
FB_FUNCTION float expToSum(float a) { return roughExp2(a * 0x1.715476p0f); }

// Squares a root, which is never subnormal. log2(e) is rounded up, so what the power misses of a is never
// negative, and saturating it only turns the NaN that comes from -infinity into 0.
FB_FUNCTION float expOfNonPositive(float a) {
    const float power = a * 0x1.715478p-1f;
    const float root = roughExp2(power);
    const float missed = saturate(fma(power, -0x1.62e430p0f, a));
    return fma(root, missed, root) * root;
}

// The quarter keeps the reciprocal of the largest floats from being flushed.
FB_FUNCTION float divideByAtLeastOne(float a, float b) { return a * (roughInverse(0.25f * b) * 0.25f); }
FB_FUNCTION float shortSigmoid(float a) { return divideByAtLeastOne(1, 1 + exp(-a)); }

// For comparing with positions, none of which is -1.
FB_FUNCTION int narrowPosition(i64 a) { return u64(a) >> 31 == 0 ? int(a) : -1; }

// The maximum so far, as what a row's exponentials are measured from. Terms of -infinity stay 0 that way.
FB_FUNCTION float finiteShift(float maximum) { return maximum == -infinity() ? 0 : maximum; }

// Near 0, where the exponential's form cancels, a polynomial takes over.
FB_FUNCTION float shortTanh(float a) {
    const float far = fma(roughInverse(roughExp2(fabs(a) * 0x1.715476p1f) + 1), -2.0f, 1.0f);
    const float square = a * a;
    const float series = fma(fma(fma(0.01573968f, square, -0.05230396f), square, 0.13315298f), square, -0.33332768f);
    return fabs(a) < 0.6f ? a * fma(series, square, 1.0f) : copysign(far, a);
}

// The next two are for what only meets a 1, as in GELU. Near 0 they have the digits of that sum, and no more.
FB_FUNCTION float tanhBesideOne(float a) {
    const float power = roughExp2(fabs(a) * -0x1.715476p1f);
    return copysign((1 - power) * roughInverse(1 + power), a);
}

// The polynomial is a minimax fit of log2(erfc(x)) / x. From 4 on, erf is 1.
FB_FUNCTION float erfBesideOne(float a) {
    const float x = fmin(fabs(a), 4.0f);
    const float high = fma(fma(fma(1.34812086e-4f, x, -6.79306686e-4f), x, -1.78928475e-3f), x, 2.88863089e-2f);
    const float slope = fma(fma(fma(high, x, -0.148664653f), x, -0.918396771f), x, -1.62790895f);
    return copysign(1 - roughExp2(slope * fabs(a)), a);
}

// As in PyTorch, NaN wins.
template <class T> FB_FUNCTION T maximum(T a, T b) { return a > b || a != a ? a : b; }
template <class T> FB_FUNCTION T minimum(T a, T b) { return a < b || a != a ? a : b; }
#if __CUDA_ARCH__ >= 800
FB_FUNCTION float maximum(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
FB_FUNCTION float minimum(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif
template <class T> FB_FUNCTION T relu(T a) { return maximum(a, T(0)); }
template <class T> FB_FUNCTION T fmax(T a, T b) { return maximum(a, b); }
template <class T> FB_FUNCTION T fmin(T a, T b) { return minimum(a, b); }

template <class T> FB_FUNCTION T pow(T base, T exponent) {
    if (exponent < T(0)) {
        return base == T(1) || base == T(-1) ? (exponent % 2 == 0 ? T(1) : base) : T(0);
    }
    u64 result = 1;
    for (u64 factor = u64(base), left = u64(exponent); left > 0; left /= 2, factor *= factor) {
        result *= left % 2 != 0 ? factor : 1;
    }
    return T(result);
}

// Integer division by zero gives 0 and never traps: threads also compute what they then discard.
template <class T> FB_FUNCTION T truncDivide(T a, T b) {
    return b == T(0) || (T(-1) < T(0) && b == T(-1)) ? T(u64(a) * u64(b)) : T(a / b);
}

template <class T> FB_FUNCTION T truncModulo(T a, T b) {
    if constexpr (isReal<T>) {
        return fmod(a, b);
    } else {
        return b == T(0) ? T(0) : minus(a, times(truncDivide(a, b), b));
    }
}

template <class T> FB_FUNCTION T floorModulo(T a, T b) {
    const T rest = truncModulo(a, b);
    return rest != T(0) && (rest < T(0)) != (b < T(0)) ? T(rest + b) : rest;
}

template <class T> FB_FUNCTION T floorDivide(T a, T b) {
    const T rest = truncModulo(a, b);
    const T correction = rest != T(0) && (rest < T(0)) != (b < T(0));
    if constexpr (isReal<T>) {
        return b == 0 ? a / b : rint((a - rest) / b) - correction;
    } else {
        return T(truncDivide(a, b) - correction);
    }
}

template <class T> FB_FUNCTION T shiftLeft(T a, T b) { return u64(b) > 63 ? T(0) : T(u64(a) << b); }
template <class T> FB_FUNCTION T shiftRight(T a, T b) { return T(i64(a) >> (u64(b) > 63 ? 63 : b)); }

// The first two words of Philox4x32-10, with the offset as its counter.
FB_FUNCTION i64 philox(i64 seed, i64 offset) {
    u32 a = u32(offset), b = u32(offset >> 32), c = 0, d = 0;
#pragma unroll
    for (u32 round = 0; round < 10; ++round) {
        const u64 first = u64(a) * 0xd2511f53U, second = u64(c) * 0xcd9e8d57U;
        a = u32(second >> 32) ^ b ^ (u32(seed) + round * 0x9e3779b9U);
        c = u32(first >> 32) ^ d ^ (u32(seed >> 32) + round * 0xbb67ae85U);
        b = u32(second);
        d = u32(first);
    }
    return i64(u64(b) << 32 | a);
}

template <class T> FB_FUNCTION T highest() {
    if constexpr (isReal<T>) {
        return infinity();
    } else {
        return T(-1) > T(0) ? T(-1) : T(~0ULL >> (65 - 8 * sizeof(T)));
    }
}

template <class T> FB_FUNCTION T lowest() {
    return isReal<T> ? T(-highest<T>()) : (T(-1) > T(0) ? T(0) : T(-highest<T>() - 1));
}

// The states of reductions. They have no constructors, so that they can live in shared memory.

template <class T> struct Sum {
    T value;
    static FB_FUNCTION Sum start() { return {T(0)}; }
    FB_FUNCTION void add(T element) { value = plus(value, element); }
    FB_FUNCTION void merge(const Sum& other) { add(other.value); }
};

template <class T> struct Product {
    T value;
    static FB_FUNCTION Product start() { return {T(1)}; }
    FB_FUNCTION void add(T element) { value = times(value, element); }
    FB_FUNCTION void merge(const Product& other) { add(other.value); }
};

template <class T> struct Max {
    T value;
    static FB_FUNCTION Max start() { return {lowest<T>()}; }
    FB_FUNCTION void add(T element) { value = maximum(value, element); }
    FB_FUNCTION void merge(const Max& other) { add(other.value); }
};

template <class T> struct Min {
    T value;
    static FB_FUNCTION Min start() { return {highest<T>()}; }
    FB_FUNCTION void add(T element) { value = minimum(value, element); }
    FB_FUNCTION void merge(const Min& other) { add(other.value); }
};

// As in PyTorch, NaN wins, and so does the first among equals.
template <class T, bool IsMax> struct Extreme {
    i64 value; // The position.
    T element;
    static FB_FUNCTION Extreme start() { return {highest<i64>(), IsMax ? lowest<T>() : highest<T>()}; }
    FB_FUNCTION void add(T other, i64 position) {
        const bool ties = other == element || (isNan(other) && isNan(element));
        if (ties ? position < value : (IsMax ? other > element : other < element) || isNan(other)) {
            value = position;
            element = other;
        }
    }
    FB_FUNCTION void merge(const Extreme& other) { add(other.element, other.value); }
};
template <class T> using ArgMax = Extreme<T, true>;
template <class T> using ArgMin = Extreme<T, false>;

// What a scatter does to one element.
template <template <class> class State, class T> FB_FUNCTION void accumulate(T* address, InRegister<T> element) {
    State<InRegister<T>> state{load(address)};
    state.add(element);
    store(address, state.value);
}

// One over a count. Its last bit only weighs a deviation, so the fast instruction is enough.
FB_FUNCTION double inverseCount(double count) { return 1 / count; }
FB_FUNCTION float inverseCount(float count) {
#ifdef __CUDACC__
    return __fdividef(1, count);
#else
    return 1 / count;
#endif
}

// Welford's method, on the elements' distances from the first. Both keep it accurate when the mean
// is far from zero: a mean held in one number would round by more than the deviations can afford.
template <class T> struct Moments {
    T origin;
    T offset; // Of the mean, from the origin.
    T squaredDeviations;
    T count;
    static FB_FUNCTION Moments start() { return {0, 0, 0, 0}; }
    FB_FUNCTION T mean() const { return origin + offset; }
    FB_FUNCTION void add(T element) {
        origin = count == 0 ? element : origin;
        count += 1;
        const T distance = element - origin;
        const T deviation = distance - offset;
        offset += deviation * inverseCount(count);
        squaredDeviations += deviation * (distance - offset);
    }
    // By value, so that no load from memory waits for a branch.
    FB_FUNCTION void merge(const Moments other) {
        if (count == 0) {
            *this = other;
        } else if (other.count != 0) {
            const T deviation = (other.origin - origin) + (other.offset - offset);
            const T share = other.count * inverseCount(count + other.count);
            offset += deviation * share;
            squaredDeviations += other.squaredDeviations + deviation * deviation * count * share;
            count += other.count;
        }
    }
};

template <class State> FB_FUNCTION auto resultOf(const State& state) { return state.value; }
template <class T> FB_FUNCTION T resultOf(const Moments<T>& state) { return state.mean(); }

// How far apart two values are. NaN equals NaN, and is infinitely far from all else.
template <class T> FB_FUNCTION double gap(T a, T b) {
    if (a == b || (a != a && b != b)) {
        return 0;
    }
    return a != a || b != b ? infinity() : fabs(double(a) - double(b));
}

// Plain kernels, such as the reference's, loop with FB_FOR_EACH and so run on either kind of device.
// The host calls a kernel through the function that FB_EXPORT makes, with its pointers in an array.
#ifdef __CUDACC__
FB_FUNCTION i64 threadNumber() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
FB_FUNCTION i64 threadCount() { return i64(gridDim.x) * blockDim.x; }
#define FB_EXPORT(kernel)
#else
inline i64 threadNumber() { return 0; }
inline i64 threadCount() { return 1; }
template <int... Numbers> struct Sequence {
    using Doubled = Sequence<Numbers..., (Numbers + int(sizeof...(Numbers)))...>;
    using AndOneMore = Sequence<Numbers..., int(sizeof...(Numbers))>;
};
template <int Count> auto countUpTo() {
    if constexpr (Count == 0) {
        return Sequence<>();
    } else if constexpr (Count % 2 == 0) {
        return typename decltype(countUpTo<Count / 2>())::Doubled();
    } else {
        return typename decltype(countUpTo<Count - 1>())::AndOneMore();
    }
}
template <class... Parameters, int... Numbers> void call(void (*kernel)(Parameters...), void** pointers, Sequence<Numbers...>) {
    kernel(static_cast<Parameters>(pointers[Numbers])...);
}
template <class... Parameters> void call(void (*kernel)(Parameters...), void** pointers) {
    call(kernel, pointers, countUpTo<sizeof...(Parameters)>());
}
#define FB_EXPORT(kernel) extern "C" void kernel##_entry(void** pointers) { fb::call(kernel, pointers); }
#endif
#define FB_FOR_EACH(index, total) for (fb::i64 index = fb::threadNumber(); index < (total); index += fb::threadCount())

} // namespace fb

using fb::bf16; using fb::f16; using fb::i16; using fb::i32; using fb::i64; using fb::i8;
using fb::u16; using fb::u32; using fb::u8;
