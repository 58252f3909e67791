#include "tests/ui/window.h"

#include "core/support/process.h"
#include "ui/state/preferences.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QTabBar>

namespace fusebench::testing {

Window::Window() {
    for (QAbstractItemView* view : window.findChildren<QAbstractItemView*>()) {
        new QAbstractItemModelTester(view->model(), QAbstractItemModelTester::FailureReportingMode::Fatal,
                                     &testers_);
    }
    window.show();
    EXPECT_TRUE(QTest::qWaitForWindowActive(&window));
}

Window::~Window() {
    preferences().clear();
}

void Window::settle() {
    do {
        ASSERT_TRUE(QTest::qWaitFor([&] { return workspace.jobs().isIdle(); }, 600'000));
        QTest::qWait(30);
    } while (!workspace.jobs().isIdle());
}

void Window::open(const Path& path) {
    workspace.findDevices();
    workspace.openPaths({path});
    settle();
}

Path Window::unpack(const std::string& member, const char* archive) const {
    EXPECT_EQ(runCommand({"tar", "-xf", fixture(archive), "-C", folder.path(), member}).status, 0);
    return folder.path() / member;
}

void Window::clickAt(QWidget& widget, const QPoint& point, Qt::KeyboardModifiers modifiers) {
    ASSERT_TRUE(widget.isVisible() && widget.isEnabled() && widget.rect().contains(point))
        << "a user could not click on " << widget.objectName().toStdString();
    QTest::mouseClick(&widget, Qt::LeftButton, modifiers, point);
    settle();
}

void Window::click(const QString& button) {
    clickAt(find<QAbstractButton>(button), find<QAbstractButton>(button).rect().center());
}

void Window::clickTab(const QString& title) {
    for (QTabBar* bar : window.findChildren<QTabBar*>()) {
        for (int tab = 0; bar->isVisible() && tab < bar->count(); ++tab) {
            if (bar->tabText(tab) == title) {
                return clickAt(*bar, bar->tabRect(tab).center());
            }
        }
    }
    FAIL() << "no tab in view is called " << title.toStdString();
}

void Window::clickRow(const QString& table, int row) {
    auto& view = find<TableView>(table);
    ASSERT_LT(row, rowsIn(table)) << table.toStdString();
    view.scrollTo(view.model()->index(row, 0));
    clickAt(*view.viewport(), view.visualRect(view.model()->index(row, 0)).center());
}

void Window::doubleClickRow(const QString& table, int row) {
    clickRow(table, row);
    auto& view = find<TableView>(table);
    QTest::mouseDClick(view.viewport(), Qt::LeftButton, {},
                       view.visualRect(view.model()->index(row, 0)).center());
    settle();
}

void Window::clickNode(const std::string& node, Qt::KeyboardModifiers modifiers) {
    auto& view = find<GraphView>("graph");
    const auto vertex = std::ranges::find(drawing().vertices, workspace.document()->graph.find(node),
                                          &PlanDrawing::Vertex::node);
    ASSERT_NE(vertex, drawing().vertices.end()) << node;
    view.zoomTo(toQt(vertex->rect));
    clickAt(view, view.onScreen(toQt(vertex->rect)).center(), modifiers);
}

void Window::clickPoint(const QString& plot, const QPointF& point) {
    clickAt(*find<Plot>(plot).findChild<QWidget*>(), find<Plot>(plot).onScreen(point));
}

void Window::choose(const QString& choice, const QString& item) {
    auto& box = find<QComboBox>(choice);
    ASSERT_TRUE(box.isVisible() && box.findText(item) >= 0) << item.toStdString();
    box.showPopup();
    box.view()->setCurrentIndex(box.model()->index(box.findText(item), 0));
    QTest::keyClick(box.view(), Qt::Key_Return);
    settle();
}

void Window::type(const QString& field, const QString& text, bool entersIt) {
    auto& edit = find<QWidget>(field);
    ASSERT_TRUE(edit.isVisible()) << field.toStdString();
    QTest::keyClick(&edit, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(&edit, Qt::Key_Delete);
    QTest::keyClicks(&edit, text);
    if (entersIt) {
        QTest::keyClick(&edit, Qt::Key_Return);
    }
    settle();
}

void Window::command(const QString& words) {
    click("search");
    type("palette", words, true);
}

Path Window::saveAs(const std::string& name) {
    type("fileNameEdit", toQt((folder.path() / name).string()));
    static_cast<QDialog*>(window.findChild<QFileDialog*>())->accept();
    settle();
    return folder.path() / name;
}

std::string Window::text(const QString& name) {
    const QVariant plain = find<QWidget>(name).property("plainText");
    return (plain.isValid() ? plain : find<QWidget>(name).property("text")).toString().toStdString();
}

std::string Window::cell(const QString& table, int row, const std::string& column) {
    const TableModel& rows = find<TableView>(table).rows();
    return toString(
        rows.view().sheet->row(rows.sourceRow(row)).at(rows.view().sheet->findColumn(column).value()));
}

int Window::samplesIn(const QString& plot) {
    int most = 0;
    for (const Series& series : find<Plot>(plot).plotData().series) {
        most = std::max(most, count(series.samples));
    }
    return most;
}

} // namespace fusebench::testing
