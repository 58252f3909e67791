// The worker's own kernels: they make inputs and compare outputs where the data lies.
// The two structs are mirrored in core/device/harness.cpp.
namespace fb {

struct Task {
    i64 count;
    u64 seed;
    double low, high; // Equal bounds ask for a standard normal distribution.
    u64 stride;       // If not 0, the values step through [low, high) by it.
    double relativeSlack, absoluteSlack; // Where there are no slacks. Negative ones ask for the same bits.
};

struct Findings {
    i64 wrong, unbounded, firstWrong;
    double largestError;
    double sumOfSizes; // Over the finite expected values.
    i64 finite;

    FB_FUNCTION void merge(const Findings& other) {
        firstWrong = other.wrong > 0 && (wrong == 0 || other.firstWrong < firstWrong) ? other.firstWrong : firstWrong;
        wrong += other.wrong, unbounded += other.unbounded, sumOfSizes += other.sumOfSizes, finite += other.finite;
        largestError = fmax(largestError, other.largestError);
    }
};

// A counter-based generator: element i depends only on the seed, so every device makes the same data.
FB_FUNCTION u64 scramble(u64 x) {
    for (int round = 0; round < 3; ++round) {
        x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL + 0x632be59bd9b4e019ULL;
    }
    return x ^ x >> 32;
}

template <class T> FB_FUNCTION void fill(const Task* task, T* data) {
    const u64 stream = scramble(task->seed);
    FB_FOR_EACH(i, task->count) {
        const u64 bits = scramble(stream + i);
        const double uniform = double(bits >> 11) * 0x1p-53;
        double value = task->low + uniform * (task->high - task->low);
        if (task->low == task->high) { // Box and Muller.
            const float angle = float(scramble(bits) >> 40) * 0x1p-24f * 6.2831853f;
            value = sqrt(-2 * log(float(1 - uniform))) * cos(angle) * (1 + uniform * 0x1p-24);
        }
        if (task->stride != 0) {
            const u64 range = u64(task->high - task->low);
            value = task->low + double((stream % range + u64(i) % range * task->stride) % range);
        }
        store(data + i, cast<T>(isReal<InRegister<T>> ? value : fmin(floor(value), task->high - 1)));
    }
}

template <class T> FB_FUNCTION bool haveSameBits(T a, T b) {
    bool same = true;
    for (int byte = 0; byte < sizeof(T); ++byte) {
        same = same && reinterpret_cast<const char*>(&a)[byte] == reinterpret_cast<const char*>(&b)[byte];
    }
    return same;
}

template <class T>
FB_FUNCTION void compare(const Task* task, const T* actual, const T* expected, const float* slacks, Findings* findings) {
    Findings found{0, 0, -1, 0, 0, 0};
    FB_FOR_EACH(i, task->count) {
        const T actualBits = actual[i];
        const T expectedBits = expected[i];
        const auto a = load(&actualBits);
        const auto b = load(&expectedBits);
        const bool isFinite = b == b && !isInfinite(double(b));
        const double size = isFinite ? fabs(double(b)) : 0;
        const double slack = slacks ? slacks[i] : task->relativeSlack * size + task->absoluteSlack;
        // Two large integers can differ and yet be the same double.
        const double error = a == b || isReal<InRegister<T>> ? gap(a, b) : fmax(gap(a, b), 1.0);
        found.sumOfSizes += size;
        found.finite += isFinite;
        if (isInfinite(slack) || (isSame<T, bool> && slack > 0)) {
            ++found.unbounded;
        } else if (slack < 0 ? !haveSameBits(actualBits, expectedBits) : error > slack) {
            found.firstWrong = found.wrong++ == 0 ? i : found.firstWrong;
        }
        found.largestError = isInfinite(error) ? found.largestError : fmax(found.largestError, error);
    }
#ifdef __CUDACC__
    __shared__ Findings all[256]; // One for each thread.
    all[threadIdx.x] = found;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int other = 1; other < blockDim.x; ++other) {
            found.merge(all[other]);
        }
        findings[blockIdx.x] = found;
    }
#else
    *findings = found;
#endif
}

} // namespace fb

// The worker declares `Element` before this file, and builds it once for each dtype that it meets.
FB_KERNEL void fill(const fb::Task* task, Element* data) { fb::fill(task, data); }
FB_KERNEL void compare(const fb::Task* task, const Element* actual, const Element* expected, const float* slacks,
                       fb::Findings* findings) {
    fb::compare(task, actual, expected, slacks, findings);
}
FB_EXPORT(fill)
FB_EXPORT(compare)
