#include "core/compiler/schedule/align.h"

#include "core/support/containers.h"

#include <deque>
#include <numeric>

namespace fusebench {
namespace {

/// The outer part of an axis that has no partner yet.
struct Piece {
    int axis = 0;
    int64_t extent = 1;
    int64_t stride = 0; ///< In the shared tensor; 0 if the access does not follow this axis.
    int64_t scale = 1;  ///< One call of the piece, in calls of its axis.
};

using Pieces = std::deque<Piece>;

/// Makes a common axis from the inner `extent` calls of the front pieces of the given sides.
void takeAxis(Alignment& alignment, std::array<Pieces, 2>& pieces, int64_t extent,
              std::initializer_list<int> sides) {
    const Index axis = Index::axis(count(alignment.axes), extent);
    alignment.axes.push_back(extent);
    for (const int side : sides) {
        Piece& piece = pieces[side].front();
        Index& mapped = alignment.maps[side][piece.axis];
        mapped = mapped + axis * piece.scale;
        piece = {piece.axis, piece.extent / extent, piece.stride * extent, piece.scale * extent};
        if (piece.extent == 1) {
            pieces[side].pop_front();
        }
    }
}

int64_t commonExtent(const std::array<Pieces, 2>& pieces) {
    return std::gcd(pieces[0].front().extent, pieces[1].front().extent);
}

} // namespace

std::vector<int> Alignment::imageOf(int side, const std::vector<int>& ownAxes) const {
    std::vector<int> image;
    for (const int axis : ownAxes) {
        maps[side][axis].forEachLeaf([&](const Atom& leaf) { image.push_back(leaf.id); });
    }
    sortUnique(image);
    return image;
}

std::vector<int> Alignment::orderOf(int side) const {
    std::vector<int> order;
    for (const Index& own : maps.at(side)) {
        Index::Terms terms = own.terms();
        std::ranges::sort(terms, std::greater(), &Index::Terms::value_type::second);
        for (const auto& term : terms) {
            order.insert(order.end(), contains(missing.at(1 - side), term.first.id) ? 0 : 1, term.first.id);
        }
    }
    return order;
}

std::optional<Alignment> align(const std::array<const LoopNest*, 2>& nests,
                               const std::array<Index, 2>& addresses) {
    Alignment alignment;
    std::array<Pieces, 2> strided;
    std::array<Pieces, 2> loose;
    for (const int side : {0, 1}) {
        const Sizes& axes = nests[side]->axes;
        alignment.maps[side].resize(axes.size());
        for (int axis = count(axes) - 1; axis >= 0; --axis) {
            const int64_t stride = std::abs(addresses[side].coefficient(axis));
            (stride != 0 ? strided : loose)[side].push_back({axis, axes[axis], stride, 1});
        }
        std::stable_sort(strided[side].begin(), strided[side].end(),
                         [](const Piece& a, const Piece& b) { return a.stride < b.stride; });
    }

    while (!strided[0].empty() && !strided[1].empty() &&
           strided[0].front().stride == strided[1].front().stride && commonExtent(strided) > 1) {
        takeAxis(alignment, strided, commonExtent(strided), {0, 1});
    }
    // What the tensor does not settle is paired in order, innermost first.
    for (const int side : {0, 1}) {
        loose[side].insert(loose[side].begin(), strided[side].begin(), strided[side].end());
    }
    while (!loose[0].empty() && !loose[1].empty()) {
        if (commonExtent(loose) == 1) {
            return std::nullopt;
        }
        takeAxis(alignment, loose, commonExtent(loose), {0, 1});
    }
    for (const int side : {0, 1}) {
        while (!loose[side].empty()) {
            alignment.missing[1 - side].push_back(count(alignment.axes));
            takeAxis(alignment, loose, loose[side].front().extent, {side});
        }
    }
    return alignment;
}

} // namespace fusebench
