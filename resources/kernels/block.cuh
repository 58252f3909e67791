// What the threads of a CUDA block do together: wide accesses, atomics, and reductions and scans across threads.
#ifdef __CUDACC__
#define FB_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#define FB_SHARED_FUNCTION __device__ __noinline__
#else
#define FB_LAUNCH_BOUNDS(threads, blocks)
#define FB_SHARED_FUNCTION static
#endif

namespace fb {

// `Count` neighbouring elements, kept as they lie in memory until one is needed. They move in
// accesses of up to 16 bytes, so their address must be a multiple of that size.
template <class T, int Count> struct Packed {
    static constexpr int bytes = sizeof(T) * Count;
    static constexpr int words = (bytes + 3) / 4;
    struct alignas(bytes >= 16 ? 16 : 4 * words) Words { u32 word[words]; };

    Words all;

    FB_FUNCTION void load(const T* address) {
        if constexpr (bytes >= 4) {
            all = *reinterpret_cast<const Words*>(address);
        } else if constexpr (bytes == 2) {
            all.word[0] = *reinterpret_cast<const u16*>(address);
        } else {
            all.word[0] = *reinterpret_cast<const u8*>(address);
        }
    }

    FB_FUNCTION InRegister<T> operator[](int lane) const {
        const u32 word = all.word[lane * sizeof(T) / 4];
        if constexpr (sizeof(T) == 8) {
            return bitCast<T>(u64(all.word[2 * lane + 1]) << 32 | word);
        } else if constexpr (sizeof(T) == 4) {
            return bitCast<T>(word);
        } else if constexpr (isSame<T, bf16>) {
            return bitCast<float>(lane % 2 == 0 ? word << 16 : word & 0xffff0000);
        } else if constexpr (isSame<T, f16>) {
            return widen(f16{u16(word >> lane % 2 * 16)});
        } else if constexpr (sizeof(T) == 2) {
            return T(word >> lane % 2 * 16);
        } else {
            return T(u8(word >> lane % 4 * 8));
        }
    }

    // Makes the compiler forget what it has derived from these bits. A later pass then computes it
    // again, and the row stays packed in registers meanwhile.
    FB_FUNCTION void keepPacked() {
#ifdef __CUDACC__
#pragma unroll
        for (int i = 0; i < words; ++i) {
            asm volatile("" : "+r"(all.word[i]));
        }
#endif
    }
};

template <class T, int Count> FB_FUNCTION void store(T* address, const InRegister<T> (&lanes)[Count]) {
    using Words = typename Packed<T, Count>::Words;
    if constexpr (sizeof(T) * Count < 4) {
#pragma unroll
        for (int lane = 0; lane < Count; ++lane) {
            store(address + lane, lanes[lane]);
        }
    } else {
        Words all = {};
#pragma unroll
        for (int lane = 0; lane < Count; ++lane) {
            u32& word = all.word[lane * sizeof(T) / 4];
            if constexpr (sizeof(T) == 8) {
                word = u32(bitCast<u64>(lanes[lane]));
                all.word[2 * lane + 1] = u32(bitCast<u64>(lanes[lane]) >> 32);
            } else if constexpr (sizeof(T) == 4) {
                word = bitCast<u32>(lanes[lane]);
            } else if constexpr (!isSame<T, InRegister<T>>) {
                word = packPair<T>(lanes[lane & ~1], lanes[lane | 1]);
            } else if constexpr (sizeof(T) == 2) {
                word |= u32(u16(lanes[lane])) << lane % 2 * 16;
            } else {
                word |= u32(u8(lanes[lane])) << lane % 4 * 8;
            }
        }
#ifdef __CUDACC__
        // Left to itself, the compiler sometimes takes a wide store apart.
        if constexpr (sizeof all >= 16) {
#pragma unroll
            for (int i = 0; i < sizeof all / 4; i += 4) {
                asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(reinterpret_cast<u32*>(address) + i)),
                             "r"(all.word[i]), "r"(all.word[i + 1]), "r"(all.word[i + 2]), "r"(all.word[i + 3]) : "memory");
            }
            return;
        }
#endif
        *reinterpret_cast<Words*>(address) = all;
    }
}

template <int Bytes> struct WordFor { using Type = u32; };
template <> struct WordFor<8> { using Type = u64; };

// An element narrower than a word is replaced together with its neighbours.
template <template <class> class State, class T> FB_FUNCTION void accumulateAtomically(T* address, InRegister<T> element) {
    using Word = typename WordFor<sizeof(T)>::Type;
    if constexpr (isSame<State<T>, Sum<T>> && isReal<T>) {
        atomicAdd(address, element);
    } else if constexpr (isSame<State<T>, Sum<T>> && sizeof(T) >= 4) {
        atomicAdd(reinterpret_cast<Word*>(address), Word(element));
    } else {
        const int skipped = u64(address) % sizeof(Word);
        Word* const word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - skipped);
        const Word mask = (~Word(0) >> 8 * (sizeof(Word) - sizeof(T))) << 8 * skipped;
        Word assumed, found = *static_cast<volatile Word*>(word);
        do {
            assumed = found;
            union { Word bits; T value; } own{Word((assumed & mask) >> 8 * skipped)};
            State<InRegister<T>> state{widen(own.value)};
            state.add(element);
            own.value = narrow<T>(state.value);
            found = atomicCAS(word, assumed, (assumed & ~mask) | (own.bits << 8 * skipped & mask));
        } while (found != assumed);
    }
}

// The state that the thread holds whose lane number differs from ours in the bit `offset`.
template <class State> FB_FUNCTION State exchange(const State& state, int offset) {
    union { u32 word[(sizeof(State) + 3) / 4]; State state; } both = {};
    both.state = state;
#pragma unroll
    for (u32& word : both.word) {
        word = __shfl_xor_sync(0xffffffff, word, offset);
    }
    return both.state;
}

// Merges the states of `Count` threads that lie `Stride` apart, and gives each of them the result.
// All the block's threads must call it. They merge in one order, so they agree to the last bit.
template <int Stride, int Count, int Threads, class State> FB_FUNCTION void combine(State& state) {
    constexpr int span = Stride * Count;
    const int thread = threadIdx.x;
#pragma unroll
    for (int offset = Stride; offset < span && offset < 32; offset *= 2) {
        const State other = exchange(state, offset);
        const State upper = thread & offset ? state : other;
        state = thread & offset ? other : state;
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

// `Count` states, or arrays of them.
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
};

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
