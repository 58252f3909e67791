// The tasks that one model of device has yet to end, costliest first. It is for one thread at a time.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace fusebench {

class Backlog {
public:
    /// Tells apart the hosts' compilers.
    using Builder = const void*;

    explicit Backlog(size_t tasks);

    bool hasWaiting() const { return !waiting_.empty(); }
    bool isDone() const { return waiting_.empty() && taken_ == 0; }
    bool hasBegun() const { return hasBegun_; }

    /// The first that `builder` has built ahead for, or else the first. One must be waiting.
    size_t take(Builder builder);
    void finish() { --taken_; }
    /// It is the next to be taken.
    void giveBack(size_t task);
    /// Those that `builder` should now build for, so that it is `ahead` tasks ahead.
    std::vector<size_t> reserve(Builder builder, size_t ahead);

private:
    struct Entry {
        size_t task = 0;
        Builder builder = nullptr;
        bool isUrgent = false;
    };

    std::deque<Entry> waiting_;
    int taken_ = 0;
    bool hasBegun_ = false;
};

} // namespace fusebench
