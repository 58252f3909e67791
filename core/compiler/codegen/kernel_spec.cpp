#include "core/compiler/codegen/generate.h"
#include "core/support/containers.h"
#include "core/support/hash.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Beside a longer kernel, a launch costs next to nothing.
bool isShort(const Program& program, const LoopNest& nest) {
    constexpr int64_t mostBytes = 64 << 20;
    return bytesMoved(program, nest) <= mostBytes;
}

bool isTotal(const NestShape& shape) {
    return shape.reduces() && shape.hasNoRows();
}

KernelSpec specOf(std::shared_ptr<const Program> program, const LoopNest& given,
                  std::optional<KernelKind> kind, bool overlapsEarlier, const Overwrites& overwrites,
                  const Settings& settings) {
    KernelSpec spec{.program = std::move(program), .name = "run"};
    spec.nest = overlayPieces(given).value_or(given);
    const LoopNest& nest = spec.nest = flattenForLanes(*spec.program, spec.nest).value_or(spec.nest);
    spec.shape = shapeOf(*spec.program, nest);
    spec.signature = signatureOf(*spec.program, nest, overwrites);
    spec.strategy = chooseStrategy(*spec.program, nest, spec.shape, settings);
    spec.strategy.kind = kind.value_or(spec.strategy.kind);
    spec.signature.overlapsEarlier = overlapsEarlier;
    spec.identity =
        sha256(nameOf(spec.strategy.kind) + (spec.signature.overlapsEarlier ? " overlapping\n" : "\n") +
               canonicalText(*spec.program, nest, spec.signature));
    return spec;
}

/// The prologue writes the vector while a part's function runs, so that may not take it for constant.
void stage(KernelSpec& part, ValueId vector) {
    const int position = part.signature.positionOf(vector);
    part.staged = vector;
    part.signature.parameters.at(position).mayAlias = true;
    part.identity += fmt::format(" staged {}", position);
}

} // namespace

bool KernelSpec::hasSecondLaunch() const {
    return strategy.hasSecondLaunch() || !shape.crosswise.empty() ||
           std::ranges::any_of(parts, [](const KernelSpec& part) { return isTotal(part.shape); });
}

std::vector<Parameter> KernelSpec::ownParameters() const {
    return filtered(signature.parameters,
                    [&](const Parameter& each) { return each.isWritten || each.value != staged; });
}

const KernelSpec& KernelSpec::largestPart() const {
    return *std::ranges::max_element(parts, {}, [](const KernelSpec& part) { return part.shape.elements(); });
}

std::vector<LoopNest> KernelSpec::nests() const {
    std::vector<LoopNest> all = prologue ? prologue->nests() : std::vector<LoopNest>();
    std::ranges::transform(parts, std::back_inserter(all), &KernelSpec::nest);
    return parts.empty() ? std::vector{nest} : all;
}

KernelSpec makeKernelSpec(std::shared_ptr<const Program> program, const Group& group,
                          const Overwrites& overwrites, const Settings& settings) {
    const auto& nests = group.nests;
    const auto mayOverlap = [&](const LoopNest& nest) {
        return isShort(*program, nest) && (nests.size() == 1 || !isTotal(shapeOf(*program, nest)));
    };
    const bool overlaps =
        settings.dependentLaunch && (group.isTemplate || std::ranges::all_of(nests, mayOverlap));
    if (nests.size() == 1) {
        const auto kind = group.isTemplate ? std::optional(KernelKind::Template) : std::nullopt;
        return specOf(std::move(program), nests[0], kind, overlaps, overwrites, settings);
    }
    KernelSpec whole{.program = program, .name = "run", .strategy = {KernelKind::Foreach}};
    const auto staged = group.hasPrologue ? std::optional(nests[0].stores.at(0).value) : std::nullopt;
    std::string identities;
    whole.shape.rows = 0;
    whole.signature.overlapsEarlier = overlaps;
    for (const LoopNest& nest : nests) {
        const auto kind =
            shapeOf(*program, nest).hasNoRows() ? std::optional(KernelKind::Pointwise) : std::nullopt;
        KernelSpec part = specOf(program, nest, kind, overlaps, overwrites, settings);
        if (staged) {
            stage(part, *staged);
        }
        append(whole.signature.parameters, part.ownParameters());
        whole.signature.checksIndices = whole.signature.checksIndices || part.signature.checksIndices;
        identities += part.identity;
        if (part.isPrologue()) {
            whole.prologue = std::make_shared<const KernelSpec>(std::move(part));
        } else {
            whole.shape.rows += part.shape.elements();
            whole.parts.push_back(std::move(part));
        }
    }
    whole.identity = sha256(identities);
    return whole;
}

} // namespace fusebench
