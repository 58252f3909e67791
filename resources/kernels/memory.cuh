// How a CUDA thread reaches memory: wide accesses, cache hints and atomics.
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

    // The caches give up these lines before others.
    FB_FUNCTION void loadForTheLastTime(const T* address) {
#ifdef __CUDACC__
        if constexpr (bytes == 16) {
            const uint4 loaded = __ldcs(reinterpret_cast<const uint4*>(address));
            all = {{loaded.x, loaded.y, loaded.z, loaded.w}};
            return;
        }
#endif
        load(address);
    }

    // It takes no room in the L1 cache, which so keeps what the block's other warps and the next block need too.
    FB_FUNCTION void loadPastL1(const T* address) {
#ifdef __CUDACC__
        static_assert(bytes == 16);
        asm volatile("ld.global.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(all.word[0]), "=r"(all.word[1]), "=r"(all.word[2]), "=r"(all.word[3]) : "l"(__cvta_generic_to_global(address)) : "memory");
#else
        load(address);
#endif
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

FB_FUNCTION u32 packBytes(u32 a, u32 b, u32 c, u32 d) {
#ifdef __CUDACC__
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
#else
    return u8(a) | u8(b) << 8 | u8(c) << 16 | d << 24;
#endif
}

template <class T, int Count, bool IsGlobal = true> FB_FUNCTION void store(T* address, const InRegister<T> (&lanes)[Count]) {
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
                word = packBytes(lanes[lane & ~3], lanes[lane & ~3 | 1], lanes[lane & ~3 | 2], lanes[lane | 3]);
            }
        }
#ifdef __CUDACC__
        // Left to itself, the compiler sometimes takes a wide store apart.
        if constexpr (IsGlobal && sizeof all >= 16) {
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

template <class T, int Count> FB_FUNCTION void storeShared(T* address, const InRegister<T> (&lanes)[Count]) {
    store<T, Count, false>(address, lanes);
}

FB_FUNCTION void prefetch(const void* address) {
#ifdef __CUDACC__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

// Both are multiples of 16.
FB_FUNCTION void prefetch(const void* address, u32 bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(address)), "r"(bytes) : "memory");
#endif
}

// Programmatic dependent launch. The next launch may start once every block has called this, or has ended.
FB_FUNCTION void admitNextLaunch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Until it has ended, and its stores can be seen.
FB_FUNCTION void awaitEarlierLaunch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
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

} // namespace fb
