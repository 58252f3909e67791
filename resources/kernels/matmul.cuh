// One block's tile of a matmul on tensor cores, for f16 and bf16. The operands stream through a ring of
// stages in shared memory, and the f32 sums end there too, for the epilogue to read row by row.
namespace fb {

#ifdef __CUDACC__
extern __shared__ __align__(1024) u8 dynamicShared[];

FB_FUNCTION u32 sharedAddress(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// 16 bytes, or as many zeros. Before sm_80 nothing is asynchronous.
FB_FUNCTION void copyAsync(void* to, const void* from, bool isInside) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from), "r"(isInside ? 16 : 0) : "memory");
#else
    *static_cast<uint4*>(to) = isInside ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

FB_FUNCTION void commitCopies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int GroupsLeft> FB_FUNCTION void awaitCopies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(GroupsLeft) : "memory");
#endif
}

template <bool Transposes> FB_FUNCTION void loadMatrices(u32 (&words)[4], const void* row) {
    if constexpr (Transposes) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(sharedAddress(row)) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(sharedAddress(row)) : "memory");
    }
}
#else
// The tests' emulation of a block has these.
using host::commitCopies;
using host::dynamicShared;
inline void copyAsync(void* to, const void* from, bool isInside) { host::copyAsync(to, isInside ? from : nullptr); }
template <int GroupsLeft> void awaitCopies() { host::awaitCopies(GroupsLeft); }
template <bool Transposes> void loadMatrices(u32 (&words)[4], const void* row) { host::loadMatrices(words, row, Transposes); }
#endif

// A warp adds a 16 x 16 patch times a 16 x 8 one to its sums. With g = lane / 4 and t = lane % 4, a lane has
// columns 2t and 2t + 1 of rows g and g + 8. So has it of a, and then the same 8 columns further on.
template <class T> FB_FUNCTION void multiplyAdd(float (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#if __CUDA_ARCH__ >= 800
#define FB_MMA(type)                                                                                                     \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                                     \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (isSame<T, bf16>) {
        FB_MMA("bf16");
    } else {
        FB_MMA("f16");
    }
#else
    const int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int pair = 0; pair < 8; ++pair) {
        u32 rows[2], columns[2];
        for (int i = 0; i < 2; ++i) {
            rows[i] = __shfl_sync(0xffffffff, pair < 4 ? a[i] : a[i + 2], lane / 4 * 4 + pair % 4);
            columns[i] = __shfl_sync(0xffffffff, pair < 4 ? b0 : b1, (lane % 4 * 2 + i) * 4 + pair % 4);
        }
        for (int i = 0; i < 4; ++i) {
            sums[i] += widen(T{u16(rows[i / 2])}) * widen(T{u16(columns[i % 2])}) +
                       widen(T{u16(rows[i / 2] >> 16)}) * widen(T{u16(columns[i % 2] >> 16)});
        }
    }
#endif
}

// An operand of `Extent` rows (of a) or columns (of b), `Block` of which belong to a tile. Its lines run along k
// or across it, and lie `Stride` elements apart. Their length and stride are multiples of 8.
//
// A stage has PTX's swizzled layout, in which 8 lines spread over all banks: it is cut into panels of at most
// 128 bytes a line, and the 16-byte pieces of each line are permuted by the line's position.
template <class T, i64 Extent, int Block, int BlockK, bool AlongK, i64 Stride> struct Factor {
    static constexpr int block = Block, elements = Block * BlockK;
    static constexpr int length = AlongK ? BlockK : Block, lines = elements / length, width = length < 64 ? length : 64;
    static constexpr bool alongK = AlongK;
    static constexpr i64 extent = Extent, stride = Stride;

    static FB_FUNCTION u32 unswizzled(u32 line, u32 within) { return (within / width * lines + line) * width + within % width; }
    static FB_FUNCTION u32 place(u32 line, u32 within) { return unswizzled(line, within ^ line * width / 64 % (width / 8) * 8); }

    template <i64 K, int Threads> static FB_FUNCTION void fetch(T* stage, const T* matrix, i64 first, int firstK) {
        constexpr int linesAtOnce = Threads * 8 / length;
        const u32 line = threadIdx.x * 8 / length, within = threadIdx.x * 8 % length;
        const T* const from = matrix + (AlongK ? first * Stride + firstK : firstK * Stride + first) + line * Stride + within;
#pragma unroll
        for (int done = 0; done < lines; done += linesAtOnce) {
            const bool isInside = (Extent % Block == 0 || first + (AlongK ? line + done : within) < Extent) &&
                                  (K % BlockK == 0 || firstK + (AlongK ? within : line + done) < K);
            if (linesAtOnce <= lines || line < lines) {
                T* const to = stage + (linesAtOnce % 8 == 0 ? place(line, within) + done * width : place(line + done, within));
                copyAsync(to, isInside ? from + done * Stride : matrix, isInside);
            }
        }
    }

    // The 16 x 16 patch at (first, k), as four of 8 x 8: the first two share their k.
    static FB_FUNCTION void load(u32 (&words)[4], const T* stage, int first, int k) {
        const int lane = threadIdx.x % 32;
        first += lane / 8 % 2 * 8;
        k += lane / 16 * 8;
        loadMatrices<!AlongK>(words, stage + (AlongK ? place(first + lane % 8, k) : place(k + lane % 8, first)));
    }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    // wgmma's descriptor of a stage: its address, the bytes between panels and between groups of 8 lines, all in
    // units of 16, and the swizzle.
    static FB_FUNCTION u64 describe(u32 stage) {
        constexpr u64 shape = u64(lines * width / 8) << 16 | u64(width) << 32 | u64(width == 64 ? 1 : width == 32 ? 2 : 3) << 62;
        return shape | stage % (1 << 18) / 16;
    }

    // What to add to that, for the part that begins at (first, k).
    static FB_FUNCTION u32 distanceTo(int first, int k) { return (AlongK ? unswizzled(first, k) : unswizzled(k, first)) / 8; }
#endif
};

// The tile's sums, shared among the warps. They form a grid, which is halved along its longer side.
template <class A, class B, int BlockK, int Warps, int Down = 1, int Across = 1, bool = Down * Across == Warps> struct WarpSums
    : WarpSums<A, B, BlockK, Warps, Down * (A::block / Down >= B::block / Across ? 2 : 1), Across * (A::block / Down >= B::block / Across ? 1 : 2)> {};

template <class A, class B, int BlockK, int Warps, int Down, int Across> struct WarpSums<A, B, BlockK, Warps, Down, Across, true> {
    static constexpr int down = A::block / Down / 16, across = B::block / Across / 8, rowStep = 16;

    float values[down][across][4] = {};

    static FB_FUNCTION int row() { return threadIdx.x / 32 / Across * down * 16; }
    static FB_FUNCTION int column() { return threadIdx.x / 32 % Across * across * 8; }
    static FB_FUNCTION void publishCopies() {}

    template <class T, class Work> FB_FUNCTION void add(const T* a, const T* b, Work meanwhile) {
        meanwhile();
#pragma unroll
        for (int k = 0; k < BlockK; k += 16) {
            u32 left[down][4], right[across / 2][4];
#pragma unroll
            for (int i = 0; i < down; ++i) {
                A::load(left[i], a, row() + 16 * i, k);
            }
#pragma unroll
            for (int j = 0; j < across / 2; ++j) {
                B::load(right[j], b, column() + 16 * j, k);
            }
#pragma unroll
            for (int i = 0; i < down; ++i) {
#pragma unroll
                for (int j = 0; j < across; ++j) {
                    multiplyAdd<T>(values[i][j], left[i], right[j / 2][j % 2], right[j / 2][j % 2 + 2]);
                }
            }
        }
    }
};

template <class A, class B, int BlockK, int Warps, bool = Warps % 4 == 0 && A::block >= 64 && B::block >= 64 && A::block * B::block >= 1024 * Warps>
struct Sums : WarpSums<A, B, BlockK, Warps> {};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define FB_SUMS_4(j) "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
#define FB_SUMS_32(j) FB_SUMS_4(j), FB_SUMS_4(j + 1), FB_SUMS_4(j + 2), FB_SUMS_4(j + 3), FB_SUMS_4(j + 4), FB_SUMS_4(j + 5), FB_SUMS_4(j + 6), FB_SUMS_4(j + 7)
#define FB_TEN(tens) "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9,"
#define FB_FIRST_60 FB_TEN() FB_TEN(1) FB_TEN(2) FB_TEN(3) FB_TEN(4) FB_TEN(5)
#define FB_WGMMA(type, columns, registers, factors, flag, turns, ...)                                                    \
    asm volatile("{.reg .pred adds; setp.ne.b32 adds, " flag ", 0; wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." \
                 type "." type " {" registers "}, " factors ", adds, 1, 1, " turns ";}"                                  \
                 : __VA_ARGS__ : "l"(a), "l"(b), "r"(int(adds)), "n"(TurnsA), "n"(TurnsB))
#define FB_WGMMA_OF(type)                                                                                                \
    if constexpr (Columns == 64) {                                                                                       \
        FB_WGMMA(type, 64, FB_TEN() FB_TEN(1) FB_TEN(2) "%30,%31", "%32, %33", "%34", "%35, %36", FB_SUMS_32(0));        \
    } else if constexpr (Columns == 128) {                                                                               \
        FB_WGMMA(type, 128, FB_FIRST_60 "%60,%61,%62,%63", "%64, %65", "%66", "%67, %68", FB_SUMS_32(0), FB_SUMS_32(8)); \
    } else if constexpr (Columns == 192) {                                                                               \
        FB_WGMMA(type, 192, FB_FIRST_60 FB_TEN(6) FB_TEN(7) FB_TEN(8) "%90,%91,%92,%93,%94,%95", "%96, %97", "%98",      \
                 "%99, %100", FB_SUMS_32(0), FB_SUMS_32(8), FB_SUMS_32(16));                                             \
    } else {                                                                                                             \
        FB_WGMMA(type, 256, FB_FIRST_60 FB_TEN(6) FB_TEN(7) FB_TEN(8) FB_TEN(9) FB_TEN(10) FB_TEN(11)                    \
                 "%120,%121,%122,%123,%124,%125,%126,%127", "%128, %129", "%130", "%131, %132",                          \
                 FB_SUMS_32(0), FB_SUMS_32(8), FB_SUMS_32(16), FB_SUMS_32(24));                                          \
    }

// Four warps start to multiply 64 x 16 by 16 x Columns. Each has 16 rows of the sums, laid out as for multiplyAdd.
template <class T, int Columns, int TurnsA, int TurnsB> FB_FUNCTION void startMultiplyAdd(float (*sums)[4], u64 a, u64 b, bool adds = true) {
    if constexpr (isSame<T, bf16>) {
        FB_WGMMA_OF("bf16")
    } else {
        FB_WGMMA_OF("f16")
    }
}

// On Hopper, groups of four warps multiply straight from shared memory, if each gets at least 64 x 64.
template <class A, class B, int BlockK, int Warps> struct Sums<A, B, BlockK, Warps, true> {
    static constexpr int groupsDown = Warps / 4 < A::block / 64 ? Warps / 4 : A::block / 64, groupsAcross = Warps / 4 / groupsDown;
    static constexpr int down = A::block / groupsDown / 64, across = B::block / groupsAcross / 8, rowStep = 64;
    static constexpr int columns = across < 16 ? 64 : 128;

    float values[down][across][4] = {};

    static FB_FUNCTION int groupRow() { return threadIdx.x / 128 / groupsAcross * down * 64; }
    static FB_FUNCTION int row() { return groupRow() + threadIdx.x / 32 % 4 * 16; }
    static FB_FUNCTION int column() { return threadIdx.x / 128 % groupsAcross * across * 8; }
    static FB_FUNCTION void publishCopies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

    // The compiler does not know that wgmma goes on using its registers.
    FB_FUNCTION void pin() {
#pragma unroll
        for (int i = 0; i < down * across * 4; ++i) {
            asm volatile("" : "+f"(values[i / 4 / across][i / 4 % across][i % 4])::"memory");
        }
    }

    template <class T, class Work> FB_FUNCTION void add(const T* a, const T* b, Work meanwhile) {
        pin();
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < BlockK; k += 16) {
#pragma unroll
            for (int i = 0; i < down; ++i) {
#pragma unroll
                for (int j = 0; j < across; j += columns / 8) {
                    startMultiplyAdd<T, columns, !A::alongK, !B::alongK>(values[i] + j, A::describe(sharedAddress(a)) + A::distanceTo(groupRow() + 64 * i, k),
                                                                         B::describe(sharedAddress(b)) + B::distanceTo(column() + 8 * j, k));
                }
            }
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        meanwhile();
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin();
    }
};
#endif

struct alignas(8) SumPair { float first, second; };

// What one warp of the epilogue takes at a time.
template <class Index, int Lanes, int RowStride> struct PatchOfSums {
    Index batch, firstRow, firstColumn;
    const float* sums;

    FB_FUNCTION void await() const {}

    FB_FUNCTION Packed<float, Lanes> load(int row, int column) const {
        Packed<float, Lanes> loaded;
        loaded.load(&sums[row * RowStride + column]);
        return loaded;
    }
};

// Returns the tile's sums, in rows of B::block + 8.
template <class A, class B, i64 K, int BlockK, int Stages, int Threads, class T>
FB_FUNCTION const float* multiplyTile(const T* a, const T* b, i64 firstRow, i64 firstColumn) {
    constexpr int chunks = (K + BlockK - 1) / BlockK, stageSize = A::elements + B::elements;
    T* const stages = reinterpret_cast<T*>(dynamicShared);
    const auto fetch = [&](u32 chunk) {
        if (chunk < chunks) {
            A::template fetch<K, Threads>(stages + chunk % Stages * stageSize, a, firstRow, chunk * BlockK);
            B::template fetch<K, Threads>(stages + chunk % Stages * stageSize + A::elements, b, firstColumn, chunk * BlockK);
        }
        commitCopies();
    };
    // Where all chunks fit, all are on their way at once.
    constexpr int ahead = chunks <= Stages ? Stages : Stages - 1;
#pragma unroll
    for (int chunk = 0; chunk < ahead; ++chunk) {
        fetch(chunk);
    }

    Sums<A, B, BlockK, Threads / 32> sums;
#pragma unroll 1
    for (u32 chunk = 0; chunk < chunks; ++chunk) {
        awaitCopies<ahead - 1>();
        sums.publishCopies();
        __syncthreads(); // This chunk is there for all, and none reads the one before it any more.
        const T* const stage = stages + chunk % Stages * stageSize;
        sums.add(stage, stage + A::elements, [&] { fetch(chunk + ahead); });
    }

    __syncthreads();
    float* const tile = reinterpret_cast<float*>(dynamicShared);
    float* const own = tile + (sums.row() + threadIdx.x % 32 / 4) * (B::block + 8) + sums.column() + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * sums.down; ++i) {
#pragma unroll
        for (int j = 0; j < sums.across; ++j) {
            const int at = (i / 2 * sums.rowStep + i % 2 * 8) * (B::block + 8) + 8 * j;
            *reinterpret_cast<SumPair*>(own + at) = {sums.values[i / 2][j][i % 2 * 2], sums.values[i / 2][j][i % 2 * 2 + 1]};
        }
    }
    __syncthreads();
    return tile;
}

} // namespace fb
