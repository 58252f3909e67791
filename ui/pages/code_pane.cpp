// One kernel from the user's lines down to its PTX and SASS, side by side.
#include "core/analysis/costs.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/code_view.h"
#include "ui/widgets/stall_gutter.h"
#include "ui/widgets/table_view.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Language = KernelCode::Language;

class CodePane : public Page {
public:
    explicit CodePane(Workspace& owner) : Page(owner, "code", tr("a kernel's code")) {
        QWidget* origins = makeSplitter("code origins", Qt::Vertical,
                                        {{makeColumn({{makeHeading(tr("Your lines")), 0}, {lines_, 1}}), 2},
                                         {makeColumn({{makeHeading(tr("FX nodes")), 0}, {nodes_, 1}}), 3}});
        setContent(
            makeSplitter(
                "code columns", Qt::Horizontal,
                {{origins, 24},
                 {makeColumn({{sourceTitle_, 0}, {makeRow({{sourceStalls_, 0}, {source_, 1}}), 1}}), 42},
                 {makeColumn({{makeRow({{ptxTitle_, 1}, {listing_, 0}}), 0},
                              {makeRow({{sassStalls_, 0}, {ptx_, 1}}), 1}}),
                  34}}),
            {});
        listing_->hide();
        connect(listing_, &QComboBox::currentIndexChanged, this, &CodePane::showListing);
        connect(lines_, &TableView::picked, this, [this](int row) { select(lineNodes_.at(row), true); });
        connect(nodes_, &TableView::picked, this, [this](int row) { select(nodeIds_.at(row), false); });
    }

private:
    QString whyEmpty(const Document& shown) const override { return shown.plan().kernels.empty() ? " " : ""; }

    void select(NodeId node, bool isLine) {
        workspace.selection().select(
            {.call = call_, .node = document().graph.nodes[node].name, .isLine = isLine});
    }

    void showDocument() override {
        call_ = -1;
        asked_ = {-1, 0};
    }

    void showFocus() override {
        const auto selected = workspace.selectedKernel();
        const int kernel = selected.value_or(costliestKernel(document().report));
        const auto call = selected ? focus().call : document().firstCallOfKernel(kernel);
        if (std::exchange(call_, call) != call) {
            listNodes();
        }
        const auto node = document().graph.find(focus().node);
        const auto position = [&](const std::vector<NodeId>& nodes, const auto& isIt) {
            const auto found = std::ranges::find_if(nodes, isIt);
            return node && found != nodes.end() ? std::optional<int>(found - nodes.begin()) : std::nullopt;
        };
        nodes_->mark(position(nodeIds_, [&](NodeId each) { return each == node; }));
        lines_->mark(
            position(lineNodes_, [&](NodeId each) { return node && placeOf(each) == placeOf(*node); }));
        if (const auto earlier = std::exchange(asked_, {kernel, workspace.revision()}); earlier != asked_) {
            fetch(kernel, earlier.first != kernel);
        }
    }

    std::string placeOf(NodeId node) const {
        const auto& source = document().graph.nodes[node].source;
        return source ? fmt::format("{}:{}", source->file, source->line) : "";
    }

    void listNodes() {
        Table lines = tableWith("line code file");
        Table nodes = tableWith("node type");
        nodeIds_.clear();
        lineNodes_.clear();
        for (const std::string& name :
             call_ ? document().plan().calls[*call_].nodes : std::vector<std::string>()) {
            if (const auto id = document().graph.find(name)) {
                const Node& node = document().graph.nodes[*id];
                nodeIds_.push_back(*id);
                nodes.rows.push_back(row(name, node.describeType()));
                if (node.source && std::ranges::none_of(lineNodes_, [&](NodeId each) {
                        return placeOf(each) == placeOf(*id);
                    })) {
                    lineNodes_.push_back(*id);
                    lines.rows.push_back(row(node.source->line, node.source->code,
                                             Path(node.source->file).filename().string()));
                }
            }
        }
        lines_->setTable(lines);
        nodes_->setTable(nodes);
    }

    void fetch(int position, bool clears) {
        const Kernel& kernel = document().plan().kernels[position];
        const KernelReport& results = document().report.kernels[position];
        if (clears) {
            source_->setCode({}, Language::Triton, {});
            ptx_->setCode({}, Language::Ptx, {});
            sourceStalls_->setStalls({});
            sassStalls_->setStalls({});
        }
        const auto& readings = document().report.readings;
        const auto reading = std::ranges::find(readings, kernel.key(), &CounterReading::subject);
        reading_ = reading != readings.end() ? *reading : CounterReading();
        hasPtx_ = kernel.triton() != nullptr || document().plan().origin == Origin::Native;
        prepare(
            "code",
            [database = workspace.database(), shown = sharedDocument(), position,
             known = KernelReport{.outcome = results.outcome, .build = results.build}](const Job& /*job*/) {
                return codeOf(database, shown->report.graph, shown->plan(), position, known);
            },
            [this, name = toQt(kernel.name)](const KernelCode& code) {
                code_ = code;
                showSource(name);
                showListing();
            });
    }

    /// Stalls belong to the very code that was sampled.
    void showSource(const QString& name) {
        const bool isSampled = !reading_.sourceStalls.empty();
        const std::string& source = isSampled ? reading_.source : code_.source;
        const std::string note = isSampled ? reading_.config.toString() : code_.sourceNote;
        const QString language = std::array{"Triton", "CUDA", "C++"}.at(static_cast<size_t>(code_.language));
        sourceTitle_->setText(language + ": " + name +
                              (source.empty() || note.empty() ? "" : ", for " + toQt(note)));
        source_->setCode(toQt(source), code_.language, toQt(note));
        sourceStalls_->setStalls(reading_.sourceStalls);
    }

    void showListing() {
        listing_->setVisible(!reading_.sass.empty());
        if (!reading_.sass.empty() && listing_->currentText() == "SASS") {
            ptxTitle_->setText(tr("Stalls on %1").arg(toQt(reading_.deviceModel)));
            ptx_->setCode(toQt(reading_.sass), Language::Ptx, {});
            sassStalls_->setStalls(reading_.sassStalls);
            return;
        }
        ptxTitle_->setText(code_.ptx.empty() ? "PTX" : "PTX for " + toQt(code_.ptxNote));
        ptx_->setCode(toQt(code_.ptx), Language::Ptx,
                      hasPtx_ ? tr("Build… gives it, with no GPU.") : tr("A C++ kernel has none."));
        sassStalls_->setStalls({});
    }

    KernelCode code_;
    CounterReading reading_; ///< Empty if none was read.
    bool hasPtx_ = false;
    std::optional<int> call_;
    std::pair<int, int> asked_; ///< The kernel, and the workspace's revision.
    std::vector<NodeId> nodeIds_;
    std::vector<NodeId> lineNodes_; ///< The first node of each line.
    TableView* lines_ =
        new TableView("source lines", workspace, {"line code file", "", "", "", tr("The files name none.")});
    TableView* nodes_ = new TableView("kernel nodes", workspace,
                                      {"node type", "", "node type", "", tr("The files name none.")});
    QLabel* sourceTitle_ = makeHeading();
    QLabel* ptxTitle_ = makeHeading();
    CodeView* source_ = new CodeView("source");
    CodeView* ptx_ = new CodeView("ptx");
    QComboBox* listing_ = makeChoice("listing", {"SASS", "PTX"});
    StallGutter* sourceStalls_ = new StallGutter(*source_);
    StallGutter* sassStalls_ = new StallGutter(*ptx_);
};

} // namespace

QWidget* makeCodePane(Workspace& workspace) {
    return new CodePane(workspace);
}

} // namespace fusebench
