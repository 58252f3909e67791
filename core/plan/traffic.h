// What fusing two calls would save, and which such savings a plan leaves unused. It serves plans of
// every origin. All its figures are estimates: bytes that would not go through memory.
#pragma once

#include "core/plan/plan.h"

namespace fusebench {

/// What one call wrote into a buffer, or an input as it came, and who reads that.
struct Content {
    BufferId buffer = 0;
    std::optional<int> writer;
    const Transfer* write = nullptr;
    std::vector<std::pair<int, const Transfer*>> reads; ///< In the order of the calls.
    bool isKept = false; ///< It outlives the graph, so it must be written in any case.
};

/// A content that two calls both touch.
struct Sharing {
    const Content* content = nullptr;
    bool isVertical = false; ///< The first call writes it. Otherwise both read it.
    const Transfer* first = nullptr;
    const Transfer* second = nullptr;
    std::optional<int64_t> bytesSaved;
};

/// Two calls that share data, with nothing that must run between them.
struct MissedFusion {
    int first = 0;
    int second = 0;
    int64_t bytesSaved = 0;
    bool isEpilogue = false; ///< The first is a library matmul, and the second is pointwise.
};

class Traffic {
public:
    /// The plan must outlive this.
    explicit Traffic(const Plan& plan);

    /// For first < second.
    std::vector<Sharing> shared(int first, int second) const;
    /// In either order. Unknown if a size is.
    std::optional<int64_t> bytesSaved(int a, int b) const;
    /// A call that needs the first, and that the second needs.
    std::optional<int> callBetween(int first, int second) const;

    /// Each content's saving counts once, towards the pair that would save most of it.
    /// There are none in a plan that branches, whose calls may never run together.
    std::vector<MissedFusion> missedFusions() const;

    /// With each input read once and each output written once. Unknown if a size is.
    std::optional<int64_t> leastBytes() const;

private:
    bool needs(int later, int earlier) const;
    bool isEpilogue(int first, int second) const;
    /// Between the two stages of a split reduction, which are apart so that the first fills the GPU.
    bool holdsPartialResults(const Content& content, int reader) const;

    const Plan& plan_;
    std::vector<Content> contents_;
    std::vector<std::vector<int>> contentsRead_; ///< For each call.
    std::vector<std::vector<int>> suppliers_;    ///< For each call, those whose results it reads or changes.
    std::vector<std::vector<std::uint64_t>> needed_; ///< For each call, a bit for each that it depends on.
};

/// "addmm" for a library call named "aten.addmm.default".
std::string libraryOp(const Call& call);

} // namespace fusebench
