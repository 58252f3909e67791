// Small pieces from which pages are put together. A name is also the widget's object name.
#pragma once

#include "core/support/files.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QTabWidget>

namespace fusebench {

/// Plain, wrapped and selectable.
QLabel* makeNote(const QString& name = {}, const QString& text = {});
/// Plain, bold and on one line, which ends in dots if it lacks room.
QLabel* makeHeading(const QString& text = {});
QComboBox* makeChoice(const QString& name, const QStringList& items, const QString& tip = {});
/// Keeps the current text where it can, and sends no signal.
void setChoices(QComboBox* box, const QStringList& items, int otherwise = 0);
QPushButton* makeButton(const QString& name, const QString& text, const std::function<void()>& action,
                        const QString& tip = {});

/// Each widget comes with its share of the spare room. A null one is empty space.
using Stretched = std::initializer_list<std::pair<QWidget*, int>>;
QWidget* makeRow(Stretched widgets);
QWidget* makeColumn(Stretched widgets);
/// The window remembers its position by its name.
QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation, Stretched widgets);

struct Tab {
    QString name;
    QString title;
    QWidget* widget = nullptr;
};
QTabWidget* makeTabs(std::initializer_list<Tab> tabs);

enum class Asking : std::uint8_t { File, Files, Folder, NewFile };
/// It does not wait. A new file gets the chosen filter's extension if it has none.
void askForPaths(QWidget* parent, Asking what, const QString& title,
                 const std::function<void(const std::vector<Path>&)>& take, const QString& suggestion = {},
                 const QStringList& filters = {});

} // namespace fusebench
