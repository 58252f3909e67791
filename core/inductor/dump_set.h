// The compilations of one model. Dumps from different sources that tell of the same one are merged.
#pragma once

#include "core/inductor/evidence.h"

#include <deque>
#include <set>

namespace fusebench {

class DumpSet {
public:
    struct Entry {
        Dump dump;
        std::int64_t storedId = 0;
        std::set<Part> newParts; ///< Since it was stored.
        bool changed = false;
        std::optional<size_t> mergedInto; ///< If so, the entry is no longer a compilation of its own.
    };

    /// Known to differ from the others that are stored.
    void addStored(Dump dump, std::int64_t id);
    /// Returns the position of the entry that has it now.
    size_t add(Dump dump);

    const std::deque<Entry>& entries() const { return entries_; }
    /// Follows merges.
    size_t resolve(size_t position) const;
    /// Parsed on demand. `job` gets the warnings of that.
    std::shared_ptr<const Evidence> evidenceOf(size_t position, const Job& job = {});
    /// Of its wrapper. Empty if it has none.
    const std::string& fingerprintOf(size_t position);

private:
    enum class Match : std::uint8_t { No, Maybe, Yes };

    struct Cache {
        std::optional<std::string> fingerprint;
        std::shared_ptr<Evidence> evidence;
        std::vector<std::string> warnings;
    };

    Match compare(size_t a, size_t b);
    Match compareContents(size_t a, size_t b);
    void merge(size_t from, size_t into);

    std::deque<Entry> entries_;
    std::deque<Cache> caches_;
    std::set<size_t> logsSeen_; ///< The entries that one of the new logs went to.
    std::deque<size_t> parsed_; ///< Those whose evidence is held, oldest first.
};

/// Whether they have the same nodes and outputs, and agree on the inputs' layouts if both know them.
bool isSameGraph(const Graph& a, const Graph& b);

} // namespace fusebench
