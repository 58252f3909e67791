// What Tune will do.
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QSettings>
#include <QSpinBox>

namespace fusebench {
namespace {

QCheckBox* checkBoxFor(bool& choice, const QString& text, const QString& tip) {
    auto* box = new QCheckBox(text);
    box->setObjectName(text.toLower());
    box->setToolTip(tip);
    QObject::connect(box, &QCheckBox::toggled, box, [&choice](bool on) { choice = on; });
    return box;
}

QComboBox* comboBoxFor(const QStringList& items, int current, const QString& tip,
                       const std::function<void(int)>& take) {
    auto* box = new QComboBox;
    box->addItems(items);
    box->setCurrentIndex(current);
    box->setToolTip(tip);
    QObject::connect(box, &QComboBox::currentIndexChanged, box, take);
    return box;
}

QWidget* makeBudget(TuneChoices& choices) {
    auto* budget = new QSpinBox;
    budget->setRange(0, 86400);
    budget->setSingleStep(10);
    budget->setSuffix(QObject::tr(" s budget"));
    budget->setSpecialValueText(QObject::tr("No budget"));
    QObject::connect(budget, &QSpinBox::valueChanged, budget, [&choices](int seconds) {
        choices.budgetSeconds = seconds > 0 ? std::optional<double>(seconds) : std::nullopt;
    });
    return budget;
}

/// Shown only for a plan that needs it. It is remembered from one start to the next.
QWidget* makePython(Workspace& workspace) {
    auto* python = new QLineEdit(QSettings("fusebench", "window").value("python").toString());
    python->setObjectName("python");
    python->setPlaceholderText(QObject::tr("Python (default: from PATH)"));
    python->setToolTip(
        QObject::tr("The Python that has your PyTorch. Tune executes Inductor's kernel modules in it."));
    const auto take = [&workspace](const QString& text) {
        const std::string program = text.trimmed().toStdString();
        workspace.tuneChoices().python = program.empty() ? std::nullopt : std::optional(program);
    };
    take(python->text());
    QObject::connect(python, &QLineEdit::textChanged, python, take);
    QObject::connect(python, &QLineEdit::editingFinished, python,
                     [python] { QSettings("fusebench", "window").setValue("python", python->text()); });
    python->hide();
    QObject::connect(&workspace, &Workspace::documentChanged, python, [python, &workspace] {
        python->setVisible(std::ranges::any_of(workspace.document()->plan().kernels, &Kernel::isTriton));
    });
    return python;
}

QLayout* rowOf(std::initializer_list<QWidget*> widgets) {
    auto* row = new QHBoxLayout;
    for (QWidget* widget : widgets) {
        row->addWidget(widget, qobject_cast<QLineEdit*>(widget) != nullptr ? 4 : 0);
    }
    row->addStretch(1);
    return row;
}

} // namespace

QWidget* makeTuneChoices(Workspace& workspace) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    TuneChoices& choices = workspace.tuneChoices();
    auto* scope = comboBoxFor(
        {tr("Selected kernel"), tr("This graph"), tr("Whole model")}, static_cast<int>(choices.scope), {},
        [&choices](int index) { choices.scope = static_cast<TuneChoices::Scope>(index); });
    auto* cache = comboBoxFor(
        {tr("Cold cache"), tr("Warm cache")}, 0,
        tr("Cold empties the L2 cache before each sample. Times are never compared across the two."),
        [&choices](int index) { choices.cache = static_cast<CachePolicy>(index); });
    auto* memory = comboBoxFor(
        {tr("Memory: as Inductor"), tr("Memory: keep the peak"), tr("Memory: clone freely")}, 0,
        tr("Mutated arguments are restored between samples. To keep the plan's peak, originals "
           "that do not fit under it stay on the host. Inductor does so except in a training forward."),
        [&choices](int index) {
            choices.optimizeMemory = index == 0 ? std::nullopt : std::optional(index == 1);
        });
    auto* widget = new QWidget;
    auto* layout = new QVBoxLayout(widget);
    layout->setContentsMargins({});
    layout->addLayout(rowOf({scope, cache, memory, makeBudget(choices)}));
    layout->addLayout(rowOf(
        {checkBoxFor(choices.maxAutotune, tr("Max autotune"), tr("Start from the best of several configs.")),
         checkBoxFor(choices.baselineOnly, tr("Baseline only"),
                     tr("Time the compiler's own configs, and search no further.")),
         checkBoxFor(choices.bitwise, tr("Bitwise"),
                     tr("Accept only configs whose outputs have the same bits as the start's.")),
         checkBoxFor(choices.fresh, tr("Fresh"), tr("Measure again what the database knows.")),
         makePython(workspace)}));
    return widget;
}

} // namespace fusebench
