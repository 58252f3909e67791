#include "core/analysis/bottleneck.h"

#include "core/analysis/stalls.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Cause = Diagnosis::Cause;
using Found = std::optional<Bottleneck>;

constexpr double sectorBytes = 32;
/// Of a unit's peak. Few kernels get much further.
constexpr double saturatedPercent = 70;

/// A counter that the GPU lacks shows no cause.
class Reader {
public:
    Reader(const CounterReading& reading, std::optional<int64_t> neededBytes)
        : reading_(reading), neededBytes_(neededBytes) {}

    /// Waste comes before the unit that it saturates.
    Bottleneck run() const {
        for (const auto check : {&Reader::lacksBlocks, &Reader::spills, &Reader::strides,
                                 &Reader::hasConflicts, &Reader::saturatesAUnit, &Reader::lacksWarps}) {
            if (const Found found = (this->*check)()) {
                return *found;
            }
        }
        const auto stall = mainStall(reading_);
        return {Cause::Latency, "No unit is near its limit." +
                                    (stall ? fmt::format(" In {:.0f}% of the samples, a warp is {}.",
                                                         stall->second, describeStall(stall->first))
                                           : "")};
    }

private:
    double value(const std::string& name) const { return reading_[name].value_or(0); }

    Found lacksBlocks() const {
        const double active = reading_["multiprocessors_active"].value_or(100);
        if (active >= 50) {
            return std::nullopt;
        }
        return {{Cause::TooFewBlocks, fmt::format("The multiprocessors have a block for only {:.0f}% of its "
                                                  "time, so it has too few, or uneven ones.",
                                                  active)}};
    }

    Found spills() const {
        const double local = value("local_load_sectors") + value("local_store_sectors");
        const double all = local + value("load_sectors") + value("store_sectors");
        if (local <= all / 4) {
            return std::nullopt;
        }
        return {{Cause::Spills,
                 fmt::format("Local memory, to which registers spill, makes {:.0f}% of its traffic.",
                             100 * local / all)}};
    }

    /// A warp's widest request needs 16 sectors. For narrower ones, only the bytes tell of waste.
    Found strides() const {
        const double allSectors = value("load_sectors") + value("store_sectors");
        for (const std::string access : {"load", "store"}) {
            const double sectors = value(access + "_sectors");
            const double inEach = sectors / std::max(value(access + "_requests"), 1.0);
            const bool movesTooMuch =
                neededBytes_ && sectors * sectorBytes > 3 * static_cast<double>(*neededBytes_);
            const bool isOnlyByTiles = value("tensor_cores") > 10;
            if (sectors > allSectors / 2 && !isOnlyByTiles &&
                (inEach > 20 || (inEach > 6 && inEach < 15 && movesTooMuch))) {
                return {{Cause::StridedAccess,
                         fmt::format("Each {} of a warp touches {:.0f} sectors of 32 bytes and uses only "
                                     "part of them, since its threads' addresses lie apart.",
                                     access, inEach)}};
            }
        }
        return std::nullopt;
    }

    Found hasConflicts() const {
        const double share = value("bank_conflicts") / std::max(value("shared_wavefronts"), 1.0);
        if (share < 0.4 || value("shared_throughput") < 40) {
            return std::nullopt;
        }
        return {
            {Cause::BankConflicts,
             fmt::format("Bank conflicts make {:.0f}% of the work of shared memory, which is {:.0f}% busy.",
                         100 * share, value("shared_throughput"))}};
    }

    Found saturatesAUnit() const {
        // All that goes to memory also passes the L2 cache.
        const std::string unit =
            value("memory_throughput") >= saturatedPercent
                ? "memory_throughput"
                : std::ranges::max(std::array{"tensor_cores", "l2_throughput", "issue_slots"}, {},
                                   [&](const char* name) { return value(name); });
        const double percent = value(unit);
        if (percent < saturatedPercent) {
            return std::nullopt;
        }
        if (unit == "tensor_cores") {
            return {
                {Cause::AtItsFloor,
                 fmt::format("The tensor cores are {:.0f}% busy, so only less arithmetic would help much.",
                             percent)}};
        }
        if (unit == "issue_slots") {
            return {{Cause::Instructions, fmt::format("Its instructions bound it: they fill {:.0f}% of the "
                                                      "issue slots, with memory at {:.0f}%.",
                                                      percent, value("memory_throughput"))}};
        }
        if (unit == "l2_throughput") {
            return {
                {Cause::ExtraTraffic,
                 fmt::format(
                     "The L2 cache bounds it, at {:.0f}% of its rate: it asks for the same data many times.",
                     percent)}};
        }
        const auto moved = static_cast<int64_t>(value("memory_read") + value("memory_written"));
        if (neededBytes_ && moved > *neededBytes_ * 5 / 4) {
            return {{Cause::ExtraTraffic,
                     fmt::format("Memory is {:.0f}% busy, but it moves {} where {} would do.", percent,
                                 formatBytes(moved), formatBytes(*neededBytes_))}};
        }
        return {
            {Cause::AtItsFloor,
             fmt::format("Memory is {:.0f}% busy, so only moving fewer bytes would help much.", percent)}};
    }

    Found lacksWarps() const {
        const double occupancy = reading_["occupancy"].value_or(100);
        if (occupancy >= 25 || value("tensor_cores") > 10) {
            return std::nullopt;
        }
        return {{Cause::LowOccupancy, fmt::format("A multiprocessor holds only {:.0f}% of the warps that it "
                                                  "could, too few to hide their waits.",
                                                  occupancy)}};
    }

    const CounterReading& reading_;
    std::optional<int64_t> neededBytes_;
};

} // namespace

Bottleneck bottleneckIn(const CounterReading& reading, std::optional<int64_t> neededBytes) {
    return Reader(reading, neededBytes).run();
}

std::optional<std::string> describeCacheHits(const CounterReading& reading, int64_t neededBytes) {
    const auto hits = reading["l2_hit_rate"];
    const auto read = reading["memory_read"];
    const auto written = reading["memory_written"];
    if (!hits || !read || !written) {
        return std::nullopt;
    }
    return fmt::format("It is faster than a copy. With a {} cache, {:.0f}% of its sectors hit in L2, and {} "
                       "of its {} go to or from memory.",
                       nameOf(reading.cache), *hits, formatBytes(static_cast<int64_t>(*read + *written)),
                       formatBytes(neededBytes));
}

} // namespace fusebench
