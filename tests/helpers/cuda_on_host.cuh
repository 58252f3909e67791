// Just enough of CUDA for generated kernels to run on the host, so that their indexing, masks and
// reductions are tested without a GPU. Each thread of a block is a fibre. The fibres take turns, and
// hand over at every barrier and shuffle, which all the threads of our kernels reach together.
#include <ucontext.h>

// A visible static in an inline function would keep the library loaded, and a later one would get its path.
#pragma GCC visibility push(hidden)

#define __launch_bounds__(threads)
#define __shared__ static

static struct { unsigned x, y; } threadIdx, blockIdx;

namespace host {
constexpr int mostThreads = 1024;
static ucontext_t scheduler, fibres[mostThreads];
static char stacks[mostThreads][1 << 16];
static bool finished[mostThreads];
static unsigned offered[mostThreads];
static void (*body)(void**);
static void** arguments;

static void start() {
    body(arguments);
    finished[threadIdx.x] = true;
}

static void runBlock(unsigned threads) {
    for (unsigned thread = 0; thread < threads; ++thread) {
        getcontext(&fibres[thread]);
        fibres[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
        fibres[thread].uc_link = &scheduler;
        makecontext(&fibres[thread], start, 0);
        finished[thread] = false;
    }
    for (unsigned waiting = threads; waiting > 0;) {
        waiting = 0;
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
            swapcontext(&scheduler, &fibres[threadIdx.x]);
            waiting += !finished[threadIdx.x];
        }
        if (waiting != 0 && waiting != threads) {
            __builtin_trap(); // Only some threads reached a barrier.
        }
    }
}

static void launch(void (*kernel)(void**), void** pointers, unsigned gridX, unsigned gridY, unsigned threads) {
    body = kernel;
    arguments = pointers;
    for (blockIdx.y = 0; blockIdx.y < gridY; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < gridX; ++blockIdx.x) {
            runBlock(threads);
        }
    }
}
} // namespace host

static void __syncthreads() { swapcontext(&host::fibres[threadIdx.x], &host::scheduler); }

static unsigned __shfl_sync(unsigned, unsigned word, int lane) {
    host::offered[threadIdx.x] = word;
    __syncthreads();
    word = host::offered[threadIdx.x / 32 * 32 + lane];
    __syncthreads();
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
    __syncthreads();
    const int line = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
    for (int i = 0; i < 4; ++i) {
        const auto at = [&](int r, int c) -> unsigned { return static_cast<const unsigned short*>(offeredRows[threadIdx.x / 32 * 32 + 8 * i + r])[c]; };
        words[i] = transposes ? at(pair, line) | at(pair + 1, line) << 16 : at(line, pair) | at(line, pair + 1) << 16;
    }
    __syncthreads();
}
} // namespace host
