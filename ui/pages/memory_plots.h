// The plots of the Memory page. All are in the unit that suits the plan's peak.
#pragma once

#include "core/workbench/document.h"
#include "ui/widgets/plot.h"

namespace fusebench {

/// Live bytes for each call, stacked by buffer. A click picks a buffer, or -1, and its x is the call.
PlotData stackPlot(const std::shared_ptr<const Document>& document, std::optional<int> call,
                   std::optional<BufferId> buffer, const QColor& paper);
/// The model's latest snapshot, with the plan's computed peak. It has no series if there is none.
PlotData snapshotPlot(const PlanReport& report, std::optional<int64_t> stepPeakBytes);
/// The steady and the tuning peak of each tuned kernel. A click picks the kernel.
PlotData tuningPeakPlot(const PlanReport& report);

/// The model's latest of that name. Null if it has none.
const Table* importedTable(const PlanReport& report, const std::string& name);

} // namespace fusebench
