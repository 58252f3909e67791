#include "core/catalog/captured_settings.h"

#include "core/support/cells.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

using Version = std::pair<int64_t, int64_t>;

/// Each with the first PyTorch that has it on by default.
const std::map<std::string, std::optional<Version>> switches{{"aggressive_fusion", std::nullopt},
                                                             {"combo_kernels", std::nullopt},
                                                             {"epilogue_fusion", Version{2, 1}},
                                                             {"loop_ordering_after_fusion", Version{2, 10}},
                                                             {"max_autotune", std::nullopt},
                                                             {"prologue_fusion", Version{2, 7}},
                                                             {"triton.mix_order_reduction", Version{2, 10}}};

std::optional<Version> parseVersion(const std::string& text) {
    const auto parts = split(text, '.');
    const auto major = parseInteger(parts[0]);
    const auto minor = parts.size() > 1 ? parseInteger(parts[1]) : std::nullopt;
    return major && minor ? std::optional(Version{*major, *minor}) : std::nullopt;
}

} // namespace

NamedSettings settingsOf(const PlanReport& report) {
    NamedSettings settings;
    for (const auto& [name, file, table] : *report.imported) {
        for (size_t row = 0; name == "torch_settings" && row < table.rows.size(); ++row) {
            settings[toString(table.at(row, "name"))] = toString(table.at(row, "value"));
        }
    }
    if (report.graph.torchVersion) {
        settings["torch"] = *report.graph.torchVersion;
    }
    const auto version = settings.contains("torch") ? parseVersion(settings.at("torch")) : std::nullopt;
    for (const auto& [name, since] : switches) {
        if (version && since && *version >= *since) {
            settings.emplace("inductor." + name, "True");
        }
    }
    return settings;
}

bool enablesFusion(const std::string& setting) {
    return switches.contains(setting);
}

void dropSettingsThatAreOn(PlanReport& report) {
    NamedSettings settings = settingsOf(report);
    for (Decision& decision : report.plan.decisions) {
        if (decision.verdict == Decision::Verdict::Refused && enablesFusion(decision.setting) &&
            settings["inductor." + decision.setting] == "True") {
            decision.reason += " " + std::exchange(decision.setting, "") + " is on already.";
        }
    }
}

} // namespace fusebench
