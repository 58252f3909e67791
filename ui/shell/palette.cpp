#include "core/analysis/step/tally.h"
#include "ui/shell/panels.h"
#include "ui/state/step.h"
#include "ui/state/workspace.h"

#include <QDialog>
#include <QKeyEvent>
#include <QLineEdit>
#include <QListWidget>
#include <QMainWindow>
#include <QMenuBar>
#include <QVBoxLayout>
#include <set>

namespace fusebench {
namespace {

constexpr int mostShown = 100;

class Palette : public QDialog {
public:
    Palette(Workspace& workspace, QMainWindow& window) : QDialog(&window, Qt::Popup) {
        setAttribute(Qt::WA_DeleteOnClose);
        words_->setObjectName("palette");
        words_->setPlaceholderText(tr("A command, finding, module, graph, kernel, node or line of code"));
        list_->setObjectName("palette list");
        list_->setFocusPolicy(Qt::NoFocus);
        list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(words_);
        layout->addWidget(list_);
        addCommands(window.menuBar()->actions(), {});
        addStep(workspace);
        addPlaces(workspace);
        connect(words_, &QLineEdit::textChanged, this, &Palette::fill);
        connect(words_, &QLineEdit::returnPressed, this, &Palette::choose);
        connect(list_, &QListWidget::itemClicked, this, &Palette::choose);
        fill();
        resize(window.width() / 2, window.height() / 2);
        move(window.mapToGlobal(QPoint(window.width() / 4, 60)));
        words_->setFocus();
    }

protected:
    void keyPressEvent(QKeyEvent* event) override {
        if (event->key() == Qt::Key_Up || event->key() == Qt::Key_Down) {
            list_->setCurrentRow(
                std::max(0, std::min(list_->currentRow() + (event->key() == Qt::Key_Up ? -1 : 1),
                                     list_->count() - 1)));
        } else {
            QDialog::keyPressEvent(event);
        }
    }

private:
    void addCommands(const QList<QAction*>& offered, const QString& path) {
        for (QAction* action : offered) {
            const QString text = path + action->iconText();
            if (action->menu() != nullptr && action->isEnabled()) {
                addCommands(action->menu()->actions(), text + " → ");
            } else if (action->isEnabled() && !action->isSeparator()) {
                entries_.emplace_back(
                    text + (action->shortcut().isEmpty()
                                ? ""
                                : "  (" + action->shortcut().toString(QKeySequence::NativeText) + ")"),
                    [action] { action->trigger(); });
            }
        }
    }

    /// Of all the model's graphs.
    void addStep(Workspace& workspace) {
        const auto step = workspace.step();
        if (!step) {
            return;
        }
        const Summary& summary = step->summary;
        const auto add = [&](const QString& text, const std::optional<Whereabouts>& where,
                             const Focus& about) {
            entries_.emplace_back(text, [&workspace, step, where, about] {
                if (workspace.step() == step) {
                    workspace.goToPlace(where, {}, about);
                }
            });
        };
        for (int position = 0; position < count(summary.findings); ++position) {
            add(tr("Finding: ") + toQt(summary.findings[position].subject), summary.findings[position].where,
                {.finding = position});
        }
        const auto whereIs = [](const Item& item) {
            return item.plan ? std::optional(Whereabouts{*item.plan, item.call.value()}) : std::nullopt;
        };
        for (const Tally& each : byModule(summary.account, {})) {
            if (!each.module.empty()) {
                add(tr("Module: ") + toQt(each.module + ", " + nameOf(each.first.phase)), whereIs(each.first),
                    {.module = each.module});
            }
        }
        for (const Tally& each : byCall(summary.account)) {
            const Item& item = each.first;
            if (item.plan) {
                add(tr("Call: ") + toQt(item.title + " " + item.arithmetic.shape + ", " + nameOf(item.phase) +
                                        "  " + shortPlace(item.place) + "  " + item.name),
                    whereIs(item), {});
            }
        }
    }

    void addPlaces(Workspace& workspace) {
        for (const GraphRecord& graph : workspace.graphs()) {
            entries_.emplace_back(tr("Graph: ") + toQt(graph.title() + " in " + graph.run.label),
                                  [&workspace, graph] { workspace.show(graph); });
        }
        const auto document = workspace.document();
        // Another may be open by the time that one is chosen.
        const auto add = [&](const QString& text, const Workspace::Finder& find) {
            entries_.emplace_back(text, [&workspace, document, find] {
                workspace.go(document->report.graph, document->plan().origin,
                             workspace.selection().place().page == "summary" ? "graph" : "", find);
            });
        };
        for (size_t i = 0; document && i < document->plan().kernels.size(); ++i) {
            const std::string& name = document->plan().kernels[i].name;
            add(tr("Kernel: ") + toQt(name),
                [name](const Document& shown) { return Focus{shown.firstCallNamed(name)}; });
        }
        std::set<std::pair<std::string_view, int>> lines;
        for (size_t i = 0; document && i < document->graph.nodes.size(); ++i) {
            const Node& node = document->graph.nodes[i];
            const auto find = [&node](bool isLine) {
                return [name = node.name, isLine](const Document& shown) {
                    return Focus{.call = shown.drawnPlan().callOfNode(name), .node = name, .isLine = isLine};
                };
            };
            add(tr("Node: ") + toQt(node.name), find(false));
            if (node.source && lines.emplace(node.source->file, node.source->line).second) {
                add(tr("Line: ") + toQt(Path(node.source->file).filename().string() + ":" +
                                        std::to_string(node.source->line) + "  " + node.source->code),
                    find(true));
            }
        }
    }

    void fill() {
        const QStringList words = words_->text().split(' ', Qt::SkipEmptyParts);
        list_->clear();
        for (int i = 0; i < count(entries_) && list_->count() < mostShown; ++i) {
            if (std::ranges::all_of(words, [&](const QString& word) {
                    return entries_[i].first.contains(word, Qt::CaseInsensitive);
                })) {
                (new QListWidgetItem(entries_[i].first, list_))->setData(Qt::UserRole, i);
            }
        }
        list_->setCurrentRow(0);
    }

    void choose() {
        if (const QListWidgetItem* item = list_->currentItem()) {
            const auto act = entries_.at(item->data(Qt::UserRole).toInt()).second;
            close();
            act();
        }
    }

    std::vector<std::pair<QString, std::function<void()>>> entries_;
    QLineEdit* words_ = new QLineEdit;
    QListWidget* list_ = new QListWidget;
};

} // namespace

void showPalette(Workspace& workspace, QMainWindow& window) {
    (new Palette(workspace, window))->show();
}

} // namespace fusebench
