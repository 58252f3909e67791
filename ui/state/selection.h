// The one selection that links all the pages. They never connect to each other.
#pragma once

#include "core/plan/plan.h"
#include "core/store/graphs.h"

#include <QObject>

namespace fusebench {

/// A place in the open graph and its plan.
struct Focus {
    std::optional<int> call;
    std::string node;             ///< An FX node's name, or empty.
    std::optional<int> otherCall; ///< With `call`, a pair that might be fused.
    std::optional<int> decision;
    std::optional<BufferId> buffer;
    bool isLine = false; ///< It stands for all the nodes of the node's source line.
    RowId trial = 0;
    std::optional<int> finding; ///< Among those of the model's step.
    std::string module;         ///< Folded. The call is then its costliest.

    bool operator==(const Focus&) const = default;
};

struct Place {
    GraphRecord graph;
    Origin origin = Origin::Inductor;
    RowId plan = 0;
    QString page = "summary"; ///< Maybe with one of its tabs, as in "kernels/roofline".
    Focus focus;
    QString tab; ///< The one that was open in the page, for the way back.
};

class Selection : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    const Place& place() const { return history_[position_]; }
    const Focus& focus() const { return place().focus; }

    /// In the open plan. With no page, that stays.
    void select(Focus focus, const QString& page = {});
    /// It adds nothing to the history.
    void showPage(const QString& page);
    void noteTab(const QString& tab) { history_[position_].tab = tab; }

    /// So many places back if negative, or forward. Null if the history ends before.
    const Place* peek(int places) const;
    /// For the workspace, which has opened the place's plan and then calls announce(). With 0, the place is
    /// new.
    void arrive(Place place, int places);
    void announce();
    void forget();

Q_SIGNALS:
    void changed();
    void pageChanged();

private:
    std::vector<Place> history_{{}};
    size_t position_ = 0;
};

} // namespace fusebench
