#include "core/compiler/schedule/peak_suspects.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

class Suspects {
public:
    Suspects(const Program& program, const Attempt& attempt)
        : program_(program), peak_(attempt.allocation.peakCall), kept_(keptStorages(program)),
          calls_(kept_.size(), -1), readCalls_(kept_.size()), isWritten_(kept_.size()) {
        for (int call = 0; const int position : attempt.order) {
            for (const ValueId member : attempt.fusion.ordered.groups[position].members) {
                calls_[member] = call;
            }
            for (const ValueId storage : attempt.footprints[position].made) {
                isWritten_[storage] = true;
            }
            for (const ValueId storage : attempt.footprints[position].reads) {
                readCalls_[storage].push_back(call);
            }
            ++call;
        }
    }

    int64_t gainFromUndoing(const Merge& merge) const {
        int64_t gain = std::max(gainFromDelaying(merge, 1), gainFromAdvancing(merge, 0));
        return merge.isVertical ? gain
                                : std::max({gain, gainFromDelaying(merge, 0), gainFromAdvancing(merge, 1)});
    }

private:
    int64_t bytes(ValueId value) const { return program_.storageBytes(program_[value].storage); }
    const std::vector<int>& readCalls(ValueId value) const { return readCalls_[program_[value].storage]; }
    bool outlivesPeak(ValueId value) const {
        return kept_[program_[value].storage] ||
               (!readCalls(value).empty() && readCalls(value).back() > peak_);
    }

    /// The caller of an inference or forward graph holds its inputs, so nothing is gained by being done with
    /// one a moment sooner.
    bool isFreedInTime(ValueId read, int call) const {
        const Value& owner = program_[program_[read].storage];
        const bool isCallers = owner.kind == Value::Kind::Input && program_.graph.phase != Phase::Backward;
        return !kept_[program_[read].storage] && !(isCallers && call == peak_) &&
               std::ranges::all_of(readCalls(read),
                                   [&](int other) { return other < peak_ || other == call; });
    }

    /// If one side ran after the peak, what it makes would not be live there, but what it reads would.
    int64_t gainFromDelaying(const Merge& merge, int side) const {
        const int call = calls_[merge.parties[0]];
        int64_t gain = 0;
        for (const ValueId member : merge.members.at(side)) {
            const bool isNeededSooner = !readCalls(member).empty() && readCalls(member).front() <= peak_;
            if (call > peak_ || isNeededSooner) {
                return 0;
            }
            gain += isWritten_[member] ? bytes(member) : 0;
        }
        for (const ValueId read : merge.reads.at(side)) {
            gain -= outlivesPeak(read) || contains(readCalls(read), peak_) ? 0 : bytes(read);
        }
        // Where the kernel itself is the peak, the side that waits needs room that the other has freed.
        return call < peak_ ? gain : std::min(gain, gainFromAdvancing(merge, 1 - side));
    }

    /// If one side ran before the peak, what only it still reads would not be live there, but what it makes
    /// would.
    int64_t gainFromAdvancing(const Merge& merge, int side) const {
        const int call = calls_[merge.parties[0]];
        int64_t gain = 0;
        for (const ValueId read : merge.reads.at(side)) {
            if (call < peak_ || calls_[read] >= peak_) {
                return 0;
            }
            gain += isFreedInTime(read, call) && !contains(merge.reads.at(1 - side), read) ? bytes(read) : 0;
        }
        for (const ValueId member : merge.members.at(side)) {
            gain -= (isWritten_[member] ? call > peak_ : contains(merge.reads.at(1 - side), member))
                        ? bytes(member)
                        : 0;
        }
        return gain;
    }

    const Program& program_;
    int peak_;
    std::vector<bool> kept_;
    std::vector<int> calls_;
    std::vector<std::vector<int>> readCalls_;
    std::vector<bool> isWritten_;
};

} // namespace

std::vector<int64_t> guessGainsFromUndoing(const Program& program, const Attempt& attempt) {
    const Suspects suspects(program, attempt);
    std::vector<int64_t> gains(attempt.fusion.merges.size());
    std::ranges::transform(attempt.fusion.merges, gains.begin(),
                           [&](const Merge& merge) { return suspects.gainFromUndoing(merge); });
    return gains;
}

} // namespace fusebench
