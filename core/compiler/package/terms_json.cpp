#include "core/compiler/package/terms_json.h"

#include "core/graph/bind.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

Json describeType(const Node& node) {
    return node.tensor ? Json::array({torchName(node.tensor->dtype), viewOf(*node.tensor).sizes}) : Json();
}

} // namespace

Json describeNumber(const Scalar& number) {
    if (number.dtype == DType::Bool) {
        return number.integer != 0;
    }
    if (!isFloating(number.dtype)) {
        return number.integer;
    }
    return std::isfinite(number.real) ? Json(number.real) : Json{{"float", fmt::format("{}", number.real)}};
}

Json describeTerm(const Term& term, const std::function<Json(const Term& node)>& describeNode) {
    if (const auto number = term.number()) {
        return describeNumber(*number);
    }
    if (term.is(Term::Kind::None) || term.is(Term::Kind::String)) {
        return term.is(Term::Kind::None) ? Json() : Json(term.text);
    }
    if (term.is(Term::Kind::List)) {
        Json items = Json::array();
        for (const Term& item : term.items) {
            items.push_back(describeTerm(item, describeNode));
        }
        return items;
    }
    if (term.is(Term::Kind::Node)) {
        return describeNode(term);
    }
    if (constexpr std::string_view prefix = "torch.";
        term.is(Term::Kind::Name) && term.text.starts_with(prefix)) {
        return {{"torch", term.text.substr(prefix.size())}};
    }
    if (const Term* type = findArgument(term.items, 0, "type");
        term.is(Term::Kind::Call) && term.text.ends_with("device") && type != nullptr) {
        return {{"device", type->text}};
    }
    throw WorkError(
        fmt::format("an op that is left to PyTorch takes {}, which cannot be passed on", term.toString()));
}

Json describeContent(const Graph& graph) {
    Json nodes = Json::array();
    std::map<NodeId, size_t> positions;
    const auto describe = [&](const Term& term) {
        return describeTerm(term, [&](const Term& node) {
            return Json{{"node", positions.at(static_cast<NodeId>(node.integer))}};
        });
    };
    try {
        for (NodeId id = 0; id < count(graph.nodes); ++id) {
            const Node& node = graph.nodes[id];
            const bool isNumber = node.symbol && node.symbol->number(); // Its users have it as a number.
            if (isNumber || node.opName() == "_assert_scalar") {
                continue;
            }
            Json arguments = Json::array();
            Json keywords = Json::object();
            for (const Term& argument : node.kind == NodeKind::Call ? node.arguments : std::vector<Term>()) {
                if (argument.is(Term::Kind::Keyword)) {
                    keywords[argument.text] = describe(argument.items.at(0));
                } else {
                    arguments.push_back(describe(argument));
                }
            }
            positions[id] = nodes.size();
            const std::string op = node.kind == NodeKind::Call ? node.target : nameOf(node.kind);
            nodes.push_back(Json::array({op, describeType(node), arguments, keywords}));
        }
        return {{"nodes", nodes}, {"outputs", describe(Term::of(Term::Kind::List, "", graph.outputs))}};
    } catch (const WorkError&) {
        return {};
    }
}

} // namespace fusebench
