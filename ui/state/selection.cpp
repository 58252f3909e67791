#include "ui/state/selection.h"

namespace fusebench {

void Selection::select(Focus focus, const QString& page) {
    Place next = place();
    next.focus = std::move(focus);
    next.page = page.isEmpty() ? next.page : page;
    if (next.focus != place().focus || next.page != place().page) {
        arrive(std::move(next), 0);
        announce();
    }
}

void Selection::showPage(const QString& page) {
    history_[position_].page = page;
    Q_EMIT pageChanged();
}

const Place* Selection::peek(int places) const {
    return position_ + places < history_.size() ? &history_[position_ + places] : nullptr;
}

void Selection::arrive(Place next, int places) {
    if (places == 0 || peek(places) == nullptr) {
        position_ += place().graph.modelId != 0 ? 1 : 0;
        history_.resize(position_ + 1);
    } else {
        position_ += places;
    }
    history_[position_] = std::move(next);
}

void Selection::announce() {
    Q_EMIT changed();
    Q_EMIT pageChanged();
}

void Selection::forget() {
    history_ = {{.page = place().page}};
    position_ = 0;
}

} // namespace fusebench
