// One column of a table against another, at any length.
#pragma once

#include "ui/models/table_model.h"
#include "ui/widgets/plot.h"

namespace fusebench {

struct SheetPlot {
    PlotData plot; ///< A click picks a row of the sheet.
    QString note;  ///< What it leaves out.
};

/// Texts go across as categories. Of many points that nearly coincide, one is kept. For any thread.
SheetPlot plotColumns(const TableModel::View& view, const std::string& across, const std::string& up,
                      bool isLogarithmic, const Job& job);

} // namespace fusebench
