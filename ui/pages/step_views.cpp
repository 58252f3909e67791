#include "ui/pages/step_views.h"

namespace fusebench {

StepTimeline::StepTimeline(const QString& name, Workspace& workspace, bool isShort)
    : TimelineView(name, isShort), workspace_(workspace) {
    connect(this, &TimelineView::picked, this, &StepTimeline::select);
}

void StepTimeline::showStep() {
    if (std::exchange(step_, workspace_.step()) != step_) {
        setLanes(step_ ? std::shared_ptr<const Lanes>(step_, &step_->lanes) : std::make_shared<Lanes>());
    }
}

void StepTimeline::showFocus() {
    if (!step_) {
        return;
    }
    const Account& account = step_->summary.account;
    const Focus& focus = workspace_.selection().focus();
    const auto plan = step_->planOf(*workspace_.document());
    const CallFacts* facts = plan && focus.call ? &step_->summary.plans[*plan].calls[*focus.call] : nullptr;
    std::vector<bool> marked;
    for (const Item& item : account.items) {
        const std::string& module = account.folded(item.module);
        const bool isARepeat = facts != nullptr && item.plan == plan && item.title == facts->title &&
                               item.arithmetic.shape == facts->arithmetic.shape &&
                               module == account.folded(facts->module);
        marked.push_back(focus.module.empty() ? isARepeat
                                              : commonModule(module, focus.module) == focus.module);
    }
    setHighlight(std::move(marked));
}

void StepTimeline::select(const Bar& bar) {
    const Summary& summary = step_->summary;
    if (bar.item < 0) {
        workspace_.goToPlace(std::nullopt, {},
                             {.finding = step_->findingOnIdleAt(bar.start + bar.length / 2)});
        return;
    }
    const Item& item = summary.account.items[bar.item];
    Focus about;
    // The bar of a module has the levels down to it, and the item may lie deeper.
    const std::string& levels = step_->lanes.labels[bar.detail];
    if (const size_t at = item.module.find(levels);
        bar.kind == BarKind::Group && !levels.empty() && at != std::string::npos) {
        const auto depth =
            std::count(item.module.begin(), item.module.begin() + static_cast<int>(at + levels.size()), '.');
        about.module =
            toQt(summary.account.folded(item.module)).section('.', 0, static_cast<int>(depth)).toStdString();
    }
    workspace_.goToPlace(item.plan ? std::optional(Whereabouts{*item.plan, item.call.value()}) : std::nullopt,
                         {}, about);
}

StepTableView::StepTableView(const QString& name, std::string table, Workspace& workspace, Look look)
    : TableView(name, workspace, std::move(look)), workspace_(workspace), name_(std::move(table)) {
    connect(this, &TableView::picked, this, [this](int row) { select(row, false); });
    connect(this, &TableView::opened, this, [this](int row) { select(row, false); });
    connect(this, &TableView::followed, this, [this](int row) { select(row, true); });
}

void StepTableView::fill(const Step* step, const Summary* summary) {
    shown_ = step == nullptr ? StepTable() : stepTable(name_, summary != nullptr ? *summary : step->summary);
    Table table = withShortPlaces(shown_.table);
    for (size_t row = 0; contains(table.columns, "module") && row < table.rows.size(); ++row) {
        Cell& module = table.rows[row][table.columnIndex("module")];
        module = cell(step->shortModule(toString(module)));
    }
    mark(std::nullopt);
    setTable(table);
}

void StepTableView::select(int row, bool opensPage) {
    const auto& where = shown_.places.at(row);
    const auto step = workspace_.step();
    Focus about;
    if (name_ == "findings") {
        about.finding = row;
    } else if (name_ == "modules") {
        about.module = toString(shown_.table.at(row, "module"));
    } else if (name_ == "idle" && step) {
        const IdleShare& share = step->summary.account.idle.at(row);
        about.finding = step->findingOnIdle(share.cause, share.place);
    }
    workspace_.goToPlace(where, opensPage && step ? step->pageOf(where, about.finding) : "", about);
}

} // namespace fusebench
