#include "core/store/graph_json.h"

#include "core/support/json.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {

/// An integer, or [kind, integer, text, items]. A real is kept as text, since JSON has no infinity.
void to_json(Json& json, const Term& term) {
    if (term.is(Term::Kind::Integer)) {
        json = term.integer;
    } else {
        json =
            Json::array({term.kind, term.integer,
                         term.is(Term::Kind::Real) ? fmt::format("{}", term.real) : term.text, term.items});
    }
}

void from_json(const Json& json, Term& term) {
    if (json.is_number_integer()) {
        term = Term::ofInteger(json.get<int64_t>());
        return;
    }
    json.at(0).get_to(term.kind);
    json.at(1).get_to(term.integer);
    json.at(2).get_to(term.text);
    json.at(3).get_to(term.items);
    if (term.is(Term::Kind::Real)) {
        term = Term::ofScalar(Scalar::ofReal(parseReal(term.text).value()));
    }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorType, dtype, sizes, strides, offset, storage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, file, line, function, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, name, kind, target, arguments, tensor, symbol, source, line,
                                   modulePath, isDonated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph, file, phase, nodes, outputs, hints, hasLayouts)

std::string graphToJson(const Graph& graph) {
    return dumpJson(graph);
}

Graph graphFromJson(std::string_view text) {
    try {
        return Json::parse(text).get<Graph>();
    } catch (const std::exception& error) {
        throw WorkError(fmt::format("a stored graph is damaged: {}", error.what()));
    }
}

} // namespace fusebench
