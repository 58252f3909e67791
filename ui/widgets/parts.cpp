#include "ui/widgets/parts.h"

#include "ui/state/strings.h"

#include <QFileDialog>
#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <array>

namespace fusebench {
namespace {

class Heading : public QLabel {
public:
    QSize minimumSizeHint() const override { return {20, QLabel::minimumSizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter(this).drawText(rect(), Qt::AlignVCenter,
                                fontMetrics().elidedText(text(), Qt::ElideRight, width()));
    }

    bool event(QEvent* event) override {
        if (event->type() == QEvent::ToolTip) {
            QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), asTip(text()), this);
            return true;
        }
        return QLabel::event(event);
    }
};

QWidget* makeBox(QBoxLayout::Direction direction, Stretched widgets) {
    auto* box = new QWidget;
    auto* layout = new QBoxLayout(direction, box);
    layout->setContentsMargins({});
    layout->setSpacing(direction == QBoxLayout::LeftToRight ? 6 : 4);
    for (const auto& [widget, stretch] : widgets) {
        widget != nullptr ? layout->addWidget(widget, stretch) : layout->addStretch(stretch);
    }
    return box;
}

} // namespace

QLabel* makeNote(const QString& name, const QString& text) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setMinimumWidth(40);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QLabel* makeHeading(const QString& text) {
    auto* label = new Heading;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    QFont bold;
    bold.setBold(true);
    label->setFont(bold);
    return label;
}

QComboBox* makeChoice(const QString& name, const QStringList& items, const QString& tip) {
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->addItems(items);
    box->setToolTip(asTip(tip));
    box->setMaxVisibleItems(30);
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setMinimumWidth(70);
    return box;
}

void setChoices(QComboBox* box, const QStringList& items, int otherwise) {
    QStringList present;
    for (int i = 0; i < box->count(); ++i) {
        present.push_back(box->itemText(i));
    }
    if (present != items) {
        const QSignalBlocker blocker(box);
        const auto kept = static_cast<int>(items.indexOf(box->currentText()));
        box->clear();
        box->addItems(items);
        box->setCurrentIndex(kept >= 0 ? kept : std::min(otherwise, box->count() - 1));
    }
}

QPushButton* makeButton(const QString& name, const QString& text, const std::function<void()>& action,
                        const QString& tip) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setToolTip(asTip(tip));
    button->setAutoDefault(false);
    button->setMinimumWidth(button->fontMetrics().horizontalAdvance(text) + 16);
    QObject::connect(button, &QPushButton::clicked, button, action);
    return button;
}

QWidget* makeRow(Stretched widgets) {
    return makeBox(QBoxLayout::LeftToRight, widgets);
}

QWidget* makeColumn(Stretched widgets) {
    return makeBox(QBoxLayout::TopToBottom, widgets);
}

QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation, Stretched widgets) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setChildrenCollapsible(false);
    splitter->setHandleWidth(8);
    QList<int> sizes;
    for (const auto& [widget, stretch] : widgets) {
        splitter->addWidget(widget);
        sizes.push_back(1000 * stretch); // Larger than any window, so that they count as shares.
    }
    splitter->setSizes(sizes);
    return splitter;
}

QTabWidget* makeTabs(std::initializer_list<Tab> tabs) {
    auto* widget = new QTabWidget;
    widget->setDocumentMode(true);
    for (const Tab& tab : tabs) {
        QWidget* frame = makeColumn({{tab.widget, 1}});
        frame->layout()->setContentsMargins(0, 4, 0, 0);
        frame->setObjectName(tab.name + " tab");
        widget->addTab(frame, tab.title);
    }
    return widget;
}

void askForPaths(QWidget* parent, Asking what, const QString& title,
                 const std::function<void(const std::vector<Path>&)>& take, const QString& suggestion,
                 const QStringList& filters) {
    auto* dialog = new QFileDialog(parent->window(), title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    constexpr std::array modes{QFileDialog::ExistingFile, QFileDialog::ExistingFiles, QFileDialog::Directory,
                               QFileDialog::AnyFile};
    dialog->setFileMode(modes.at(static_cast<size_t>(what)));
    dialog->setAcceptMode(what == Asking::NewFile ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
    if (!filters.isEmpty()) {
        dialog->setNameFilters(filters);
        const auto follow = [dialog](const QString& filter) {
            dialog->setDefaultSuffix(filter.section("*.", 1, 1).section(')', 0, 0));
        };
        QObject::connect(dialog, &QFileDialog::filterSelected, dialog, follow);
        follow(filters[0]);
    }
    dialog->selectFile(suggestion);
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, [take](const QStringList& files) {
        std::vector<Path> paths;
        for (const QString& file : files) {
            paths.emplace_back(file.toStdString());
        }
        if (!paths.empty()) {
            take(paths);
        }
    });
    dialog->open();
}

} // namespace fusebench
