// What Tune will do.
#include "ui/dialogs/dialogs.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/parts.h"

#include <QSpinBox>

namespace fusebench {
namespace {

QComboBox* choiceFor(const char* name, const QStringList& items, int current, const QString& tip,
                     const std::function<void(int)>& take) {
    QComboBox* box = makeChoice(name, items, tip);
    box->setCurrentIndex(current);
    QObject::connect(box, &QComboBox::currentIndexChanged, box, take);
    return box;
}

template <class Number>
QWidget* limitFor(const char* name, std::optional<Number>& choice, const QString& none, const QString& suffix,
                  int step) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(0, 9999);
    box->setSingleStep(step);
    box->setSuffix(suffix);
    box->setSpecialValueText(none);
    box->setMinimumWidth(70);
    QObject::connect(box, &QSpinBox::valueChanged, box, [&choice](int value) {
        choice = value > 0 ? std::optional<Number>(value) : std::nullopt;
    });
    return box;
}

} // namespace

QWidget* makeTuneChoices(Workspace& workspace) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    TuneChoices& choices = workspace.tuneChoices();
    auto* scope =
        choiceFor("scope", {tr("Selected kernel"), tr("This graph"), tr("Whole model")},
                  static_cast<int>(choices.scope), tr("The Kernels page can tune any set of kernels."),
                  [&choices](int index) { choices.scope = static_cast<TuneChoices::Scope>(index); });
    auto* cache = choiceFor(
        "cache", {tr("Cold cache"), tr("Warm cache")}, 0,
        tr("Cold empties the L2 cache before each sample. Times are never compared across the two."),
        [&choices](int index) { choices.cache = static_cast<CachePolicy>(index); });
    auto* memory = choiceFor(
        "memory policy", {tr("Memory: as Inductor"), tr("Memory: keep peak"), tr("Memory: clone")}, 0,
        tr("Mutated arguments are restored between samples. To keep the plan's peak, originals that do not "
           "fit under it stay on the host. Inductor does so except in a training forward."),
        [&choices](int index) {
            choices.optimizeMemory = index == 0 ? std::nullopt : std::optional(index == 1);
        });
    return makeRow(
        {{scope, 0},
         {limitFor("top", choices.top, tr("All kernels"), tr(" costliest"), 1), 0},
         {limitFor("budget", choices.budgetSeconds, tr("No budget"), tr(" s"), 10), 0},
         {cache, 0},
         {memory, 0},
         {makeButton(
              "more options", tr("More…"), [&workspace, scope] { askForTuneOptions(workspace, scope); },
              tr("The search, and the Python for Inductor's kernels")),
          0},
         {nullptr, 1}});
}

} // namespace fusebench
