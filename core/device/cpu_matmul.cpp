// The cpu device's stand-in for a matrix library: plain loops in fp64.
#include "core/device/backends.h"

namespace fusebench {
namespace {

class CpuMatmul : public Module {
public:
    void launch(const Launch& launch, std::vector<void*> pointers) override {
        const Gemm& gemm = launch.gemm.value();
        const int64_t size = elementBytes(gemm.dtype);
        std::vector<double> right(gemm.k * gemm.n);
        std::vector<double> sums(gemm.n);
        char* out = static_cast<char*>(pointers.at(0));
        for (int64_t batch = 0; batch < gemm.batch; ++batch) {
            const auto at = [&](size_t argument, const Gemm::Strides& strides, int64_t row, int64_t column) {
                const int64_t element = batch * strides.batch + row * strides.row + column * strides.column;
                return Scalar::load(gemm.dtype,
                                    static_cast<const char*>(pointers.at(argument)) + element * size)
                    .real;
            };
            for (int64_t i = 0; i < gemm.k * gemm.n; ++i) {
                right[i] = at(2, gemm.b, i / gemm.n, i % gemm.n);
            }
            for (int64_t row = 0; row < gemm.m; ++row) {
                std::ranges::fill(sums, 0);
                for (int64_t k = 0; k < gemm.k; ++k) {
                    const double left = at(1, gemm.a, row, k);
                    for (int64_t column = 0; column < gemm.n; ++column) {
                        sums[column] += left * right[k * gemm.n + column];
                    }
                }
                for (int64_t column = 0; column < gemm.n; ++column, out += elementBytes(gemm.resultType())) {
                    const double addend = gemm.beta == 0 ? 0 : gemm.beta * at(3, gemm.c, row, column);
                    Scalar::ofReal(gemm.alpha * sums[column] + addend).to(gemm.resultType()).store(out);
                }
            }
        }
    }

    std::optional<double> occupancy(const Launch& /*launch*/) override { return std::nullopt; }
};

} // namespace

std::unique_ptr<Module> makeCpuMatmul() {
    return std::make_unique<CpuMatmul>();
}

} // namespace fusebench
