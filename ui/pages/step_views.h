// Views of the open model's step, which several pages have. Each follows the selection, and changes it.
#pragma once

#include "core/tables/step_tables.h"
#include "ui/state/step.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/timeline_view.h"

namespace fusebench {

class StepTimeline : public TimelineView {
public:
    StepTimeline(const QString& name, Workspace& workspace, bool isShort);

    void showStep();
    void showFocus();

private:
    void select(const Bar& bar);

    Workspace& workspace_;
    std::shared_ptr<const Step> step_;
};

/// One of step_tables.h. A click selects a row's evidence, and a double click also opens its page.
class StepTableView : public TableView {
public:
    StepTableView(const QString& name, std::string table, Workspace& workspace, Look look);

    /// The summary is the step's, or that of a part of it. With no step, there are no rows.
    void fill(const Step* step, const Summary* summary = nullptr);

private:
    void select(int row, bool opensPage);

    Workspace& workspace_;
    std::string name_;
    StepTable shown_;
};

} // namespace fusebench
