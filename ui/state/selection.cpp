#include "ui/state/selection.h"

namespace fusebench {

void Selection::select(Focus focus) {
    if (focus != this->focus()) {
        history_.resize(++position_);
        history_.push_back(std::move(focus));
        Q_EMIT changed();
    }
}

void Selection::clear() {
    history_ = {{}};
    position_ = 0;
    Q_EMIT changed();
}

bool Selection::canMove(int places) const {
    return position_ + places < history_.size();
}

void Selection::move(int places) {
    if (canMove(places)) {
        position_ += places;
        Q_EMIT changed();
    }
}

} // namespace fusebench
