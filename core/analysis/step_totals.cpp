#include "core/analysis/step_totals.h"

#include "core/formats/profile/kineto.h"
#include "core/support/cells.h"

namespace fusebench {
namespace {

const Table* chosenTable(const std::vector<ImportedTable>& imported, std::string_view name) {
    const auto rankOf = [](const Table& table) { return valueIn<int64_t>(table.at(0, "rank")).value_or(0); };
    const Table* chosen = nullptr;
    for (const auto& [kind, file, table] : imported) {
        // A profile that marks no steps has one row, for any number of them.
        const bool hasSteps = kind == name && !table.rows.empty() && table.at(0, "step") != Cell();
        if (hasSteps && (chosen == nullptr || rankOf(table) <= rankOf(*chosen))) {
            chosen = &table;
        }
    }
    return chosen;
}

StepSamples samplesOf(const Table& table, const std::string& column) {
    StepSamples samples{.deviceModel = toString(table.at(0, "device_model"))};
    for (size_t row = 0; row < table.rows.size(); ++row) {
        samples.samplesUs.push_back(numberIn(table.at(row, column)).value_or(0));
    }
    return samples;
}

} // namespace

StepTotals stepTotalsOf(const std::vector<ImportedTable>& imported) {
    StepTotals totals;
    if (const Table* profiled = chosenTable(imported, "steps")) {
        totals.busy = samplesOf(*profiled, "span_us");
        std::ranges::transform(totals.busy.samplesUs, samplesOf(*profiled, "idle_us").samplesUs,
                               totals.busy.samplesUs.begin(), std::minus());
        for (const std::string category : enumNames(WorkCategory())) {
            totals.parts[category] = samplesOf(*profiled, category + "_us");
        }
    }
    if (const Table* timed = chosenTable(imported, "wall_steps")) {
        totals.wall = samplesOf(*timed, "wall_us");
    }
    return totals;
}

} // namespace fusebench
