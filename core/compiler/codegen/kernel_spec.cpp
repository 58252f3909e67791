#include "core/compiler/codegen/generate.h"
#include "core/support/containers.h"
#include "core/support/hash.h"

namespace fusebench {
namespace {

KernelSpec specOf(std::shared_ptr<const Program> program, const LoopNest& given,
                  std::optional<KernelKind> kind, const Overwrites& overwrites, const Settings& settings) {
    KernelSpec spec{.program = std::move(program), .name = "run"};
    spec.nest = overlayPieces(given).value_or(given);
    const LoopNest& nest = spec.nest = flattenForLanes(*spec.program, spec.nest).value_or(spec.nest);
    spec.shape = shapeOf(*spec.program, nest);
    spec.signature = signatureOf(*spec.program, nest, overwrites);
    spec.strategy = chooseStrategy(*spec.program, nest, spec.shape, settings);
    spec.strategy.kind = kind.value_or(spec.strategy.kind);
    // Beside a longer kernel, a launch costs next to nothing. The parts of a foreach kernel never overlap.
    constexpr int64_t shortKernelBytes = 64 << 20;
    spec.signature.overlapsEarlier =
        settings.dependentLaunch &&
        (kind ? kind == KernelKind::Template : bytesMoved(*spec.program, nest) <= shortKernelBytes);
    spec.identity =
        sha256(nameOf(spec.strategy.kind) + (spec.signature.overlapsEarlier ? " overlapping\n" : "\n") +
               canonicalText(*spec.program, nest, spec.signature));
    return spec;
}

} // namespace

bool KernelSpec::hasSecondLaunch() const {
    return strategy.hasSecondLaunch() || !shape.crosswise.empty() ||
           std::ranges::any_of(parts, [](const KernelSpec& part) { return part.shape.reduces(); });
}

const KernelSpec& KernelSpec::largestPart() const {
    return *std::ranges::max_element(parts, {}, [](const KernelSpec& part) { return part.shape.elements(); });
}

std::vector<LoopNest> KernelSpec::nests() const {
    std::vector<LoopNest> all(parts.size());
    std::ranges::transform(parts, all.begin(), &KernelSpec::nest);
    return parts.empty() ? std::vector{nest} : all;
}

KernelSpec makeKernelSpec(std::shared_ptr<const Program> program, const std::vector<LoopNest>& nests,
                          bool isTemplate, const Overwrites& overwrites, const Settings& settings) {
    if (nests.size() == 1) {
        return specOf(std::move(program), nests[0],
                      isTemplate ? std::optional(KernelKind::Template) : std::nullopt, overwrites, settings);
    }
    KernelSpec whole{.program = program, .name = "run", .strategy = {KernelKind::Foreach}};
    std::string identities;
    whole.shape.rows = 0;
    for (const LoopNest& nest : nests) {
        const KernelSpec& part =
            whole.parts.emplace_back(specOf(program, nest, KernelKind::Pointwise, overwrites, settings));
        append(whole.signature.parameters, part.signature.parameters);
        whole.signature.checksIndices = whole.signature.checksIndices || part.signature.checksIndices;
        whole.shape.rows += part.shape.elements();
        identities += part.identity;
    }
    whole.identity = sha256(identities);
    return whole;
}

} // namespace fusebench
