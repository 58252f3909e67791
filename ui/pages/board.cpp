#include "ui/pages/board.h"

#include "core/support/cells.h"
#include "core/support/text.h"
#include "ui/widgets/parts.h"

namespace fusebench {

Board::Board(const QString& name, Workspace& workspace, QWidget* rows)
    : headline_(makeNote(name + " headline")),
      sides_(new TableView(name + " sides", workspace,
                           {"side time_us low_us high_us peak_bytes", "time_us", "time_us"})) {
    QFont large = headline_->font();
    large.setPointSizeF(large.pointSizeF() * 1.2);
    large.setBold(true);
    headline_->setFont(large);
    sides_->setFixedHeight(3 * (fontMetrics().height() + 8) + 4);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(headline_);
    layout->addWidget(sides_);
    layout->addWidget(rows, 1);
}

void Board::showStep(const QString& what, const BoardSide& before, const BoardSide& after,
                     const std::string& verdict) {
    Table table = tableWith("side time_us low_us high_us peak_bytes");
    for (const BoardSide& side : {before, after}) {
        table.rows.push_back(row(side.title, side.timeUs, side.lowUs, side.highUs, side.peakBytes));
    }
    const double beforeUs = numberIn(before.timeUs).value_or(0);
    const double afterUs = numberIn(after.timeUs).value_or(0);
    headline_->setText(tr("%1: %2 before and %3 after. That is %5, at %4× the speed.")
                           .arg(what, toQt(formatTime(beforeUs)), toQt(formatTime(afterUs)),
                                QString::number(beforeUs / afterUs, 'f', 3),
                                toQt(replaceAll(verdict, "_", " "))));
    sides_->setTable(table);
    sides_->show();
}

void Board::showNotice(const QString& text) {
    headline_->setText(text);
    sides_->hide();
}

} // namespace fusebench
