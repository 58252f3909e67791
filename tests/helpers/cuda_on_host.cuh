// Just enough of CUDA for generated kernels to run on the host, so that their indexing, masks and
// reductions are tested without a GPU. Each thread of a block is a fibre. The fibres take turns, and
// hand over at every shuffle, which a warp's threads reach together, and at every barrier, which a block's do.
#include <ucontext.h>

// A visible static in an inline function would keep the library loaded, and a later one would get its path.
#pragma GCC visibility push(hidden)

#define __launch_bounds__(threads)
#define __shared__ static

static struct { unsigned x, y; } threadIdx, blockIdx;

namespace host {
constexpr int mostThreads = 1024, mostBlocks = 8;
enum Stop { atShuffle, atBarrier, atClusterBarrier, atEnd };
static ucontext_t scheduler, fibres[mostBlocks][mostThreads];
static char stacks[mostBlocks][mostThreads][1 << 16];
static Stop stop;
static unsigned rank, offered[mostThreads];
static void (*body)(void**);
static void** arguments;

static void start() {
    body(arguments);
    stop = atEnd;
}

static void handOver(Stop at) {
    stop = at;
    swapcontext(&fibres[rank][threadIdx.x], &scheduler);
}

static void synchronizeCluster() { handOver(atClusterBarrier); }

// Runs `part` for every `step`-th of some threads, for as long as all of them stop at `passed`.
template <class Part> static Stop runTogether(unsigned begin, unsigned end, unsigned step, Stop passed, Part part) {
    for (;;) {
        const Stop first = part(begin);
        for (unsigned thread = begin + step; thread < end; thread += step) {
            if (part(thread) != first) {
                __builtin_trap(); // Only some threads came here.
            }
        }
        if (first != passed) {
            return first;
        }
    }
}

static Stop runThread(unsigned thread) {
    threadIdx.x = thread;
    swapcontext(&scheduler, &fibres[rank][thread]);
    return stop;
}

static Stop runWarp(unsigned first) { return runTogether(first, first + 32, 1, atShuffle, runThread); }

// Until it ends or waits for its cluster. Blocks use the same shared memory, but never at the same time.
static Stop runBlock(unsigned threads) { return runTogether(0, threads, 32, atBarrier, runWarp); }

static void runCluster(unsigned firstBlock, unsigned blocks, unsigned threads) {
    for (unsigned i = 0; i < blocks * threads; ++i) {
        ucontext_t& fibre = fibres[i / threads][i % threads];
        getcontext(&fibre);
        fibre.uc_stack = {stacks[i / threads][i % threads], 0, sizeof stacks[0][0]};
        fibre.uc_link = &scheduler;
        makecontext(&fibre, start, 0);
    }
    for (Stop last = atClusterBarrier; last != atEnd;) {
        for (rank = 0; rank < blocks; ++rank) {
            blockIdx.x = firstBlock + rank;
            last = runBlock(threads);
        }
    }
}

static void launch(void (*kernel)(void**), void** pointers, unsigned gridX, unsigned gridY, unsigned cluster, unsigned threads) {
    body = kernel;
    arguments = pointers;
    for (blockIdx.y = 0; blockIdx.y < gridY; ++blockIdx.y) {
        for (unsigned first = 0; first < gridX; first += cluster) {
            runCluster(first, cluster, threads);
        }
    }
}
} // namespace host

static void __syncthreads() { host::handOver(host::atBarrier); }

static unsigned __shfl_sync(unsigned, unsigned word, int lane) {
    host::offered[threadIdx.x] = word;
    host::handOver(host::atShuffle);
    word = host::offered[threadIdx.x / 32 * 32 + lane];
    host::handOver(host::atShuffle);
    return word;
}

static unsigned __shfl_xor_sync(unsigned mask, unsigned word, int offset) { return __shfl_sync(mask, word, threadIdx.x % 32 ^ offset); }

template <class T> static void atomicAdd(T* address, T value) { *address += value; }

template <class T> static T atomicCAS(T* address, T expected, T value) {
    const T found = *address;
    *address = found == expected ? value : found;
    return found;
}

// What matmul.cuh needs. A copy lands only when it is waited for, so that a missing wait shows.
namespace host {
alignas(16) static unsigned char dynamicShared[256 << 10];
static const void* offeredRows[mostThreads];

struct Copy {
    void* to;
    const void* from;
    int group;
};
static Copy copies[mostThreads][1024];
static int pending[mostThreads], committed[mostThreads];

static void copyAsync(void* to, const void* from) {
    __builtin_memset(to, 0xff, 16);
    copies[threadIdx.x][pending[threadIdx.x]++] = {to, from, committed[threadIdx.x]};
}

static void commitCopies() { ++committed[threadIdx.x]; }

static void awaitCopies(int groupsLeft) {
    int kept = 0;
    for (int i = 0; i < pending[threadIdx.x]; ++i) {
        const Copy copy = copies[threadIdx.x][i];
        if (copy.group >= committed[threadIdx.x] - groupsLeft) {
            copies[threadIdx.x][kept++] = copy;
        } else {
            copy.from ? __builtin_memcpy(copy.to, copy.from, 16) : __builtin_memset(copy.to, 0, 16);
        }
    }
    pending[threadIdx.x] = kept;
}

// PTX's ldmatrix.x4: lanes 8i to 8i + 7 give the rows of matrix i. A lane gets two neighbours in the
// row numbered lane / 4 or, transposed, in that column.
static void loadMatrices(unsigned (&words)[4], const void* row, bool transposes) {
    offeredRows[threadIdx.x] = row;
    host::handOver(host::atShuffle);
    const int line = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
    for (int i = 0; i < 4; ++i) {
        const auto at = [&](int r, int c) -> unsigned { return static_cast<const unsigned short*>(offeredRows[threadIdx.x / 32 * 32 + 8 * i + r])[c]; };
        words[i] = transposes ? at(pair, line) | at(pair + 1, line) << 16 : at(line, pair) | at(line, pair + 1) << 16;
    }
    host::handOver(host::atShuffle);
}
} // namespace host
