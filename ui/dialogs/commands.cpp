#include "ui/dialogs/commands.h"

#include "ui/state/preferences.h"
#include "ui/widgets/table_view.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QLineEdit>
#include <QPlainTextEdit>

namespace fusebench {
namespace {

bool isOverSsh(const TuneChoices& choices) {
    return !choices.devices.empty() && choices.devices[0].starts_with("ssh://");
}

} // namespace

void startCommand(Workspace& workspace, const QString& kind,
                  const std::function<Outcomes(const Job&)>& work) {
    if (kind == measuringJob && workspace.jobs().isRunning(kind)) {
        throw InputError("something is being measured; wait for it, or press Stop");
    }
    workspace.jobs().start(kind, [&workspace, work](const Job& job) -> Jobs::Finish {
        return [&workspace, outcomes = work(job)] {
            for (const std::string& failure : outcomes.failures) {
                Q_EMIT workspace.jobs().failed(toQt(failure));
            }
            outcomes.answer.title.isEmpty() ? Q_EMIT workspace.finished(outcomes.answer.text)
                                            : Q_EMIT workspace.answered(outcomes.answer);
            workspace.reload(outcomes.shows);
        };
    });
}

std::string remembered(const char* name, const QString& otherwise) {
    return preferences().value(name, otherwise).toString().toStdString();
}

std::optional<std::string> rememberPython(Workspace& workspace, const Arguments& arguments) {
    preferences().setValue("python", toQt(arguments.tune.python.value_or("")));
    return workspace.tuneChoices().python = arguments.tune.python;
}

std::string deviceOf(Workspace& workspace) {
    if (workspace.tuneChoices().replays()) {
        throw InputError("a replay runs nothing; choose a device in the toolbar");
    }
    return workspace.tuneChoices().devices.empty() ? "auto" : workspace.tuneChoices().devices[0];
}

bool isElsewhere(const TuneChoices& choices) {
    return !choices.launcher.command.empty() || isOverSsh(choices);
}

std::string rememberedFolder(Workspace& workspace) {
    return isOverSsh(workspace.tuneChoices()) ? remembered("remoteFolder", "")
                                              : remembered("folder", QDir::currentPath());
}

void rememberFolder(Workspace& workspace, const std::optional<Path>& folder) {
    preferences().setValue(isOverSsh(workspace.tuneChoices()) ? "remoteFolder" : "folder",
                           toQt(folder.value_or("").string()));
}

std::function<std::optional<std::string>(Request&)> addPlace(FormDialog& form, Workspace& workspace) {
    const QCheckBox* box = form.addCheck(QObject::tr("Run it on the toolbar's device, and its host"),
                                         isElsewhere(workspace.tuneChoices()));
    return [box, &workspace](Request& request) -> std::optional<std::string> {
        request.launcher = box->isChecked() ? workspace.tuneChoices().launcher : request.launcher;
        return box->isChecked() ? std::optional(deviceOf(workspace)) : std::nullopt;
    };
}

std::string required(const TextField& field) {
    return field.given() ? field.text()
                         : throw InputError(field.edit->objectName().toStdString() + " is needed");
}

void showAnswer(Workspace& workspace, QWidget* parent, const Reply& answer) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(answer.title);
    auto* layout = new QVBoxLayout(dialog);
    auto* text = new QPlainTextEdit(answer.text);
    text->setObjectName("answer");
    text->setReadOnly(true);
    layout->addWidget(text, 2);
    for (const Table& table : filtered(answer.tables, [](const Table& each) { return !each.rows.empty(); })) {
        auto* view = new TableView("answer table", workspace, {join(table.columns, " ")});
        view->setTable(table);
        layout->addWidget(view, 3);
    }
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    layout->addWidget(buttons);
    dialog->resize(820, layout->count() > 2 ? 480 : 260);
    dialog->show();
}

} // namespace fusebench
