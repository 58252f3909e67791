// What the threads of a CUDA block do together: wide accesses, and reductions across threads.
#ifdef __CUDACC__
#define FB_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#else
#define FB_LAUNCH_BOUNDS(threads, blocks)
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
        *reinterpret_cast<Words*>(address) = all;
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

} // namespace fb
