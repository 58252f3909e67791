#include "core/store/plans.h"

#include "core/plan/trial_json.h"
#include "core/store/sql.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cost, timeUs, spillBytes, config, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contest, names, costs, measuredOn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanInputs, bindings, settings, fuse, split, costs, measuredOn)
// The stored format has its own name for one member of each.
#define STORED(Type, key, member, ...)                                                                       \
    inline void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {                                \
        nlohmann_json_j[key] = nlohmann_json_t.member;                                                       \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                             \
    }                                                                                                        \
    inline void from_json(const Json& nlohmann_json_j,                                                       \
                          Type& nlohmann_json_t) { /* NOLINT(bugprone-macro-parentheses) */                  \
        nlohmann_json_j.at(key).get_to(nlohmann_json_t.member);                                              \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))                           \
    }
STORED(PlanFacts, "stepsKnown", callsKnown, isStraight, graphId, nodesBeforeFusion, nodesAfterFusion, gaps)
STORED(SchedulerNode, "step", call, name, group, origins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, buffer, isWrite, bytes, name, index)

namespace {

/// Gives `row` the table and the columns of each part of the plan.
template <class Row> void forEachRow(const Plan& plan, const Row& row) {
    for (int i = 0; const Buffer& b : plan.buffers) {
        row("buffers", i++, b.name, b.role, b.bytes, b.firstCall, b.lastCall);
    }
    for (int i = 0; const Kernel& k : plan.kernels) {
        const TritonCode code = k.imported();
        row("kernels", i++, k.name, k.kind, k.identity, k.shape, k.launchesPerCall, k.bytesMoved, code.source,
            code.path, code.chosenConfig, code.variant);
    }
    for (int i = 0; const Call& s : plan.calls) {
        row("steps", i++, s.name, s.kernel, dumpJson(s.nodes), dumpJson(s.reads), dumpJson(s.writes), s.note,
            dumpJson(s.transfers), dumpJson(s.ops));
    }
    for (int i = 0; const Decision& d : plan.decisions) {
        row("decisions", i++, d.kind, d.first, d.second, d.verdict, d.basis, d.rule, d.reason, d.bytesSaved,
            d.round, d.overturned, d.derived, d.logged, d.setting, d.firstCall, d.secondCall,
            dumpJson(d.contest));
    }
}

std::string contentHash(const Plan& plan) {
    std::string text = dumpJson(plan.inputs) + dumpJson(plan.facts) + dumpJson(plan.schedulerNodes);
    forEachRow(plan, [&](const auto&... columns) { text += dumpJson(Json::array({columns...})); });
    return sha256(text);
}

void insertParts(Database& database, RowId id, const Plan& plan) {
    std::map<std::string, Statement> statements;
    forEachRow(plan, [&](const std::string& table, const auto&... columns) {
        if (!statements.contains(table)) {
            const std::vector<std::string> marks(1 + sizeof...(columns), "?");
            statements.try_emplace(table, database,
                                   "INSERT INTO " + table + " VALUES (" + join(marks, ", ") + ")");
        }
        statements.at(table).with(id, columns...).next();
    });
}

} // namespace

RowId savePlan(Database& database, RowId graph, const Plan& plan) {
    const std::string hash = contentHash(plan);
    RowId id = 0;
    database.transaction([&] {
        bool isCurrent = false;
        Statement(database,
                  "SELECT id, is_current FROM plans WHERE graph_id = ? AND origin = ? AND content_hash = ?")
            .with(graph, plan.origin, hash)
            .next(id, isCurrent);
        if (id == 0) {
            id = insert(database, "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?)", graph,
                        plan.origin, dumpJson(plan.inputs), dumpJson(plan.facts),
                        dumpJson(plan.schedulerNodes), hash, timestamp());
            insertParts(database, id, plan);
        }
        if (!isCurrent) {
            // Inductor made one plan. An earlier row for it was read from fewer of its files.
            execute(database,
                    "DELETE FROM plans WHERE graph_id = ? AND origin = 'inductor' AND origin = ? AND id != ?",
                    graph, plan.origin, id);
            execute(database, "UPDATE plans SET is_current = 0 WHERE graph_id = ? AND origin = ?", graph,
                    plan.origin);
            execute(database, "UPDATE plans SET is_current = 1 WHERE id = ?", id);
        }
    });
    return id;
}

void retireNativePlans(Database& database, RowId graph) {
    execute(database, "UPDATE plans SET is_current = 0 WHERE graph_id = ? AND origin = 'native'", graph);
}

std::vector<std::vector<std::string>> callsOfOtherPlans(const Database& database, RowId model, RowId plan) {
    Statement rows(database,
                   "SELECT position, s.name FROM graphs g JOIN plans p ON graph_id = g.id JOIN steps s ON "
                   "plan_id = p.id "
                   "WHERE model_id = ? AND origin = 'inductor' AND p.id != ? ORDER BY p.id, position");
    rows.with(model, plan);
    std::vector<std::vector<std::string>> plans;
    std::string name;
    for (int position = 0; rows.next(position, name);) {
        (position == 0 ? plans.emplace_back() : plans.back()).push_back(name);
    }
    return plans;
}

std::vector<PlanRecord> listPlans(const Database& database, RowId graph) {
    Statement rows(database,
                   "SELECT id, origin, inputs, is_current FROM plans WHERE graph_id = ? ORDER BY id");
    rows.with(graph);
    std::vector<PlanRecord> plans;
    std::string inputs;
    for (PlanRecord plan; rows.next(plan.id, plan.origin, inputs, plan.isCurrent);) {
        Json::parse(inputs).get_to(plan.inputs);
        plans.push_back(plan);
    }
    return plans;
}

std::optional<PlanRecord> currentPlan(const Database& database, RowId graph, Origin origin) {
    for (const PlanRecord& plan : listPlans(database, graph)) {
        if (plan.isCurrent && plan.origin == origin) {
            return plan;
        }
    }
    return std::nullopt;
}

Plan loadPlan(const Database& database, const PlanRecord& record) {
    Plan plan{.origin = record.origin, .inputs = record.inputs};
    const auto select = [&](const std::string& columnsAndTable) {
        Statement rows(database, "SELECT " + columnsAndTable + " WHERE plan_id = ? ORDER BY position");
        rows.with(record.id);
        return rows;
    };
    Statement buffers = select("name, role, bytes, first_step, last_step FROM buffers");
    for (Buffer b; buffers.next(b.name, b.role, b.bytes, b.firstCall, b.lastCall);) {
        plan.buffers.push_back(b);
    }
    Statement kernels = select("name, kind, identity, shape, launches_per_step, bytes_moved, source, path, "
                               "chosen_config, variant FROM kernels");
    TritonCode code;
    for (Kernel k; kernels.next(k.name, k.kind, k.identity, k.shape, k.launchesPerCall, k.bytesMoved,
                                code.source, code.path, code.chosenConfig, code.variant);) {
        if (!code.variant.empty()) {
            k.code = code;
        } else if (plan.origin == Origin::Inductor) {
            k.code = ForeignCode{code.source, code.path};
        }
        plan.kernels.push_back(k);
    }
    Statement calls = select("name, kernel, nodes, reads, writes, note, transfers, ops FROM steps");
    std::array<std::string, 5> lists;
    for (Call s; calls.next(s.name, s.kernel, lists[0], lists[1], lists[2], s.note, lists[3], lists[4]);) {
        Json::parse(lists[0]).get_to(s.nodes);
        Json::parse(lists[1]).get_to(s.reads);
        Json::parse(lists[2]).get_to(s.writes);
        Json::parse(lists[3]).get_to(s.transfers);
        Json::parse(lists[4]).get_to(s.ops);
        plan.calls.push_back(s);
    }
    Statement decisions =
        select("kind, first, second, verdict, class, rule, reason, bytes_saved, round, overturned, "
               "derived, logged, setting, first_step, second_step, contest FROM decisions");
    for (Decision d; decisions.next(d.kind, d.first, d.second, d.verdict, d.basis, d.rule, d.reason,
                                    d.bytesSaved, d.round, d.overturned, d.derived, d.logged, d.setting,
                                    d.firstCall, d.secondCall, lists[0]);) {
        Json::parse(lists[0]).get_to(d.contest);
        plan.decisions.push_back(d);
    }
    Statement(database, "SELECT facts, scheduler_nodes FROM plans WHERE id = ?")
        .with(record.id)
        .next(lists[0], lists[1]);
    Json::parse(lists[0]).get_to(plan.facts);
    Json::parse(lists[1]).get_to(plan.schedulerNodes);
    return plan;
}

} // namespace fusebench
