#include "core/store/results.h"

#include "core/plan/trial_json.h"
#include "core/store/sql.h"

namespace fusebench {
namespace {

constexpr const char* setupColumns = "device_model, toolchain, generator, timer, cache, is_bitwise, sizes";

std::optional<RowId> findSetup(const Database& database, const Setup& s) {
    return lookUp<RowId>(
        database, "SELECT id FROM setups WHERE (" + std::string(setupColumns) + ") = (?, ?, ?, ?, ?, ?, ?)",
        s.deviceModel, s.toolchain, s.generator, s.timer, s.cache, s.isBitwise, s.sizes);
}

RowId ensureSetup(Database& database, const Setup& s) {
    const auto found = findSetup(database, s);
    return found ? *found
                 : insert(database, "INSERT INTO setups VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", s.deviceModel,
                          s.toolchain, s.generator, s.timer, s.cache, s.isBitwise, s.sizes);
}

/// The id to filter by: nothing for any setup, and 0 for one that has never been used.
std::optional<RowId> setupFilter(const Database& database, const ResultFilter& filter) {
    return filter.setup ? std::optional(findSetup(database, *filter.setup).value_or(0)) : std::nullopt;
}

/// Rows of `table`, called r, whose first columns are those of their setup.
Statement selectMeasured(const Database& database, const std::string& columns, const std::string& table,
                         const std::string& condition) {
    return {database, "SELECT " + std::string(setupColumns) + ", " + columns + " FROM " + table +
                          " r JOIN setups ON setups.id = setup_id WHERE " + condition + " ORDER BY r.id"};
}

bool nextRow(Statement& rows, Setup& s) {
    return rows.next(s.deviceModel, s.toolchain, s.generator, s.timer, s.cache, s.isBitwise, s.sizes);
}

std::optional<Timing> readTiming(Statement& rows) {
    std::optional<double> median;
    Timing timing;
    rows.read(median, timing.lowUs, timing.highUs);
    timing.medianUs = median.value_or(0);
    return median ? std::optional(timing) : std::nullopt;
}

void readResources(Statement& rows, Resources& r) {
    rows.read(r.registers, r.spillStoreBytes, r.spillLoadBytes, r.stackBytes, r.sharedBytes);
}

template <class Value> void readJson(Statement& rows, Value& value) {
    std::string text;
    rows.read(text);
    Json::parse(text).get_to(value);
}

std::array<std::optional<double>, 3> columnsOf(const std::optional<Timing>& timing) {
    if (!timing) {
        return {};
    }
    return {timing->medianUs, timing->lowUs, timing->highUs};
}

} // namespace

RowId saveTrial(Database& database, RowId run, const std::string& identity, const Setup& setup,
                const Trial& trial) {
    RowId id = trial.id;
    database.transaction([&] {
        if (id == 0) {
            const Resources& r = trial.resources;
            const auto [median, low, high] = columnsOf(trial.timing);
            id = insert(database,
                        "INSERT INTO trials VALUES "
                        "(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        identity, ensureSetup(database, setup), trial.config, trial.device, trial.deviceUuid,
                        trial.status, trial.message, median, low, high, Json(trial.samplesUs).dump(),
                        r.registers, r.spillStoreBytes, r.spillLoadBytes, r.stackBytes, r.sharedBytes,
                        trial.occupancy, trial.peakBytes, trial.tuningPeakBytes, trial.hostBytes,
                        trial.measuredAt, trial.disturbance);
        }
        execute(database, "INSERT OR IGNORE INTO run_trials VALUES (?, ?)", run, id);
    });
    return id;
}

void forEachTrial(const Database& database, const ResultFilter& filter,
                  const std::function<void(const Measured<Trial>&)>& visit) {
    const std::string matches =
        "identity = ?1 AND (?2 IS NULL OR setup_id = ?2) AND (?4 IS NULL OR config = ?4) AND "
        "(?3 IS NULL OR EXISTS (SELECT 1 FROM run_trials WHERE run_id = ?3 AND trial_id = r.id))";
    // Ids are sorted first, since whole rows would need much memory.
    Statement rows = selectMeasured(
        database,
        "r.id, config, device, device_uuid, status, message, occupancy, peak_bytes, tuning_peak_bytes, "
        "host_bytes, measured_at, disturbance, time_us, low_us, high_us, "
        "num_regs, spill_store_bytes, spill_load_bytes, stack_bytes, shared_bytes, samples_us",
        "trials", "r.id IN (SELECT id FROM trials r WHERE " + matches + " ORDER BY id DESC LIMIT ?5)");
    rows.with(filter.identity, setupFilter(database, filter), filter.run, filter.config,
              filter.latest.value_or(-1));
    for (Measured<Trial> row; nextRow(rows, row.setup); visit(row)) {
        Trial& t = row.result;
        rows.read(t.id, t.config, t.device, t.deviceUuid, t.status, t.message, t.occupancy, t.peakBytes,
                  t.tuningPeakBytes, t.hostBytes, t.measuredAt, t.disturbance);
        t.timing = readTiming(rows);
        readResources(rows, t.resources);
        readJson(rows, t.samplesUs);
    }
}

std::vector<Measured<Trial>> listTrials(const Database& database, const ResultFilter& filter) {
    std::vector<Measured<Trial>> trials;
    forEachTrial(database, filter, [&](const Measured<Trial>& trial) { trials.push_back(trial); });
    return trials;
}

std::int64_t countTrials(const Database& database, RowId run, const std::string& identity) {
    return lookUp<std::int64_t>(database,
                                "SELECT count(*) FROM trials CROSS JOIN run_trials ON trial_id = id WHERE "
                                "identity = ? AND run_id = ?",
                                identity, run)
        .value_or(0);
}

void saveOutcome(Database& database, RowId run, const std::string& identity, const Setup& setup,
                 const Outcome& outcome) {
    database.transaction([&] {
        const auto earlier = listOutcomes(database, {identity, run, std::nullopt});
        if (earlier.empty() || earlier.back().setup != setup || earlier.back().result != outcome) {
            execute(database,
                    "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run,
                    identity, ensureSetup(database, setup), outcome.verdict, outcome.start, outcome.best,
                    Json(outcome.finalists).dump(), outcome.complete, outcome.device, outcome.measuredAt,
                    outcome.note, outcome.otherLaunches, outcome.arch, outcome.hasZeroIndices,
                    outcome.isDisturbed);
        }
    });
}

std::vector<Measured<Outcome>> listOutcomes(const Database& database, const ResultFilter& filter) {
    Statement rows = selectMeasured(
        database,
        "verdict, start_config, best_config, is_complete, device, measured_at, note, other_launches, "
        "arch, has_zero_indices, is_disturbed, finalists",
        "outcomes", "identity = ?1 AND (?2 IS NULL OR setup_id = ?2) AND (?3 IS NULL OR run_id = ?3)");
    rows.with(filter.identity, setupFilter(database, filter), filter.run);
    std::vector<Measured<Outcome>> outcomes;
    for (Measured<Outcome> row; nextRow(rows, row.setup); outcomes.push_back(row)) {
        Outcome& o = row.result;
        rows.read(o.verdict, o.start, o.best, o.complete, o.device, o.measuredAt, o.note, o.otherLaunches,
                  o.arch, o.hasZeroIndices, o.isDisturbed);
        readJson(rows, o.finalists);
    }
    return outcomes;
}

KnownResults knownResults(const Database& database, const std::string& identity, const Setup& setup) {
    const ResultFilter filter{identity, std::nullopt, setup};
    KnownResults known;
    for (auto& trial : listTrials(database, filter)) {
        known.trials.push_back(std::move(trial.result));
    }
    for (auto& outcome : listOutcomes(database, filter)) {
        known.outcome = std::move(outcome.result);
    }
    return known;
}

void saveVerification(Database& database, RowId run, const std::string& identity, const Verification& seen) {
    execute(database, "INSERT INTO verifications VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run, identity,
            seen.status, seen.before, seen.expected, seen.launched, seen.benchmarks, Json(seen.change).dump(),
            seen.deviceModel, seen.measuredAt);
}

std::optional<Verification> latestVerification(const Database& database, RowId run,
                                               const std::string& identity) {
    Statement rows(database, "SELECT status, before_config, expected_config, launched_config, benchmarks, "
                             "device_model, measured_at, change FROM verifications "
                             "WHERE identity = ? AND run_id = ? ORDER BY id DESC");
    Verification seen;
    if (!rows.with(identity, run)
             .next(seen.status, seen.before, seen.expected, seen.launched, seen.benchmarks, seen.deviceModel,
                   seen.measuredAt)) {
        return std::nullopt;
    }
    readJson(rows, seen.change);
    return seen;
}

void saveBuild(Database& database, const std::string& identity, const Build& build) {
    // An experiment with a config that was built as the kernel's own does not take that from it.
    const bool wasOwn = lookUp<int>(database,
                                    "SELECT 1 FROM builds WHERE (identity, arch, compiler, generator, "
                                    "config, is_experiment) = (?, ?, ?, ?, ?, 0)",
                                    identity, build.arch, build.compiler, build.generator, build.config)
                            .has_value();
    const Resources& r = build.resources;
    execute(database, "INSERT OR REPLACE INTO builds VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            identity, build.arch, build.compiler, build.generator, build.config, r.registers,
            r.spillStoreBytes, r.spillLoadBytes, r.stackBytes, r.sharedBytes, build.ptx,
            build.isExperiment && !wasOwn);
}

std::string latestPtx(const Database& database, const std::string& identity) {
    return lookUp<std::string>(database, "SELECT ptx FROM builds WHERE identity = ? ORDER BY id DESC",
                               identity)
        .value_or("");
}

std::optional<Build> latestBuild(const Database& database, const std::string& identity, bool orExperiment) {
    Statement rows(database,
                   "SELECT arch, compiler, generator, config, is_experiment, num_regs, spill_store_bytes, "
                   "spill_load_bytes, stack_bytes, shared_bytes FROM builds "
                   "WHERE identity = ? AND (? OR NOT is_experiment) ORDER BY id DESC");
    Build build;
    if (!rows.with(identity, orExperiment)
             .next(build.arch, build.compiler, build.generator, build.config, build.isExperiment)) {
        return std::nullopt;
    }
    readResources(rows, build.resources);
    return build;
}

void saveCopyRate(Database& database, const CopyRate& rate) {
    execute(database, "INSERT INTO copy_rates VALUES (NULL, ?, ?, ?, ?, ?)", rate.deviceModel,
            rate.deviceUuid, rate.bytesPerUs, rate.copiedBytes, rate.measuredAt);
}

std::optional<CopyRate> latestCopyRate(const Database& database, const std::string& deviceModel,
                                       const std::string& deviceUuid) {
    Statement rows(database, "SELECT device_uuid, bytes_per_us, copied_bytes, measured_at FROM copy_rates "
                             "WHERE device_model = ? ORDER BY device_uuid = ? DESC, id DESC");
    CopyRate rate{deviceModel};
    return rows.with(deviceModel, deviceUuid)
                   .next(rate.deviceUuid, rate.bytesPerUs, rate.copiedBytes, rate.measuredAt)
               ? std::optional(rate)
               : std::nullopt;
}

void saveExecution(Database& database, RowId plan, const Measured<Execution>& execution) {
    database.transaction([&] {
        const Execution& e = execution.result;
        const auto [median, low, high] = columnsOf(e.timing);
        execute(database, "INSERT INTO executions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", plan,
                ensureSetup(database, execution.setup), e.device, e.configs, Json(e.comparisons).dump(),
                median, low, high, e.peakBytes, e.measuredAt);
    });
}

std::vector<Measured<Execution>> listExecutions(const Database& database, RowId plan) {
    Statement rows = selectMeasured(
        database, "device, configs, peak_bytes, measured_at, time_us, low_us, high_us, comparisons",
        "executions", "plan_id = ?");
    rows.with(plan);
    std::vector<Measured<Execution>> executions;
    for (Measured<Execution> row; nextRow(rows, row.setup); executions.push_back(row)) {
        Execution& e = row.result;
        rows.read(e.device, e.configs, e.peakBytes, e.measuredAt);
        e.timing = readTiming(rows);
        readJson(rows, e.comparisons);
    }
    return executions;
}

std::int64_t countTrials(const Database& database, RowId run) {
    return lookUp<std::int64_t>(database, "SELECT count(*) FROM run_trials WHERE run_id = ?", run)
        .value_or(0);
}

} // namespace fusebench
