#include "core/store/plans.h"

#include "core/store/sql.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanInputs, bindings, settings)

namespace {

std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Gives `row` the table and the columns of each part of the plan.
template <class Row> void forEachRow(const Plan& plan, const Row& row) {
    for (int i = 0; const Buffer& b : plan.buffers) {
        row("buffers", i++, b.name, b.role, b.bytes, b.firstStep, b.lastStep);
    }
    for (int i = 0; const Kernel& k : plan.kernels) {
        row("kernels", i++, k.name, k.kind, k.identity, k.shape, k.launchesPerStep, k.bytesMoved);
    }
    for (int i = 0; const Step& s : plan.steps) {
        row("steps", i++, s.name, s.kernel, dump(s.nodes), dump(s.reads), dump(s.writes), s.note);
    }
    for (int i = 0; const Decision& d : plan.decisions) {
        row("decisions", i++, d.kind, d.first, d.second, d.verdict, d.basis, d.rule, d.reason, d.bytesSaved,
            d.round, d.overturned);
    }
}

std::string contentHash(const Plan& plan) {
    std::string text = dump(plan.inputs);
    forEachRow(plan, [&](const auto&... columns) { text += dump(Json::array({columns...})); });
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
            id = insert(database, "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, 0, ?)", graph, plan.origin,
                        dump(plan.inputs), hash, timestamp());
            insertParts(database, id, plan);
        }
        if (!isCurrent) {
            execute(database, "UPDATE plans SET is_current = 0 WHERE graph_id = ? AND origin = ?", graph,
                    plan.origin);
            execute(database, "UPDATE plans SET is_current = 1 WHERE id = ?", id);
        }
    });
    return id;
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
    for (Buffer b; buffers.next(b.name, b.role, b.bytes, b.firstStep, b.lastStep);) {
        plan.buffers.push_back(b);
    }
    Statement kernels = select("name, kind, identity, shape, launches_per_step, bytes_moved FROM kernels");
    for (Kernel k; kernels.next(k.name, k.kind, k.identity, k.shape, k.launchesPerStep, k.bytesMoved);) {
        plan.kernels.push_back(k);
    }
    Statement steps = select("name, kernel, nodes, reads, writes, note FROM steps");
    std::array<std::string, 3> lists;
    for (Step s; steps.next(s.name, s.kernel, lists[0], lists[1], lists[2], s.note);) {
        Json::parse(lists[0]).get_to(s.nodes);
        Json::parse(lists[1]).get_to(s.reads);
        Json::parse(lists[2]).get_to(s.writes);
        plan.steps.push_back(s);
    }
    Statement decisions = select(
        "kind, first, second, verdict, class, rule, reason, bytes_saved, round, overturned FROM decisions");
    for (Decision d; decisions.next(d.kind, d.first, d.second, d.verdict, d.basis, d.rule, d.reason,
                                    d.bytesSaved, d.round, d.overturned);) {
        plan.decisions.push_back(d);
    }
    return plan;
}

} // namespace fusebench
