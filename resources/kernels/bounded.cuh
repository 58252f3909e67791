// The reference's arithmetic. Each op is done in fp64 and rounded once to the dtype that the graph
// gives it. Beside each value goes its slack: how far a correct kernel may be from it, given that
// kernels round in f32, sum in any order and fuse multiplies with adds. So every element has its
// own tolerance, tight where the graph is well conditioned, and wide only where it is not.
// Inlined at every op, the slacks' arithmetic would take most of the time that a reference needs to build.
#ifdef __CUDACC__
#define FB_OUT_OF_LINE __device__ __noinline__
#else
#define FB_OUT_OF_LINE __attribute__((noinline)) static
#endif

namespace fb {

template <class T> struct Bounded {
    T value;
    double slack;
};

// The reference holds every floating type as a double.
template <class T> struct Widest { using Type = T; };
template <> struct Widest<f16> { using Type = double; };
template <> struct Widest<bf16> { using Type = double; };
template <> struct Widest<float> { using Type = double; };
template <class T> using Ref = Bounded<typename Widest<T>::Type>;

// The value moved by its slack in the given direction: -1, 0 or 1.
template <class T> FB_FUNCTION T moved(const Bounded<T>& x, int direction) {
    if constexpr (isSame<T, bool>) {
        return direction == 0 ? x.value : direction > 0;
    } else if constexpr (isReal<T>) {
        return direction == 0 || isInfinite(x.value) && !isInfinite(x.slack) ? x.value : x.value + direction * x.slack;
    } else {
        return T(plus(i64(x.value), direction * i64(fmin(x.slack, 0x1p30))));
    }
}

// The largest change of f over every way to move its operands.
template <class R, class F> FB_FUNCTION double spread(R centre, F f) { return gap(centre, R(f())); }

template <class R, class F, class T, class... Rest>
FB_FUNCTION double spread(R centre, F f, const Bounded<T>& first, const Rest&... rest) {
    double widest = 0;
    const int reach = first.slack > 0 ? 1 : 0;
#pragma unroll 1
    for (int direction = -reach; direction <= reach; ++direction) {
        const T operand = moved(first, direction);
        widest = fmax(widest, spread(centre, [&](auto... others) { return f(operand, others...); }, rest...));
    }
    return widest;
}

// Rounds to T, and allows `units` of T's relative precision more.
template <class T> FB_FUNCTION Ref<T> settle(Ref<T> x, double units) {
    if constexpr (isSame<T, double>) {
        x.slack += isInfinite(x.value) || isNan(x.value) ? 0 : 2 * units * (0x1p-52 * fabs(x.value) + 0x1p-1074);
    } else if constexpr (isReal<InRegister<T>>) {
        const double rounded = cast<T>(x.value);
        // An exact result of exact operands needs no allowance, unless a library function made it.
        if (units > 1 || x.slack > 0 || rounded != x.value) {
            x.slack += isInfinite(x.value) || isNan(x.value) ? 0 : units * (0x1p-23 * fabs(x.value) + (units > 1 ? 0x1p-126 : 0x1p-149));
        }
        return {rounded, spread(rounded, [](double a) { return cast<T>(a); }, x)};
    }
    return x;
}

template <class T, class R, class F, class... Operands> FB_OUT_OF_LINE Ref<T> withSlack(double units, R centre, F f, Operands... operands) {
    const bool exact = ((operands.slack == 0) && ...);
    return settle<T>({centre, exact ? 0 : spread(centre, f, operands...)}, units);
}

template <class T, class F, class... Operands> FB_FUNCTION Ref<T> bounded(double units, F f, const Operands&... operands) {
    using Result = typename Widest<T>::Type;
    const Result centre = Result(f(operands.value...));
    // The products of a 16-bit matmul all take this way.
    if (!isSame<T, double> && units <= 1 && ((operands.slack == 0) && ...) && cast<T>(centre) == centre) {
        return {centre, 0};
    }
    return withSlack<T>(units, centre, f, operands...);
}

template <class T> FB_FUNCTION Ref<T> exact(InRegister<T> value) { return {value, 0}; }

// What depends on an uncertain index has no bound.
template <class T> FB_FUNCTION Bounded<T> through(const Bounded<i64>& index, Bounded<T> x) {
    return {x.value, index.slack > 0 ? infinity() : x.slack};
}

template <class T> FB_FUNCTION Ref<T> loadBounded(const T* values, const float* slacks, i64 at) {
    return {load(values + at), slacks != nullptr ? slacks[at] : 0.0};
}

template <class T> FB_FUNCTION void storeBounded(T* values, float* slacks, i64 at, const Ref<T>& x) {
    store(values + at, InRegister<T>(x.value));
    slacks[at] = x.slack > 0 ? float(fmax(x.slack * (1 + 0x1p-20), 0x1p-126)) : 0;
}

// A reduction with slack. T is the type in which kernels accumulate.
template <template <class> class State, class T> struct BoundedState {
    using Wide = typename Widest<T>::Type;
    static constexpr bool picksOne = isSame<State<Wide>, Max<Wide>> || isSame<State<Wide>, Min<Wide>>;

    State<Wide> centre, low, high; // `low` and `high` serve Max and Min.
    double count, sizes, slacks, squaredSlacks, relativeSlacks;

    static FB_FUNCTION BoundedState start() {
        return {State<Wide>::start(), State<Wide>::start(), State<Wide>::start(), 0, 0, 0, 0, 0};
    }

    FB_FUNCTION void add(const Bounded<Wide>& x) {
        centre.add(x.value);
        if constexpr (picksOne) {
            low.add(moved(x, x.slack > 0 ? -1 : 0));
            high.add(moved(x, x.slack > 0 ? 1 : 0));
        }
        count += 1;
        sizes += fabs(double(x.value));
        slacks += x.slack;
        squaredSlacks += x.slack * x.slack;
        if constexpr (isSame<State<Wide>, Product<Wide>>) {
            relativeSlacks += x.slack > 0 ? x.slack / fabs(double(x.value)) : 0;
        }
    }

    FB_FUNCTION void merge(const BoundedState& other) {
        centre.merge(other.centre);
        low.merge(other.low);
        high.merge(other.high);
        count += other.count;
        sizes += other.sizes;
        slacks += other.slacks;
        squaredSlacks += other.squaredSlacks;
        relativeSlacks += other.relativeSlacks;
    }

    // `chain` is how many additions a kernel may make one after the other, beyond those of a tree.
    FB_FUNCTION Ref<T> result(int field, double chain = 0) const {
        const double precision = isSame<T, float> ? 0x1p-23 : (isSame<T, double> ? 0x1p-52 : 0);
        // Kernels add in trees of short chains, whose error grows with the logarithm of the count.
        const double rounding = precision * (4 + 2 * log2(count) + chain);
        Bounded<Wide> x{resultOf(centre), 0};
        if constexpr (picksOne) {
            x.slack = fmax(gap(centre.value, low.value), gap(centre.value, high.value));
        } else if constexpr (isSame<State<Wide>, Product<Wide>>) {
            x.slack = isInfinite(relativeSlacks) ? infinity() : fabs(double(x.value)) * expm1(relativeSlacks + precision * count);
        } else if constexpr (isSame<State<Wide>, Moments<Wide>>) {
            // The first element, from which kernels measure, is within sqrt(deviations) of the mean.
            const double deviations = centre.squaredDeviations;
            const double meanSlack = (slacks + rounding * sizes) / count + 4 * precision * sqrt(deviations);
            const double shift = sqrt(squaredSlacks);
            x = field == 0 ? Bounded<Wide>{x.value, meanSlack}
                           : Bounded<Wide>{deviations, shift * (2 * sqrt(deviations) + shift) + 4 * rounding * deviations};
        } else {
            x.slack = slacks + rounding * sizes;
        }
        // Infinities and NaN among the elements decide the result, unless they are themselves in doubt.
        if (isNan(x.slack) || isNan(x.value) || isInfinite(x.value)) {
            x.slack = isInfinite(slacks) || isInfinite(relativeSlacks) ? infinity() : 0;
        }
        return settle<T>(x, 0);
    }
};

// The position of the largest or smallest element. It is in doubt if a rival comes within the slacks.
template <template <class> class State, class T> struct BoundedPosition {
    using Wide = typename Widest<T>::Type;
    static constexpr int better = isSame<State<Wide>, ArgMax<Wide>> ? 1 : -1;

    State<Wide> centre, atWorst, atBest, runnerUp; // By the elements moved to their worst, and to their best.
    double count, slacks;

    static FB_FUNCTION BoundedPosition start() {
        return {State<Wide>::start(), State<Wide>::start(), State<Wide>::start(), State<Wide>::start(), 0, 0};
    }

    FB_FUNCTION void add(const Bounded<Wide>& x, const Bounded<i64>& position) {
        const int reach = x.slack > 0 ? better : 0;
        merge({{position.value, x.value}, {position.value, moved(x, -reach)}, {position.value, moved(x, reach)}, State<Wide>::start(), 1, x.slack});
    }

    FB_FUNCTION void merge(const BoundedPosition& other) {
        centre.merge(other.centre);
        atWorst.merge(other.atWorst);
        const State<Wide> before = atBest;
        atBest.merge(other.atBest);
        runnerUp.merge(atBest.value == before.value ? other.atBest : before);
        runnerUp.merge(other.runnerUp);
        count += other.count;
        slacks += other.slacks;
    }

    FB_FUNCTION Ref<i64> result(int, double = 0) const {
        State<Wide> contest = atWorst;
        contest.merge(atBest.value == atWorst.value ? runnerUp : atBest);
        return {centre.value, slacks > 0 && contest.value != atWorst.value ? infinity() : 0.0};
    }
};

// A scatter's updates are first linked into a list for each element, and then merged by one thread each.
// After the lists' heads comes a flag: an index was in doubt, so that any element may be another.
template <class T> struct Update {
    Ref<T> x;
    i64 next;
};

template <class T> FB_FUNCTION void linkUpdate(Update<T>* updates, i64* heads, i64 item, i64 at, const Ref<T>& x) {
#ifdef __CUDACC__
    updates[item] = {x, i64(atomicExch(reinterpret_cast<u64*>(heads + at), u64(item)))};
#else
    updates[item] = {x, heads[at]};
    heads[at] = item;
#endif
}

// Which of several writes stays is open, so the slack covers them all.
template <class T> FB_FUNCTION Ref<T> lastUpdate(const Update<T>* updates, i64 head, Ref<T> original) {
    i64 last = head;
    for (i64 item = head; item >= 0; item = updates[item].next) {
        last = item > last ? item : last;
    }
    Ref<T> x = last < 0 ? original : updates[last].x;
    for (i64 item = head; item >= 0; item = updates[item].next) {
        x.slack = fmax(x.slack, gap(x.value, updates[item].x.value) + updates[item].x.slack);
    }
    return x;
}

// Atomics round to T after each update, in any order, and flush f32's subnormals.
template <template <class> class State, class T> FB_FUNCTION Ref<T> mergeUpdates(const Update<T>* updates, i64 head, Ref<T> original) {
    using Merged = BoundedState<State, InRegister<T>>;
    Merged state = Merged::start();
    state.add(original);
    for (i64 item = head; item >= 0; item = updates[item].next) {
        state.add(updates[item].x);
    }
    Ref<T> x = state.result(0);
    if (isReal<InRegister<T>> && !Merged::picksOne && !isNan(x.value) && !isInfinite(x.value)) {
        const double unit = isSame<T, bf16> ? 0x1p-8 : (isSame<T, f16> ? 0x1p-11 : (isSame<T, float> ? 0x1p-24 : 0x1p-53));
        const double size = isSame<State<T>, Sum<T>> ? state.sizes : fabs(double(x.value));
        x.slack += expm1(unit * (state.count - 1)) * size + state.count * (isSame<T, f16> ? 0x1p-24 : 0x1p-126);
    }
    return head < 0 ? original : settle<T>(x, 0);
}

} // namespace fb
