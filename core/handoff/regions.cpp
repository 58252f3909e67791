#include "core/handoff/regions.h"

#include "core/batch/triton_kernels.h"
#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/compiler/package/calls_json.h"
#include "core/compiler/passes/decode.h"
#include "core/compiler/passes/recipes.h"
#include "core/compiler/passes/rewrite.h"
#include "core/compiler/schedule/settings.h"
#include "core/graph/bind.h"
#include "core/inductor/imported_plan.h"
#include "core/store/results.h"
#include "core/tuning/search.h"
#include <nettle/base64.h>

namespace fusebench {
namespace {

std::string base64(std::string_view bytes) {
    std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
    base64_encode_raw(text.data(), bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    return text;
}

/// The latest, but a search that was cut short or failed does not displace a finished one.
std::optional<Outcome> outcomeOf(const Database& database, const std::string& key, const RegionSetup& setup,
                                 const std::string& generator) {
    const auto rank = [&](const Outcome& outcome) {
        const bool wasSearched = outcome.verdict != Outcome::Verdict::BaselineOnly || setup.target.isCpu();
        return std::pair(outcome.best.has_value(), outcome.complete && wasSearched);
    };
    std::optional<Outcome> chosen;
    for (const auto& [other, outcome] : listOutcomes(database, {.identity = key})) {
        if (other.deviceModel == setup.deviceModel && other.generator == generator &&
            (!chosen || rank(outcome) >= rank(*chosen))) {
            chosen = outcome;
            chosen->complete = rank(outcome).second;
        }
    }
    return chosen;
}

/// As opposed to a lack of memory, or of a reference to check it against.
bool failsByItself(const Database& database, const std::string& key) {
    const auto trials = listTrials(database, {.identity = key, .latest = 1});
    return !trials.empty() && !trials[0].result.timing && !mayWorkNextTime(trials[0].result);
}

Json describeInputData(const Program& program) {
    const auto recipes = chooseRecipes(program);
    Json data = Json::object();
    for (ValueId id = 0; id < count(program.values); ++id) {
        if (program[id].kind == Value::Kind::Input) {
            data[program.nameOf(id)] = describeData(
                {"", program[id].dtype(), program.storageBytes(id), Argument::Use::Read, recipes[id]});
        }
    }
    return data;
}

/// Inside PyTorch, an index that is out of range is a device-side assertion.
Routine asserting(Routine routine, const Target& target) {
    for (Code& source : routine.modules) {
        source = (target.isCpu() ? "" : "#define FB_ASSERTS_INDICES\n") + textOf(source);
    }
    return routine;
}

} // namespace

std::vector<std::string> opaqueNodes(const Graph& graph, const PlanInputs& inputs) {
    Program program = decode(bindSizes(graph, {}));
    // The others would put a library call under a name that the graph does not have.
    std::set<std::string> off = Settings::parse(inputs.settings).rewritesOff;
    off.insert({"pad_mm", "add_mm", "split_cat"});
    if (auto rewritten = rewritePatterns(program, off, {}).graph) {
        program = decode(std::move(*rewritten));
    }
    std::vector<std::string> names;
    for (const Value& value : program.values) {
        if (value.isExternal() && program.graph.nodes[value.node].kind == NodeKind::Call) {
            names.push_back(program.graph.nodes[value.node].name);
        }
    }
    return names;
}

Json describeNativeSide(const Database& database, const Graph& graph, const PlanInputs& inputs,
                        const RegionSetup& setup, BuildPool* pool, const Job& job) {
    const auto failure = [](const std::string& reason) {
        return Json{{"state", "failed"}, {"reason", reason}};
    };
    const Compilation compilation = compile(graph, inputs, job);
    if (const auto reason = whyNotRunnable(compilation.plan)) {
        return failure(*reason);
    }
    Json side = describeCalls(compilation);
    side["state"] = "complete";
    side["data"] = describeInputData(*compilation.untouched);
    side["binaries"] = Json::object();
    side["kinds"] = Json::array();
    for (const Kernel& kernel : compilation.plan.kernels) {
        side["kinds"].push_back(kernel.kind);
    }
    std::vector<Config> configs;
    for (const Kernel& kernel : compilation.plan.kernels) {
        const auto outcome = outcomeOf(database, kernel.identity, setup, generatorVersion(setup.target));
        if (outcome && !outcome->best && failsByItself(database, kernel.identity)) {
            return failure(outcome->note);
        }
        if (!outcome || !outcome->best) {
            side.update({{"state", "untuned"}, {"reason", outcome ? outcome->note : ""}});
            return side;
        }
        side["state"] = outcome->complete ? side["state"] : "partial";
        configs.push_back(*outcome->best);
    }
    side["kernels"] = Json::array();
    for (int kernel = 0; pool != nullptr && kernel < count(configs); ++kernel) {
        const BuiltRoutine built = pool->build(
            setup.target,
            asserting(kernelRoutine(compilation, kernel, setup.target, configs[kernel]), setup.target), job);
        if (!built.routine) {
            return failure(built.error);
        }
        side["kernels"].push_back(describeLaunches(*built.routine, [&](int module) {
            const std::string name = fmt::format("{}.{}", kernel, module);
            side["binaries"][name] = base64(built.routine.value().text(module));
            return name;
        }));
    }
    return side;
}

Json describeTritonSide(const Database& database, const std::string& wrapper, const RegionSetup& setup) {
    Json side{{"configs", Json::object()}, {"open", Json::array()}};
    for (const WrapperKernel& each : readWrapper(wrapper, "the wrapper", {}, Job()).kernels) {
        const Kernel kernel = kernelOf(each.module, "");
        if (kernel.triton() == nullptr) {
            continue;
        }
        const auto outcome = outcomeOf(database, kernel.key(), setup, tritonGenerator({setup.torchVersion}));
        if (!outcome || !outcome->complete) {
            side["open"].push_back(kernel.name);
        }
        // On indices that are all 0, it may have done far less work than it does in the model.
        if (outcome && outcome->wasSearched() && !outcome->hasZeroIndices) {
            side["configs"][kernel.name] =
                std::map(outcome->best.value().entries().begin(), outcome->best.value().entries().end());
        }
    }
    return side;
}

} // namespace fusebench
