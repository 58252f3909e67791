#include "core/support/containers.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"

#include <fmt/core.h>
#include <numeric>

namespace fusebench::testing {
namespace {

struct Tensor {
    std::string name;
    Sizes sizes;
};

class Generator {
public:
    explicit Generator(std::mt19937& random) : random_(random) {}

    std::string run() {
        Sizes sizes(1 + below(3));
        for (int64_t& size : sizes) {
            size = sizes.size() == 3 ? pick<int64_t>({1, 2, 3, 8, 16})
                                     : pick<int64_t>({2, 5, 8, 16, 24, 33, 64, 136});
        }
        sizes[0] *= sizes.size() == 1 ? pick<int64_t>({1, 20, 64}) : 1;
        tensors_ = {input(sizes), input(sizes)};
        state_ = tensors_[0];
        for (int ops = 4 + below(12); ops > 0; --ops) {
            // Recent results are likelier operands, which makes chains.
            const Tensor x = tensors_[tensors_.size() - 1 - std::min(below(count(tensors_)), below(4))];
            const auto call =
                pick({&Generator::unary, &Generator::binary, &Generator::binary, &Generator::reduce,
                      &Generator::normalize, &Generator::permute, &Generator::reshape, &Generator::slice,
                      &Generator::concatenate, &Generator::gather, &Generator::scatter, &Generator::scatter,
                      &Generator::replacePart, &Generator::updateInput, &Generator::pad, &Generator::scan,
                      &Generator::matmul});
            tensors_.push_back(x.sizes.empty() ? binary(x) : (this->*call)(x));
        }
        const std::string outputs =
            fmt::format("return ({}, {}, {})", tensors_.back().name, any().name, any().name);
        if (state_.name != tensors_[0].name || below(4) == 0) {
            const Tensor target = below(4) == 0 ? stridedPart(tensors_[0], 0) : tensors_[0];
            const bool copiesState =
                target.name == tensors_[0].name && state_.name != target.name && below(4) > 0;
            const Tensor source = copiesState ? state_ : unary(partnerOf(target.sizes));
            const Tensor kept = unary(tensors_.back());
            add(sizes, "aten.copy_.default({}, {})", target.name, source.name);
            statements_.push_back("return (" + kept.name + ",)");
        } else {
            statements_.push_back(outputs);
        }
        return graphText(join(parameters_, ", "), statements_);
    }

private:
    // The standard's distributions differ between libraries, so a seed would not name one graph.
    int below(int64_t limit) { return static_cast<int>(random_() % limit); }
    template <class Item> Item pick(std::initializer_list<Item> items) {
        return items.begin()[below(count(items))];
    }
    const Tensor& any() { return tensors_[below(count(tensors_))]; }

    Tensor input(const Sizes& sizes, const char* dtype = nullptr) {
        const Tensor tensor{fmt::format("in_{}", parameters_.size()), sizes};
        parameters_.push_back(fmt::format(
            "{}: \"{}{}\"", tensor.name,
            dtype != nullptr ? dtype : pick({"f32", "f32", "bf16", "f16", "f64"}), formatList(sizes)));
        return tensor;
    }

    template <class... Values> Tensor add(const Sizes& sizes, const char* call, const Values&... values) {
        const Tensor tensor{fmt::format("t{}", statements_.size()), sizes};
        statements_.push_back(tensor.name + " = " + fmt::format(fmt::runtime(call), values...));
        return tensor;
    }

    /// An earlier tensor that broadcasts to the sizes, or a new input.
    Tensor partnerOf(const Sizes& sizes) {
        for (int tries = 0; tries < 6; ++tries) {
            const Tensor& other = any();
            if (other.sizes.size() <= sizes.size() &&
                std::equal(other.sizes.rbegin(), other.sizes.rend(), sizes.rbegin(),
                           [](int64_t a, int64_t b) { return a == b || a == 1; })) {
                return other;
            }
        }
        return input({sizes.begin() + below(count(sizes) + 1), sizes.end()});
    }

    Tensor unary(const Tensor& x) {
        if (below(3) == 0) {
            return add(x.sizes, "prims.convert_element_type.default({}, torch.{})", x.name,
                       pick({"float32", "bfloat16", "float16", "float64"}));
        }
        return add(x.sizes, "aten.{}.default({})", pick({"neg", "abs", "tanh", "sigmoid", "relu", "clone"}),
                   x.name);
    }

    Tensor binary(const Tensor& x) {
        const std::string other = partnerOf(x.sizes).name;
        if (below(5) == 0) {
            return add(x.sizes, "aten.where.self({}, {}, {})", input(x.sizes, "b8").name, x.name, other);
        }
        return add(x.sizes, "aten.{}({}, {})",
                   pick({"add.Tensor", "sub.Tensor", "mul.Tensor", "maximum.default"}), x.name, other);
    }

    Tensor reduceAlong(const Tensor& x, bool keep) {
        Sizes axes{below(count(x.sizes))};
        addOnce<int64_t>(axes, below(3) == 0 ? below(count(x.sizes)) : axes[0]);
        Sizes sizes;
        for (int64_t i = 0; i < count(x.sizes); ++i) {
            if (keep || !contains(axes, i)) {
                sizes.push_back(contains(axes, i) ? 1 : x.sizes[i]);
            }
        }
        const char* call = pick({"aten.sum.dim_IntList({}, {}, {})", "aten.mean.dim({}, {}, {})",
                                 "aten.amax.default({}, {}, {})",
                                 "aten.var.correction({}, {}, correction = 0, keepdim = {})"});
        return add(sizes, call, x.name, formatList(axes), keep ? "True" : "False");
    }

    Tensor reduce(const Tensor& x) { return reduceAlong(x, below(2) == 0); }
    Tensor normalize(const Tensor& x) {
        return add(x.sizes, "aten.sub.Tensor({}, {})", x.name, reduceAlong(x, true).name);
    }

    Tensor permute(const Tensor& x) {
        Sizes order(x.sizes.size());
        std::iota(order.begin(), order.end(), 0);
        Sizes sizes = x.sizes;
        const int other = below(count(order));
        std::swap(order.back(), order[other]);
        std::swap(sizes.back(), sizes[other]);
        const Tensor turned = add(sizes, "aten.permute.default({}, {})", x.name, formatList(order));
        return below(2) == 0 ? turned
                             : add(sizes, "aten.clone.default({}, memory_format = torch.contiguous_format)",
                                   turned.name);
    }

    Tensor reshape(const Tensor& x) {
        const int64_t elements = product(x.sizes);
        const int64_t inner = std::gcd(elements, pick<int64_t>({1, 4, 6, 16, 40}));
        const Sizes sizes = below(2) == 0 ? Sizes{elements / inner, inner} : Sizes{inner, elements / inner};
        return add(sizes, "aten.reshape.default({}, {})", x.name, formatList(sizes));
    }

    Tensor slice(const Tensor& x) {
        const int axis = below(count(x.sizes));
        if (below(4) == 0) {
            return add(x.sizes, "prims.rev.default({}, [{}])", x.name, axis);
        }
        return stridedPart(x, axis);
    }

    Tensor stridedPart(const Tensor& x, int axis) {
        const int64_t start = below(2) == 0 ? x.sizes[axis] / 2 : below(x.sizes[axis]);
        const int call = pick({1, 1, 2});
        Sizes sizes = x.sizes;
        sizes[axis] = ceilDivide(sizes[axis] - start, call);
        return add(sizes, "aten.slice.Tensor({}, {}, {}, 9223372036854775807, {})", x.name, axis, start,
                   call);
    }

    Tensor concatenate(const Tensor& x) {
        const int axis = below(count(x.sizes));
        Sizes sizes = x.sizes;
        sizes[axis] = below(2) == 0 ? sizes[axis] : 1 + below(8);
        const Tensor other = sizes == x.sizes ? unary(x) : input(sizes);
        sizes[axis] += x.sizes[axis];
        return add(sizes, "aten.cat.default([{}, {}], {})", other.name, x.name, axis);
    }

    Tensor gather(const Tensor& x) {
        const int axis = below(count(x.sizes));
        Sizes sizes = x.sizes;
        sizes[axis] = below(2) == 0 ? sizes[axis] : 1;
        return add(sizes, "aten.gather.default({}, {}, {})", x.name, axis, input(sizes, "i64").name);
    }

    /// Its updates are often made of the target itself.
    Tensor scatter(const Tensor& x) {
        const int axis = below(count(x.sizes));
        Sizes sizes = x.sizes;
        sizes[axis] = below(2) == 0 ? sizes[axis] : 1 + below(sizes[axis]);
        const Tensor updates = below(2) == 0 ? partnerOf(sizes) : unary(partnerOf(sizes));
        const std::string colons = replaceAll(std::string(axis, ':'), ":", "None, ");
        const Tensor index = input({sizes[axis]}, "i64");
        return add(x.sizes, "aten.index_put.default({}, [{}{}], {}, {})", x.name, colons, index.name,
                   updates.name, pick({"False", "True"}));
    }

    Tensor replacePart(const Tensor& x) {
        const int axis = below(count(x.sizes));
        const int64_t start = below(x.sizes[axis]);
        const int call = pick({1, 1, 3});
        Sizes sizes = x.sizes;
        sizes[axis] = ceilDivide(sizes[axis] - start, call);
        return add(x.sizes, "aten.slice_scatter.default({}, {}, {}, {}, None, {})", x.name,
                   partnerOf(sizes).name, axis, start, call);
    }

    /// The next version of the first input, which is copied back in the end. Sometimes it goes through a
    /// view.
    Tensor updateInput(const Tensor& /*x*/) {
        const Sizes sizes = state_.sizes;
        const bool isViewed = below(3) == 0;
        const Tensor target =
            isViewed ? add({product(sizes)}, "aten.view.default({}, [-1])", state_.name) : state_;
        state_ = below(2) == 0 ? scatter(target) : replacePart(target);
        return state_ = isViewed ? add(sizes, "aten.view.default({}, {})", state_.name, formatList(sizes))
                                 : state_;
    }

    Tensor pad(const Tensor& x) {
        const Sizes amounts{pick<int64_t>({0, 1, 8}), pick<int64_t>({0, 3, 8})};
        Sizes sizes = x.sizes;
        sizes.back() += amounts[0] + amounts[1];
        return add(sizes, "aten.constant_pad_nd.default({}, {}, 0.5)", x.name, formatList(amounts));
    }

    Tensor scan(const Tensor& x) {
        return add(x.sizes, "aten.cumsum.default({}, {})", x.name, below(count(x.sizes)));
    }

    Tensor matmul(const Tensor& x) {
        const int64_t k = x.sizes.back();
        const Sizes sizes{product(x.sizes) / k, pick<int64_t>({3, 8, 40})};
        const bool isHalf = below(3) > 0;
        const Tensor rows = add({sizes[0], k}, "aten.reshape.default({}, [-1, {}])", x.name, k);
        const Tensor left = add(rows.sizes, "prims.convert_element_type.default({}, torch.{})", rows.name,
                                isHalf ? "bfloat16" : "float32");
        const bool isTurned = below(2) == 0;
        const Tensor right =
            input(isTurned ? Sizes{sizes[1], k} : Sizes{k, sizes[1]}, isHalf ? "bf16" : "f32");
        const Tensor factor = isTurned ? add({k, sizes[1]}, "aten.t.default({})", right.name) : right;
        return add(sizes, "aten.mm.default({}, {})", left.name, factor.name);
    }

    std::mt19937& random_;
    Tensor state_;
    std::vector<std::string> parameters_;
    std::vector<std::string> statements_;
    std::vector<Tensor> tensors_;
};

} // namespace

std::string randomGraphText(std::mt19937& random) {
    return Generator(random).run();
}

} // namespace fusebench::testing
