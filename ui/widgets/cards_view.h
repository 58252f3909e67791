// A plan's cards in the order in which they run, row by row. The selected one shows where its data comes from
// and goes. Left and Right go through the cards, and Up and Down follow those edges.
#pragma once

#include "core/analysis/step/cards.h"

#include <QAbstractScrollArea>

namespace fusebench {

class CardsView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit CardsView(const QString& name);

    /// `format` writes a cost.
    void setCards(Cards cards, std::function<std::string(double)> format);
    /// Brings the cards of both calls into view.
    void setSelection(std::optional<int> call, std::optional<int> otherCall);
    const Cards& cards() const { return cards_; }
    /// In the viewport.
    QRect rectOf(int card) const;

Q_SIGNALS:
    void picked(int call, std::optional<int> otherCall);
    /// By a double click or Enter.
    void opened(int call);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QString headOf(const Card& card) const;
    QString footOf(const Card& card) const;
    QRect markOf(int card) const;
    std::optional<int> cardAt(const QPoint& point) const;
    void layOut();
    void paintCard(QPainter& painter, int card) const;
    void paintEdge(QPainter& painter, int from, int to) const;

    Cards cards_;
    std::function<std::string(double)> format_;
    double highestCost_ = 0;
    std::vector<QRect> rects_;  ///< For each card, in the whole drawing.
    std::vector<QRect> frames_; ///< For each group.
    std::optional<int> selected_;
    std::optional<int> other_;
};

} // namespace fusebench
