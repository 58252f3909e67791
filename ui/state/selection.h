// The one selection that links all the pages. They never connect to each other.
#pragma once

#include <QObject>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// A place in the open graph and its plan.
struct Focus {
    std::optional<int> step;
    std::string node; ///< An FX node's name, or empty.

    bool operator==(const Focus&) const = default;
};

class Selection : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    const Focus& focus() const { return history_[position_]; }
    void select(Focus focus);
    /// For when another graph or plan is opened, in which the old places mean nothing.
    void clear();

    bool canMove(int places) const;
    /// Back through the history if negative, forward if positive.
    void move(int places);

Q_SIGNALS:
    void changed();

private:
    std::vector<Focus> history_{{}};
    size_t position_ = 0;
};

} // namespace fusebench
