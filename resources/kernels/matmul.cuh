// One block's tile of a matmul on tensor cores, for f16 and bf16. The operands stream through a ring of
// stages in shared memory, and the f32 sums end there too, for the epilogue to read row by row.
namespace fb {

#ifdef __CUDACC__
extern __shared__ __align__(16) u8 dynamicShared[];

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
template <class T, i64 Extent, int Block, bool AlongK, i64 Stride> struct Factor {
    using Element = T;
    static constexpr int block = Block;

    // Each line in shared memory has 8 elements more, which spreads 8 of them over all banks.
    template <int BlockK> static constexpr int pitch = (AlongK ? BlockK : Block) + 8;
    template <int BlockK> static constexpr int elements = (AlongK ? Block : BlockK) * pitch<BlockK>;

    template <i64 K, int BlockK, int Threads> static FB_FUNCTION void fetch(T* stage, const T* matrix, i64 first, int firstK) {
        constexpr int perLine = (AlongK ? BlockK : Block) / 8, copies = Block * BlockK / 8;
        const T* const corner = matrix + (AlongK ? first * Stride + firstK : firstK * Stride + first);
#pragma unroll
        for (int done = 0; done < copies; done += Threads) {
            const int line = (done + threadIdx.x) / perLine, within = (done + threadIdx.x) % perLine * 8;
            const bool isInside = (Extent % Block == 0 || first + (AlongK ? line : within) < Extent) &&
                                  (K % BlockK == 0 || firstK + (AlongK ? within : line) < K);
            if (copies % Threads == 0 || done + threadIdx.x < copies) {
                copyAsync(stage + line * pitch<BlockK> + within, isInside ? corner + line * Stride + within : matrix, isInside);
            }
        }
    }

    // The 16 x 16 patch at (first, k), as four of 8 x 8: the first two share their k.
    template <int BlockK> static FB_FUNCTION void load(u32 (&words)[4], const T* stage, int first, int k) {
        const int lane = threadIdx.x % 32;
        first += lane / 8 % 2 * 8;
        k += lane / 16 * 8;
        loadMatrices<!AlongK>(words, stage + (AlongK ? (first + lane % 8) * pitch<BlockK> + k : (k + lane % 8) * pitch<BlockK> + first));
    }
};

// Returns the tile's sums, in rows of B::block + 8. The warps form a grid of WarpsDown x WarpsAcross.
template <class A, class B, i64 K, int BlockK, int Stages, int WarpsDown, int WarpsAcross, class T>
FB_FUNCTION const float* multiplyTile(const T* a, const T* b, i64 firstRow, i64 firstColumn) {
    constexpr int threads = 32 * WarpsDown * WarpsAcross, chunks = (K + BlockK - 1) / BlockK;
    constexpr int down = A::block / WarpsDown / 16, across = B::block / WarpsAcross / 16;
    constexpr int sizeOfA = A::template elements<BlockK>, stageSize = sizeOfA + B::template elements<BlockK>;
    const int row = threadIdx.x / 32 / WarpsAcross * down * 16, column = threadIdx.x / 32 % WarpsAcross * across * 16;
    T* const stages = reinterpret_cast<T*>(dynamicShared);
    const auto fetch = [&](int chunk) {
        if (chunk < chunks) {
            A::template fetch<K, BlockK, threads>(stages + chunk % Stages * stageSize, a, firstRow, chunk * BlockK);
            B::template fetch<K, BlockK, threads>(stages + chunk % Stages * stageSize + sizeOfA, b, firstColumn, chunk * BlockK);
        }
        commitCopies();
    };
#pragma unroll
    for (int chunk = 0; chunk < Stages - 1; ++chunk) {
        fetch(chunk);
    }

    float sums[down][2 * across][4] = {};
#pragma unroll 1
    for (int chunk = 0; chunk < chunks; ++chunk) {
        awaitCopies<Stages - 2>();
        __syncthreads(); // This chunk is there for all, and none reads the one before it any more.
        fetch(chunk + Stages - 1);
        const T* const stage = stages + chunk % Stages * stageSize;
#pragma unroll
        for (int k = 0; k < BlockK; k += 16) {
            u32 left[down][4], right[across][4];
#pragma unroll
            for (int i = 0; i < down; ++i) {
                A::template load<BlockK>(left[i], stage, row + 16 * i, k);
            }
#pragma unroll
            for (int j = 0; j < across; ++j) {
                B::template load<BlockK>(right[j], stage + sizeOfA, column + 16 * j, k);
            }
#pragma unroll
            for (int i = 0; i < down; ++i) {
#pragma unroll
                for (int j = 0; j < 2 * across; ++j) {
                    multiplyAdd<T>(sums[i][j], left[i], right[j / 2][j % 2], right[j / 2][j % 2 + 2]);
                }
            }
        }
    }

    __syncthreads();
    struct alignas(8) Pair { float first, second; };
    float* const tile = reinterpret_cast<float*>(dynamicShared);
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 2 * down; ++i) {
#pragma unroll
        for (int j = 0; j < 2 * across; ++j) {
            const int at = (row + 8 * i + lane / 4) * (B::block + 8) + column + 8 * j + lane % 4 * 2;
            *reinterpret_cast<Pair*>(tile + at) = {sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]};
        }
    }
    __syncthreads();
    return tile;
}

} // namespace fb
