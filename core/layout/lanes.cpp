#include "core/layout/lanes.h"

#include "core/support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fusebench {

int64_t Stack::total() const {
    return std::accumulate(bytes.begin(), bytes.end(), int64_t{0});
}

std::string Lanes::format(double amount) const {
    return isTime ? formatTime(amount) : formatBytes(std::llround(amount));
}

std::vector<Bar> barsToDraw(const Lane& lane, double from, double to, double least) {
    std::vector<Bar> drawn;
    auto bar = std::ranges::upper_bound(lane.bars, from, {}, &Bar::start);
    bar -= bar == lane.bars.begin() ? 0 : 1;
    while (bar != lane.bars.end() && bar->start < to) {
        // All that start within `least` are short, but perhaps for the last.
        auto next = std::ranges::lower_bound(bar + 1, lane.bars.end(), bar->start + least, {}, &Bar::start);
        next -= next - bar > 1 && next[-1].length >= least ? 1 : 0;
        if (next - bar == 1) {
            drawn.push_back(*bar);
        } else {
            const Bar& middle = bar[(next - bar) / 2];
            drawn.push_back(
                {.start = bar->start, .length = next[-1].end() - bar->start, .kind = middle.kind});
        }
        bar = next;
    }
    return drawn;
}

const Bar* barAt(const Lane& lane, double position, double reach) {
    const auto next = std::ranges::upper_bound(lane.bars, position, {}, &Bar::start);
    if (next != lane.bars.begin() && position <= next[-1].end()) {
        return &next[-1];
    }
    if (next != lane.bars.end() && next->start - position <= reach) {
        return &*next;
    }
    return next != lane.bars.begin() && position - next[-1].end() <= reach ? &next[-1] : nullptr;
}

} // namespace fusebench
