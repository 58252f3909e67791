// Just enough of CUDA for generated kernels to run on the host, so that their indexing, masks and
// reductions are tested without a GPU. Each thread of a block is a fibre. The fibres take turns, and
// hand over at every barrier and shuffle, which all the threads of our kernels reach together.
#include <ucontext.h>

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

static unsigned __shfl_xor_sync(unsigned, unsigned word, int offset) {
    host::offered[threadIdx.x] = word;
    __syncthreads();
    word = host::offered[threadIdx.x ^ offset];
    __syncthreads();
    return word;
}
