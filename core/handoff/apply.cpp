#include "core/handoff/apply.h"

#include "core/batch/triton_kernels.h"
#include "core/handoff/inductor_cache.h"
#include "core/support/cells.h"
#include "core/support/json.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// "2.11.0" of "2.11.0+cu130"
std::string releaseOf(const std::string& version) {
    return version.substr(0, version.find('+'));
}

std::string whyStale(const Winner& winner, const std::vector<DeviceInfo>& gpus,
                     const std::optional<TritonVersions>& here) {
    const Setup& setup = winner.outcome.setup;
    const TritonVersions tuned = versionsIn(setup);
    const GraphRecord& graph = winner.graphs.at(0);
    const auto gpu = std::ranges::find(gpus, setup.deviceModel, &DeviceInfo::model);
    const std::string wantedGpu =
        gpu != gpus.end() ? gpu->model
                          : (gpus.empty() ? graph.captureGpu.value_or(setup.deviceModel) : gpus[0].model);
    const std::string wantedTorch = here ? here->torch : graph.torchVersion.value_or(tuned.torch);
    if (wantedGpu != setup.deviceModel) {
        return fmt::format("tuned on {}, not on {}", setup.deviceModel, wantedGpu);
    }
    if (releaseOf(wantedTorch) != releaseOf(tuned.torch)) {
        return fmt::format("tuned with PyTorch {}, not with {}", tuned.torch, wantedTorch);
    }
    if (here && here->triton != tuned.triton) {
        return fmt::format("tuned with Triton {}, not with {}", tuned.triton, here->triton);
    }
    if (gpu != gpus.end() && tritonToolchain(tuned, *gpu) != setup.toolchain) {
        return fmt::format("tuned with {}, not with {}", setup.toolchain, tritonToolchain(tuned, *gpu));
    }
    return {};
}

/// JSON of texts and integers is Python too, and keeps users' text as text.
std::string literal(const nlohmann::ordered_json& json) {
    return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// With descent or max-autotune on, Inductor times a mix-order reduction's splits at each compilation, and
/// may generate the kernel for another one than was tuned. This setting fixes it.
constexpr const char* splitSetting = "triton.mix_order_reduction_split_size";
constexpr const char* otherSplits =
    "Inductor may generate its mix-order reductions for other splits than were tuned; `verify` tells";

std::vector<int64_t> splitsOf(const std::vector<Winner>& winners) {
    std::vector<int64_t> splits;
    for (const Winner& winner : winners) {
        if (const auto split = winner.config.find("RSPLIT_SIZE")) {
            addOnce(splits, *split);
        }
    }
    return splits;
}

std::string moduleText(const std::vector<Winner>& winners, const Job& job) {
    std::string entries;
    for (const Winner& winner : winners) {
        const TritonVersions tuned = versionsIn(winner.outcome.setup);
        nlohmann::ordered_json entry{{"name", winner.module.name}};
        for (const auto& [field, value] : winner.config.entries()) {
            entry["config"][field] = value;
        }
        entry.update({{"gpu", winner.outcome.setup.deviceModel},
                      {"torch", releaseOf(tuned.torch)},
                      {"triton", tuned.triton},
                      {"key", winner.module.lookupKey},
                      {"types", winner.module.types}});
        entries += "    " + literal(entry) + ",\n";
    }
    // With descent on, Inductor generates other kernels, so a capture that had it on needs it on.
    const bool neededDescent =
        std::ranges::any_of(winners, [](const Winner& each) { return each.module.descends; });
    std::vector<std::string> settings(neededDescent ? 0 : 1, "\"coordinate_descent_tuning\": False");
    const bool splitsWereTimed = neededDescent || std::ranges::any_of(winners, [](const Winner& each) {
                                     return each.module.maxAutotune;
                                 });
    if (const auto splits = splitsOf(winners); splitsWereTimed && splits.size() == 1) {
        settings.push_back(fmt::format("\"{}\": {}", splitSetting, splits[0]));
    } else if (splitsWereTimed && !splits.empty()) {
        job.warn(otherSplits);
    }
    std::string text(resource("python/fusebench/triton/pins.py"));
    text = replaceAll(text, "Any] = {}", "Any] = {" + join(settings, ", ") + "}");
    return replaceAll(text, "Any]] = []", "Any]] = [\n" + entries + "]");
}

class Applier {
public:
    Applier(const Request& request, const ApplyOptions& options, const Job& job)
        : options_(options), job_(job), lease_(leaseDeviceIfAsked(options.device, request.launcher, job)),
          gpus_(targetGpus(lease_)),
          winners_(findWinners(Database(request.database, Database::Access::Read), request, gpus_)) {
        const auto here = askPython();
        std::map<std::string, int> reasons;
        std::erase_if(winners_, [&](const Winner& winner) {
            const std::string stale = whyStale(winner, gpus_, here);
            const std::string why = stale.empty() ? winner.whyUnproven() : "stale: " + stale;
            if (!why.empty()) {
                ++reasons[why];
                addRow(winner, "left_out", stale);
                leftOut_.push_back(winner);
            }
            return !why.empty();
        });
        for (const auto& [why, number] : reasons) {
            job.warn(fmt::format("{} left to Inductor, as {}",
                                 counted(number, "winner") + (number == 1 ? " is" : " are"), why));
        }
        if (winners_.empty()) {
            report_.failures.emplace_back("no winner is left, so nothing is applied");
        }
    }

    ApplyReport writeModule(const Path& folder) {
        makeFolders(folder);
        // With no winners too, since an earlier module there may hold those that are now left out.
        writeFile(folder / winnersModuleFile, moduleText(winners_, job_));
        for (const Winner& winner : winners_) {
            addRow(winner, "launcher");
        }
        report_.done = fmt::format("Wrote {} with {}.", (folder / winnersModuleFile).string(),
                                   counted(count(winners_), "config"));
        if (winners_.empty()) {
            return finish();
        }
        report_.nextSteps = {fmt::format("Put {} on your PYTHONPATH, or copy the file beside your script.",
                                         std::filesystem::absolute(folder).string()),
                             "Add `import fusebench_winners` before the first call of a compiled function.",
                             "Check it: fusebench verify -- YOUR COMMAND"};
        return finish();
    }

    ApplyReport writeCache(const Path& cache) {
        withdrawFromInductorCache(cache, leftOut_, python_.value(), job_);
        const CacheUpdate update = updateInductorCache(cache, winners_, python_.value(), job_);
        int files = 0;
        for (size_t i = 0; i < winners_.size(); ++i) {
            addRow(winners_[i], update.files[i] > 0 ? "best_config" : "not_in_cache");
            files += update.files[i];
        }
        if (const auto absent = std::ranges::count(update.files, 0); absent > 0) {
            report_.failures.push_back(
                fmt::format("{} has no place for {} of {}; run the model once with this cache, or "
                            "narrow the winners with --model",
                            cache.string(), absent, counted(count(winners_), "kernel")));
        }
        report_.done = fmt::format("Wrote {} in {}, and removed {} that held the old configs.",
                                   counted(files, ".best_config file"), cache.string(),
                                   counted(update.graphsDropped, "cached graph"));
        if (files > 0) {
            addCacheSteps(cache, update.needsSettings);
        }
        return finish();
    }

private:
    /// The module needs no Python here, so one that is missing matters only if it was asked for.
    std::optional<TritonVersions> askPython() {
        try {
            return python_.emplace(options_.python, lease_ ? lease_->connection->host.get() : nullptr)
                .versions([&] { return job_.stopped(); });
        } catch (const Stopped&) {
            throw;
        } catch (const std::runtime_error&) {
            if (options_.python || options_.bestConfig) {
                throw;
            }
            return std::nullopt;
        }
    }

    /// A config that is pickled, on its way from a compile worker or into a cached graph, loses the mark
    /// that descent found it. Inductor then runs its descent again, and overwrites the file.
    void addCacheSteps(const Path& cache, bool needsSettings) {
        auto& steps = report_.nextSteps;
        steps = {fmt::format(
            "Run your model with TORCHINDUCTOR_CACHE_DIR={}{}", std::filesystem::absolute(cache).string(),
            needsSettings ? " TORCHINDUCTOR_COORDINATE_DESCENT_TUNING=1 TORCHINDUCTOR_COMPILE_THREADS=1 "
                            "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER=0 TORCHINDUCTOR_DYNAMIC_SCALE_RBLOCK=0. "
                            "Only with all of these does Inductor "
                            "take the files as final; it then runs no descent for these kernels."
                          : "")};
        if (const auto splits = splitsOf(winners_); needsSettings && splits.size() == 1) {
            steps.push_back(
                fmt::format("Set torch._inductor.config.{} = {}, or Inductor may generate its mix-order "
                            "reductions for another split than was tuned.",
                            splitSetting, splits[0]));
        } else if (needsSettings && !splits.empty()) {
            job_.warn(otherSplits);
        }
        if (needsSettings &&
            !std::ranges::all_of(winners_, [](const Winner& each) { return each.module.descends; })) {
            job_.warn(
                "with descent on, Inductor turns a matmul with one row or column into a reduction, as in "
                "decoding at batch size 1. Such a model gets other kernels, and a full descent: use -o for "
                "it");
        }
        steps.emplace_back("Check it, with the same settings: fusebench verify -- YOUR COMMAND");
        steps.push_back("To undo it: fusebench apply --best-config --undo --cache-dir " + cache.string());
    }

    void addRow(const Winner& winner, const std::string& route, const std::string& stale = "") {
        const auto& [setup, outcome] = winner.outcome;
        const auto timeOf = [&, &found = outcome](const Config& config) {
            const auto timing = found.timingOf(config);
            return timing ? row(timing->medianUs) : Row(1);
        };
        report_.winners.rows.push_back(row(winner.graphs[0].model, winner.graphs[0].name, winner.module.name,
                                           outcome.verdict, winner.config) +
                                       timeOf(outcome.start) + timeOf(winner.config) +
                                       row(route, stale, setup.isBitwise, outcome.complete, setup.deviceModel,
                                           setup.toolchain, setup.generator));
    }

    ApplyReport finish() {
        const auto isBitwise = [](const Winner& each) { return each.outcome.setup.isBitwise; };
        const auto mayChangeBits = [&](const Winner& each) {
            return !isBitwise(each) && each.config != each.outcome.result.start;
        };
        if (const auto others = std::ranges::count_if(winners_, mayChangeBits);
            others > 0 && std::ranges::any_of(winners_, isBitwise)) {
            job_.warn(fmt::format(
                "some kernels were tuned with --bitwise, but {} without, which may change bits", others));
        }
        const auto isCutShort = [](const Winner& each) { return !each.outcome.result.complete; };
        if (const auto unfinished = std::ranges::count_if(winners_, isCutShort); unfinished > 0) {
            job_.warn("the search was cut short for " + counted(unfinished, "kernel") +
                      "; `tune` goes on with it");
        }
        return std::move(report_);
    }

    const ApplyOptions& options_;
    const Job& job_;
    std::optional<DeviceLease> lease_;
    std::vector<DeviceInfo> gpus_;
    std::vector<Winner> winners_;
    std::vector<Winner> leftOut_;
    std::optional<Python> python_;
    ApplyReport report_{
        tableWith("model_name graph kernel_name verdict config baseline_us best_us route stale is_bitwise "
                  "is_complete device_model toolchain generator")};
};

} // namespace

ApplyReport writeWinnersModule(const Request& request, const ApplyOptions& options, const Path& folder,
                               const Job& job) {
    return Applier(request, options, job).writeModule(folder);
}

ApplyReport writeWinnersToCache(const Request& request, const ApplyOptions& options, const Path& cache,
                                const Job& job) {
    return Applier(request, options, job).writeCache(cache);
}

} // namespace fusebench
