// A step's items, added up in several ways. Each list has the costliest first.
#pragma once

#include "core/analysis/step/memory_owners.h"

namespace fusebench {

struct Tally {
    Item first; ///< The costliest of them.
    std::optional<double> cost;
    double calls = 0;
    int launches = 0;
    std::string module; ///< The innermost that has them all, folded.
    CodePlace place;    ///< Of the costliest.
    // Each is 0 where it is unknown.
    double flops = 0;
    double bytes = 0;
    double floorUs = 0;
    std::optional<int64_t> savedBytes;

    void add(const Item& item, const Account& account);
    bool isOfLibrary() const;
};

/// The part of the step between two positions of its lanes. Its total is their distance.
Account partOf(const Account& account, double from, double to);

std::vector<Tally> byPhase(const Account& account);
/// With a timeline, one of them is the idle time.
std::vector<Tally> byKind(const Account& account);
/// A generated kernel by its graph and name, and a library call by its op and shape.
std::vector<Tally> byCall(const Account& account);
std::vector<Tally> byLine(const Account& account);
std::vector<Tally> byModule(const Account& account, const MemoryAccount& memory);

} // namespace fusebench
