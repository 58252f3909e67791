#include "core/compiler/schedule/templates.h"

#include "core/compiler/loops/accesses.h"
#include "core/compiler/loops/lower.h"
#include "core/compiler/loops/shape.h"
#include "core/compiler/schedule/contest.h"
#include "core/compiler/schedule/group_graph.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <numeric>
#include <utility>

namespace fusebench {
namespace {

using Class = Decision::Class;

Judgement refusal(Class basis, const char* rule, const std::string& reason) {
    return {{.kind = Decision::Kind::Template,
             .basis = basis,
             .rule = rule,
             .reason = "The library runs it: " + reason + "."},
            std::nullopt};
}

ValueId matmulIn(const Program& program, const Group& group) {
    return *std::ranges::find(group.members, Value::Kind::Matmul,
                              [&](ValueId id) { return program[id].kind; });
}

LoopNest nestOf(const Program& program, const Group& matmul) {
    return matmul.isTemplate ? matmul.nest() : lowerMatmul(program, matmul.members[0]);
}

/// The template moves its operands 16 bytes at a time.
bool isAligned(const Index& address, const Sizes& axes, int own) {
    const int inner = address.coefficient(sumAxis) == 1 ? sumAxis : own;
    return address.coefficient(inner) == 1 && axes[inner] % 8 == 0 && address.constant() % 8 == 0 &&
           std::ranges::all_of(address.terms(), [&](const auto& term) {
               return term.first.kind == Atom::Kind::Axis && (term.first.id == inner || term.second % 8 == 0);
           });
}

std::optional<Judgement> whyNoTemplate(const Program& program, const Group& group, const LoopNest& nest) {
    const Value& matmul = program[matmulIn(program, group)];
    if (!isHalf(matmul.dtype())) {
        return refusal(Class::Illegal, "template_dtype",
                       "the template is for bf16 and f16, and this is " + nameOf(matmul.dtype()));
    }
    const auto sum = std::ranges::find(nest.expressions(), Expr::Kind::Reduce, &Expr::kind);
    for (const int side : {0, 1}) {
        const auto loadOf = [&]() -> const Expr& {
            return nest[nest[nest[sum->operands[0]].operands[side]].operands[0]];
        };
        if (sum == nest.expressions().end() ||
            !isAligned(loadOf().index, nest.axes, side == 0 ? rowAxis : columnAxis)) {
            const View& layout = program[matmul.operands[side]].layout;
            return refusal(
                Class::Illegal, "template_alignment",
                fmt::format(
                    "the template needs lines of whole 16 bytes, and its {} operand is {} with strides {}",
                    side == 0 ? "left" : "right", formatList(layout.sizes), formatList(layout.strides)));
        }
    }
    return std::nullopt;
}

/// The epilogue's axes in terms of the matmul's, if it reads each element of the result exactly once.
std::optional<std::vector<Index>> axesFor(const LoopNest& epilogue, const Index& read, const Index& written,
                                          int64_t elements) {
    std::vector<int> order(epilogue.axes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int axis) { return read.coefficient(axis); });
    std::vector<Index> map(order.size());
    Index dense;
    int64_t stride = 1;
    for (const int axis : order) {
        const int64_t next = stride * epilogue.axes[axis];
        map[axis] = written.floorDiv(stride) -
                    (next == elements ? Index() : written.floorDiv(next) * epilogue.axes[axis]);
        dense = dense + epilogue.axis(axis) * std::exchange(stride, next);
    }
    return dense == read && stride == elements ? std::optional(map) : std::nullopt;
}

/// A rough roofline of an H100. The template's instructions reach about two thirds of what the library's do
/// there.
Cost estimate(const Program& program, const LoopNest& nest, bool isLibrary) {
    constexpr double bytesPerUs = 2.8e6;
    constexpr double launchUs = 2;
    const double multiplicationsPerUs = isLibrary ? 3.2e8 : 2e8;
    const double multiplying = std::ranges::any_of(nest.expressions(), &Expr::isMatmulsSum)
                                   ? static_cast<double>(product(nest.axes)) / multiplicationsPerUs
                                   : 0;
    // It also never splits the sum, so with few tiles its time is that of one.
    const double oneTile = isLibrary || multiplying == 0 ? 0 : static_cast<double>(nest.axes[sumAxis]) / 200;
    return {launchUs +
            std::max({static_cast<double>(bytesMoved(program, nest)) / bytesPerUs, multiplying, oneTile})};
}

/// It fills a tile, but takes only microseconds. The template starts and ends more quickly than the library.
bool isShort(const LoopNest& matmul) {
    constexpr int64_t mostProducts = int64_t{1} << 31;
    const Sizes& axes = matmul.axes;
    return std::min({axes[rowAxis], axes[columnAxis], axes[sumAxis]}) >= 128 && product(axes) <= mostProducts;
}

class EpilogueJudge {
public:
    EpilogueJudge(const Program& program, const Settings& settings, const Proposal& proposal)
        : program_(program), settings_(settings), proposal_(proposal),
          matmul_(nestOf(program, proposal.first)), epilogue_(proposal.second.nest()) {}

    Judgement run(const GroupTimes& costs) const {
        if (auto refused = whyNoTemplate(program_, proposal_.first, matmul_)) {
            return *refused;
        }
        if (proposal_.between) {
            return refuse(Class::Illegal, "step_between",
                          program_.nameOf(*proposal_.between) + " must run between the two");
        }
        if (!isPointwiseOrSum()) {
            return refuse(
                Class::Illegal, "not_pointwise",
                "an epilogue can neither scatter, nor overwrite an input, nor reduce but by sums at its end");
        }
        const auto fused = fuse();
        if (!fused) {
            return refuse(Class::Illegal, "index_mismatch",
                          "an epilogue must read each element of the result exactly once, at one index, and "
                          "may sum only its whole rows or columns");
        }
        Judgement judgement = choose(*fused, costs);
        judgement.decision.kind = Decision::Kind::Template;
        judgement.decision.setting = "template";
        judgement.decision.bytesSaved = bytesMoved(program_, matmul_) + bytesMoved(program_, epilogue_) -
                                        bytesMoved(program_, fused->nest());
        judgement.fused = judgement.decision.verdict == Decision::Verdict::Accepted ? fused : std::nullopt;
        return judgement;
    }

private:
    Judgement refuse(Class basis, const char* rule, const std::string& reason) const {
        Judgement judgement = refusal(basis, rule, reason);
        judgement.decision.reason = "Not an epilogue: " + reason + ".";
        return judgement;
    }

    bool isPointwiseOrSum() const {
        const auto overwrites = [&](const Store& store) { return program_[store.value].overwrites(); };
        const auto reducesOtherwise = [](const Expr& each) {
            return each.kind == Expr::Kind::Scan || each.isCrosswise ||
                   (each.kind == Expr::Kind::Reduce && each.accumulator != Accumulator::Sum);
        };
        return std::ranges::none_of(epilogue_.stores, overwrites) &&
               std::ranges::none_of(epilogue_.expressions(), reducesOtherwise) &&
               std::ranges::none_of(matmul_.expressions(), &Expr::isCrosswise) &&
               shapeOf(program_, epilogue_).passes == 1;
    }

    /// Whether its reduced axes, if it has any, are just the result's rows or just its columns.
    bool sumsOneSide(const std::vector<Index>& map) const {
        const std::vector<int> reduced = epilogue_.reducedAxes();
        const auto isSide = [&](int side) {
            for (int axis = 0; axis < count(map); ++axis) {
                if (map[axis].usesAxis(side) != contains(reduced, axis)) {
                    return false;
                }
            }
            return epilogue_.extentOf(reduced) == matmul_.axes[side];
        };
        return reduced.empty() || isSide(rowAxis) || isSide(columnAxis);
    }

    const Store* storeOf(ValueId value) const {
        const auto found = std::ranges::find(matmul_.stores, value, &Store::value);
        return found == matmul_.stores.end() ? nullptr : &*found;
    }

    std::optional<Group> fuse() const {
        const auto read = std::ranges::find_if(epilogue_.expressions(), [&](const Expr& each) {
            return each.kind == Expr::Kind::Load && storeOf(each.value) != nullptr;
        });
        const auto map = read == epilogue_.expressions().end()
                             ? std::nullopt
                             : axesFor(epilogue_, read->index, storeOf(read->value)->address,
                                       program_[read->value].layout.elements());
        if (!map || !sumsOneSide(*map)) {
            return std::nullopt;
        }
        LoopNest merged = matmul_;
        LoopNest crosswise = epilogue_;
        crosswise.turnCrosswise();
        bool matches = true;
        copyStores(crosswise, *map, merged, [&](const Expr& load) -> std::optional<ExprId> {
            const Store* store = storeOf(load.value);
            matches = matches && (store == nullptr || store->address == load.index);
            return store != nullptr ? std::optional(store->expression) : std::nullopt;
        });
        std::erase_if(merged.stores, [&](const Store& store) { return !proposal_.staysStored(store.value); });
        Group fused = combined(program_, proposal_.first, proposal_.second, {merged});
        fused.isTemplate = true;
        return matches ? std::optional(fused) : std::nullopt;
    }

    Judgement choose(const Group& fused, const GroupTimes& costs) const {
        if (proposal_.veto) {
            return {*proposal_.veto, std::nullopt};
        }
        if (proposal_.isForced || (settings_.forceTemplate && settings_.templates)) {
            return {{.verdict = Decision::Verdict::Accepted,
                     .basis = Class::Forced,
                     .rule = "template",
                     .reason = "Forced: it is the template's epilogue."},
                    std::nullopt};
        }
        if (!settings_.templates || !settings_.fusion) {
            return refuse(Class::Forced, "template",
                          settings_.fusion ? "templates are switched off" : "fusion is switched off");
        }
        const bool isLibrary = !proposal_.first.isTemplate;
        const Contest estimated{.costs = {estimate(program_, matmul_, isLibrary),
                                          estimate(program_, epilogue_, false),
                                          estimate(program_, fused.nest(), false)}};
        const Contest contest =
            measuredContest(costs, {&proposal_.first, &proposal_.second, &fused}).value_or(estimated);
        return {settle(contest, "template",
                       isLibrary ? "The template with this epilogue beats the library and a separate kernel"
                                 : "The template takes this epilogue too",
                       isLibrary ? "The library and a separate kernel beat the template with this epilogue"
                                 : "This epilogue stays a kernel of its own"),
                std::nullopt};
    }

    const Program& program_;
    const Settings& settings_;
    const Proposal& proposal_;
    LoopNest matmul_;
    const LoopNest& epilogue_;
};

} // namespace

bool isMatmul(const Program& program, const Group& group) {
    return group.isTemplate ||
           (!group.members.empty() && program[group.members[0]].kind == Value::Kind::Matmul);
}

Judgement judgeEpilogue(const Program& program, const Settings& settings, const Proposal& proposal,
                        const GroupTimes& costs) {
    return EpilogueJudge(program, settings, proposal).run(costs);
}

Judgement judgeBareMatmul(const Program& program, const Settings& settings, const Group& matmul) {
    if (!settings.tuneLibrary && (!settings.forceTemplate || !settings.templates)) {
        return refusal(Class::Heuristic, "no_epilogue",
                       "no kernel reads its result, so a template would save nothing");
    }
    const LoopNest nest = nestOf(program, matmul);
    Group bare = combined(program, matmul, {}, {nest});
    bare.isTemplate = true;
    const bool prefersTemplate = settings.forceTemplate && settings.templates &&
                                 !whyNoTemplate(program, matmul, nest) &&
                                 (isShort(nest) || multipliesFewRows(nest));
    if (settings.tuneLibrary && !prefersTemplate) {
        bare.callsLibrary = true;
        return {refusal(Class::Forced, "tune_library", "its algorithms are tuned as a kernel's configs are")
                    .decision,
                bare};
    }
    const Decision forced{.kind = Decision::Kind::Template,
                          .verdict = Decision::Verdict::Accepted,
                          .basis = Class::Forced,
                          .rule = "force_template",
                          .reason = "Forced: the template runs it, with no epilogue."};
    return whyNoTemplate(program, matmul, nest).value_or(Judgement{forced, bare});
}

} // namespace fusebench
