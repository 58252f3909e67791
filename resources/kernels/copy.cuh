// A plain copy, whose rate is what a memory-bound kernel can hope for. STEPS and BYTES come before this file.
struct alignas(16) Piece { u32 word[4]; };

FB_KERNEL void copy(const Piece* __restrict__ from, Piece* __restrict__ to) {
#ifdef __CUDACC__
    const i64 first = i64(blockIdx.x) * blockDim.x * STEPS + threadIdx.x;
    Piece pieces[STEPS];
#pragma unroll
    for (int step = 0; step < STEPS; ++step) pieces[step] = from[first + step * blockDim.x];
#pragma unroll
    for (int step = 0; step < STEPS; ++step) to[first + step * blockDim.x] = pieces[step];
#else
    __builtin_memcpy(to, from, BYTES);
#endif
}
FB_EXPORT(copy)
