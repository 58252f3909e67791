// One block's columns of a matmul of up to 16 rows, as in decoding. The lines of both operands run along k.
//
// Its time is that of reading b, the weights, and no two warps want the same part of them. So they go straight
// into registers, 16 bytes to a lane, and the warps share out k. A lane's 8 neighbours are not the elements that
// mma assigns to it, but a sum does not mind their order as long as both operands have the same.
namespace fb {

// Asks the L2 cache for the start of each of the block's columns. It may come before the earlier launch has ended.
template <class B, int Threads, class T> FB_FUNCTION void prefetchColumns(const T* b, i64 firstColumn, u32 bytes) {
    for (int column = threadIdx.x; column < B::block && firstColumn + column < B::extent; column += Threads) {
        prefetch(b + (firstColumn + column) * B::stride, bytes);
    }
}

// Zeros beyond the operand.
template <class Side, i64 K, int BlockK, bool IsReadOnce, class T> FB_FUNCTION Packed<T, 8> loadPiece(const T* matrix, i64 line, int k) {
    Packed<T, 8> piece = {};
    if ((Side::extent % Side::block == 0 || line < Side::extent) && (K % BlockK == 0 || k < K)) {
        const T* const address = matrix + line * Side::stride + k;
        IsReadOnce ? piece.loadPastL1(address) : piece.load(address);
    }
    return piece;
}

// A warp adds BlockK products to each of its sums. All its loads are in flight together.
template <class A, class B, i64 K, int BlockK, class T>
FB_FUNCTION void addSlice(float (&sums)[B::block / 8][4], const T* a, const T* b, i64 firstColumn, int firstK) {
    constexpr int steps = BlockK / 32, across = B::block / 8;
    const int line = threadIdx.x % 32 / 4, k = firstK + threadIdx.x % 4 * 8;
    Packed<T, 8> weights[across][steps], upper[steps], lower[steps] = {};
#pragma unroll
    for (int i = 0; i < across * steps; ++i) {
        weights[i / steps][i % steps] = loadPiece<B, K, BlockK, true>(b, firstColumn + i / steps * 8 + line, k + i % steps * 32);
    }
#pragma unroll
    for (int step = 0; step < steps; ++step) {
        upper[step] = loadPiece<A, K, BlockK, false>(a, line, k + step * 32);
        if constexpr (A::extent > 8) {
            lower[step] = loadPiece<A, K, BlockK, false>(a, line + 8, k + step * 32);
        }
    }
#pragma unroll
    for (int half = 0; half < 2 * steps; ++half) {
        const int step = half / 2, word = half % 2 * 2;
        const u32 left[4] = {upper[step].all.word[word], lower[step].all.word[word], upper[step].all.word[word + 1], lower[step].all.word[word + 1]};
#pragma unroll
        for (int j = 0; j < across; ++j) {
            multiplyAdd<T>(sums[j], left, weights[j][step].all.word[word], weights[j][step].all.word[word + 1]);
        }
    }
}

// Returns the sums, in 16 rows of B::block + 8. Each warp needs as many floats of shared memory.
template <class A, class B, i64 K, int BlockK, int Threads, class T>
FB_FUNCTION const float* multiplyFewRows(const T* a, const T* b, i64 firstColumn) {
    constexpr int warps = Threads / 32, rowStride = B::block + 8, tileSize = 16 * rowStride;
    const int warp = threadIdx.x / 32;
    float sums[B::block / 8][4] = {};
#pragma unroll 1
    for (int k = warp * BlockK; k < K; k += warps * BlockK) {
        addSlice<A, B, K, BlockK>(sums, a, b, firstColumn, k);
    }

    float* const tiles = reinterpret_cast<float*>(dynamicShared);
    float* const own = tiles + warp * tileSize + threadIdx.x % 32 / 4 * rowStride + threadIdx.x % 4 * 2;
#pragma unroll
    for (int j = 0; j < B::block / 8; ++j) {
        *reinterpret_cast<SumPair*>(own + 8 * j) = {sums[j][0], sums[j][1]};
        *reinterpret_cast<SumPair*>(own + 8 * j + 8 * rowStride) = {sums[j][2], sums[j][3]};
    }
    __syncthreads();
    for (int element = threadIdx.x; element < A::extent * B::block; element += Threads) {
        float* const total = tiles + element / B::block * rowStride + element % B::block;
        float sum = 0;
#pragma unroll
        for (int other = 0; other < warps; ++other) {
            sum += total[other * tileSize];
        }
        *total = sum;
    }
    __syncthreads();
    return tiles;
}

} // namespace fb
