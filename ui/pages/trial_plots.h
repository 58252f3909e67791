// The plots of a search. A trial's sample picks its id.
#pragma once

#include "core/catalog/catalog.h"
#include "ui/widgets/plot.h"

namespace fusebench {

/// One kernel's trials under one setup, oldest first.
struct Search {
    QString subject;
    std::vector<Trial> trials;
    std::optional<Config> winner;
    RowId selected = 0;
};

PlotData timePlot(const Search& search);
/// Each trial over two fields of its config, and the way from one best so far to the next.
PlotData pathPlot(const Search& search, const std::string& across, const std::string& up);
/// The fields of the trials' configs, those whose values vary most first.
std::vector<std::string> fieldsOf(const Search& search);
PlotData registerPlot(const Search& search);
/// When each device worked on the plan's trials, in the latest stretch of tuning.
PlotData lanePlot(const PlanReport& report, int kernel);

} // namespace fusebench
