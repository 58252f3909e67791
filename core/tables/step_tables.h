// A model's summary as tables.
#pragma once

#include "core/analysis/summary.h"
#include "core/support/columns.h"

namespace fusebench {

struct StepTable {
    Table table;
    std::vector<std::optional<Whereabouts>> places; ///< For each row.
};

/// Those that `export` writes. They lack the columns that name the model and the run.
std::vector<TableNote> stepTables();

/// One of those, or of the summary's own: "phases", "kinds", "kernels" and "peak".
StepTable stepTable(std::string_view name, const Summary& summary);

/// For people: with a column "source" that has the file's own name and the line, if the table has those.
Table withShortPlaces(Table table);

/// "Saves 4.60 ms, 16.0% of the step (estimated: …).". Empty if it has no gain.
std::string describeGain(const Finding& finding, const Costs& costs);

} // namespace fusebench
