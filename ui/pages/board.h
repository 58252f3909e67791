// A step before and after, over the rows that made the difference. All the bars of a table have one scale.
#pragma once

#include "ui/widgets/table_view.h"

class QLabel;

namespace fusebench {

/// The step's time on one side. A figure that is unknown is an empty cell.
struct BoardSide {
    std::string title;
    Cell timeUs;
    Cell lowUs;
    Cell highUs;
    Cell peakBytes;
};

class Board : public QWidget {
public:
    /// Its headline is named `name` + " headline".
    Board(const QString& name, Workspace& workspace, QWidget* rows);

    /// `what` took those times, and `verdict` is a Change::Verdict's name.
    void showStep(const QString& what, const BoardSide& before, const BoardSide& after,
                  const std::string& verdict);
    /// In place of a step.
    void showNotice(const QString& text);

private:
    QLabel* headline_;
    TableView* sides_;
};

} // namespace fusebench
