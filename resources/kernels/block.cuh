// What the threads of a CUDA block do together: reductions and scans across threads and clusters.
#ifdef __CUDACC__
#define FB_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#define FB_COPY memcpy
#define FB_CLUSTER(blocks) __cluster_dims__(blocks)
#define FB_SHARED_FUNCTION __device__ __noinline__
#else
#define FB_LAUNCH_BOUNDS(threads, blocks)
#define FB_COPY __builtin_memcpy
#define FB_CLUSTER(blocks)
#define FB_SHARED_FUNCTION static
#endif

namespace fb {

// The state that the thread holds whose lane number differs from ours in the bit `offset`.
template <class State> FB_FUNCTION State exchange(const State& state, int offset) {
    u32 words[(sizeof(State) + 3) / 4] = {};
    FB_COPY(words, &state, sizeof state);
#pragma unroll
    for (int i = 0; i < sizeof words / 4; ++i) {
        words[i] = __shfl_xor_sync(0xffffffff, words[i], offset);
    }
    State other;
    FB_COPY(&other, words, sizeof other);
    return other;
}

// `Count` states, or arrays of them.
template <class State, int Count> struct Filled;

// Whether a merge gives the same bits in either order.
template <class State> constexpr bool commutes = false;
template <class T> constexpr bool commutes<Sum<T>> = true;
#if __CUDA_ARCH__ >= 800
template <> constexpr bool commutes<Max<float>> = true;
#endif
template <class State, int Count> constexpr bool commutes<Filled<State, Count>> = commutes<State>;

// Merges the states of `Count` threads that lie `Stride` apart, and gives each of them the result.
// All the block's threads must call it. They merge in one order, so they agree to the last bit.
template <int Stride, int Count, int Threads, class State> FB_FUNCTION void combine(State& state) {
    constexpr int span = Stride * Count;
    const int thread = threadIdx.x;
#pragma unroll
    for (int offset = Stride; offset < span && offset < 32; offset *= 2) {
        const State other = exchange(state, offset);
        const bool swaps = !commutes<State> && (thread & offset) != 0;
        const State upper = swaps ? state : other;
        state = swaps ? other : state;
        state.merge(upper);
    }
    if constexpr (span > 32 && Count > 1) {
        constexpr int perWarp = Stride < 32 ? Stride : 32; // Distinct results within one warp.
        constexpr int gap = Stride < 32 ? 32 : Stride;     // Between the threads left to merge.
        __shared__ State shared[Threads / 32 * perWarp];
        const auto slot = [](int of) { return of / 32 * perWarp + of % 32; };
        if (thread % 32 < perWarp) {
            shared[slot(thread)] = state;
        }
        __syncthreads();
        const int first = thread / span * span + thread % Stride;
        if constexpr (Stride == 1 && span > 128) { // With many warps, a tree is shorter than a chain.
            state = shared[slot(first) + thread % (span / 32)];
            combine<1, span / 32, Threads>(state);
        } else {
            state = shared[slot(first)];
#pragma unroll
            for (int next = gap; next < span; next += gap) {
                state.merge(shared[slot(first + next)]);
            }
        }
        __syncthreads();
    }
}

template <class State, int Count> struct Filled {
    State items[Count];
    FB_FUNCTION State& operator[](int i) { return items[i]; }
    static FB_FUNCTION Filled start() {
        Filled all;
#pragma unroll
        for (State& item : all.items) {
            item = State::start();
        }
        return all;
    }
    FB_FUNCTION void merge(const Filled& other) {
#pragma unroll
        for (int i = 0; i < Count; ++i) {
            items[i].merge(other.items[i]);
        }
    }
};

template <class State, int Count> FB_FUNCTION void storeStates(State* address, const Filled<State, Count>& states) {
    decltype(address->value) values[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
        values[i] = states.items[i].value;
    }
    store(&address->value, values);
}

template <class First, class Second> struct Both {
    First first;
    Second second;
    FB_FUNCTION void merge(const Both& other) { first.merge(other.first), second.merge(other.second); }
};

// Padding between the two would send them through local memory.
template <class First, class Second> FB_FUNCTION Both<First, Second> exchange(const Both<First, Second>& both, int offset) {
    return {exchange(both.first, offset), exchange(both.second, offset)};
}

template <class First, class Second> constexpr bool commutes<Both<First, Second>> = commutes<First> && commutes<Second>;

// States that are combined together share their barriers, as long as this much shared memory holds them.
template <int Stride, int Threads> constexpr int mostCombinedBytes = (8 << 10) / (Threads / 32 * (Stride < 32 ? Stride : 32));

template <int Stride, int Count, int Threads, class State> FB_FUNCTION void combineAll(State& state) { combine<Stride, Count, Threads>(state); }

template <int Stride, int Count, int Threads, class State, int Items> FB_FUNCTION void combineAll(Filled<State, Items>& states) {
    if constexpr (sizeof states <= mostCombinedBytes<Stride, Threads>) {
        combine<Stride, Count, Threads>(states);
    } else {
#pragma unroll
        for (State& state : states.items) {
            combineAll<Stride, Count, Threads>(state);
        }
    }
}

template <int Stride, int Count, int Threads, class First, class Second, class... Rest>
FB_FUNCTION void combineAll(First& first, Second& second, Rest&... rest) {
    if constexpr (sizeof(Both<First, Second>) <= mostCombinedBytes<Stride, Threads>) {
        Both<First, Second> both{first, second};
        combineAll<Stride, Count, Threads>(both, rest...);
        first = both.first, second = both.second;
    } else {
        combineAll<Stride, Count, Threads>(first);
        combineAll<Stride, Count, Threads>(second, rest...);
    }
}

// Two rounds of plain sums cost a third of what merging moments pair by pair does. The first finds nearly the
// mean, and the second measures from there.
template <int Stride, int Count, int Threads, class T, int Items> FB_FUNCTION void combineMoments(Filled<Moments<T>, Items>& states) {
    if constexpr (Count > 1) {
        constexpr T scale = 0x1p-32; // Keeps a sum of large means finite.
        const T ownCount = states[0].count;
        Filled<Sum<T>, Items + 1> rough;
        Filled<Max<T>, Items> largest;
        rough[Items].value = ownCount;
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            rough[i].value = states[i].mean() * (ownCount * scale);
            largest[i].value = ownCount == 0 ? lowest<T>() : states[i].mean();
        }
        combineAll<Stride, Count, Threads>(rough, largest);
        const T count = rough[Items].value;
        const T share = count == 0 ? 0 : inverseCount(count);
        Filled<Filled<Sum<T>, 2>, Items> sums;
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            // Equal elements are measured from themselves, so that no rounding is left of them.
            const T mean = rough[i].value * (share / scale);
            const T origin = fabs(largest[i].value - mean) <= fabs(mean) * T(sizeof(T) == 4 ? 0x1p-19 : 0x1p-48) ? largest[i].value : mean;
            const T distance = ownCount == 0 ? 0 : (states[i].origin - origin) + states[i].offset;
            sums[i] = {{{ownCount * distance}, {states[i].squaredDeviations + ownCount * distance * distance}}};
            states[i].origin = origin;
        }
        combineAll<Stride, Count, Threads>(sums);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            const T offset = sums[i][0].value * share;
            states[i] = {states[i].origin, offset, maximum(sums[i][1].value - sums[i][0].value * offset, T(0)), count};
        }
    }
}

template <int Stride, int Count, int Threads, class T> FB_FUNCTION void combineMoments(Moments<T>& state) {
    Filled<Moments<T>, 1> states{{state}};
    combineMoments<Stride, Count, Threads>(states);
    state = states[0];
}

// A thread's columns have all seen as many elements. Saying so lets them share one count and its reciprocal.
template <class T, int Lanes> FB_FUNCTION void shareCount(Filled<Moments<T>, Lanes>& states) {
#pragma unroll
    for (int lane = 1; lane < Lanes; ++lane) {
        states[lane].count = states[0].count;
    }
}

// Merges each of a block's first `columns` over its threads, into `results`. One thread takes a whole column,
// which costs far less than giving every thread every result.
template <int XThreads, int RThreads, class State, int Lanes>
FB_FUNCTION void storeColumns(State* results, i64 columns, const Filled<State, Lanes>& states) {
    // The gaps keep neighbouring columns in different banks.
    __shared__ State shared[Lanes][XThreads * RThreads + 1];
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) {
        shared[lane][threadIdx.x] = states.items[lane];
    }
    __syncthreads();
    for (int column = threadIdx.x; column < XThreads * Lanes && column < columns; column += XThreads * RThreads) {
        State total = shared[column % Lanes][column / Lanes];
#pragma unroll 8
        for (int row = 1; row < RThreads; ++row) {
            total.merge(shared[column % Lanes][row * XThreads + column / Lanes]);
        }
        results[column] = total;
    }
    __syncthreads();
}

// The blocks of a cluster run together, and can write each other's shared memory once all have begun.
#ifdef __CUDACC__
FB_FUNCTION void arriveInCluster() { asm volatile("barrier.cluster.arrive.relaxed;"); }
FB_FUNCTION void awaitCluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
FB_FUNCTION void synchronizeCluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

template <class T> FB_FUNCTION T* inBlock(T* shared, int rank) {
    asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
    return shared;
}
#else
inline void arriveInCluster() {}
inline void awaitCluster() {}
using host::synchronizeCluster;
template <class T> T* inBlock(T* shared, int) { return shared; }
#endif

// Merges a row's states over the blocks that share it. `Turn` counts the calls, each of which has memory of its
// own. So one barrier is enough, and no block is needed by another after it.
template <int Blocks, int Rows, int RowThreads, int Turn, class State> FB_FUNCTION void combineInCluster(State& state) {
    __shared__ State states[Rows][Blocks];
    State* const own = states[threadIdx.x / RowThreads];
    if constexpr (Turn == 0) {
        awaitCluster();
    }
    if (threadIdx.x % RowThreads < Blocks) {
        *inBlock(own + blockIdx.x % Blocks, threadIdx.x % RowThreads) = state;
    }
    synchronizeCluster();
    state = own[0];
#pragma unroll
    for (int block = 1; block < Blocks; ++block) {
        state.merge(own[block]);
    }
}

// For the threads that combine() would merge: returns the merge of `carried` and the states of the threads
// before this one, and adds all their states to `carried`.
template <int Stride, int Count, int Threads, class State> FB_FUNCTION State mergeEarlier(State total, State& carried) {
    constexpr int span = Stride * Count;
    const int thread = threadIdx.x;
    State earlier = carried;
#pragma unroll
    for (int offset = Stride; offset < span && offset < 32; offset *= 2) {
        const State other = exchange(total, offset);
        earlier.merge(thread & offset ? other : State::start());
        total.merge(other);
    }
    if constexpr (span > 32 && Count > 1) {
        constexpr int perWarp = Stride < 32 ? Stride : 32;
        constexpr int gap = Stride < 32 ? 32 : Stride;
        __shared__ State shared[Threads / 32 * perWarp];
        const auto slot = [](int of) { return of / 32 * perWarp + of % 32; };
        if (thread % 32 < perWarp) {
            shared[slot(thread)] = total;
        }
        __syncthreads();
        total = State::start();
#pragma unroll
        for (int next = 0; next < span; next += gap) {
            const State other = shared[slot(thread / span * span + thread % Stride + next)];
            earlier.merge(next + gap <= thread % span ? other : State::start());
            total.merge(other);
        }
        __syncthreads();
    }
    carried.merge(total);
    return earlier;
}

// Turns elements into running totals. A thread's lanes are neighbours in one row, or each in a row of its own.
template <bool LanesAreRows, int Stride, int Count, int Threads, class State, int Lanes, int Steps, int Rows>
FB_FUNCTION void scan(Filled<Filled<State, Lanes>, Steps>& elements, Filled<State, Rows>& carried) {
    constexpr int run = LanesAreRows ? 1 : Lanes;
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
#pragma unroll
        for (int row = 0; row < Rows; ++row) {
#pragma unroll
            for (int lane = row + 1; lane < row + run; ++lane) {
                elements[step][lane].merge(elements[step][lane - 1]);
            }
            const State earlier = mergeEarlier<Stride, Count, Threads>(elements[step][row + run - 1], carried[row]);
#pragma unroll
            for (int lane = row; lane < row + run; ++lane) {
                elements[step][lane].merge(earlier);
            }
        }
    }
}

} // namespace fb
