// A foreach op is the plain op on each member of its lists. The scheduler puts those into one launch.
#include "core/compiler/passes/builder.h"

namespace fusebench {
namespace {

std::string plainTarget(const Node& node) {
    static const std::map<std::string, std::string> renamed{{"norm", "linalg_vector_norm"}};
    const std::string name = node.opName().substr(std::string_view("_foreach_").size());
    if (name.ends_with('_') || (name.starts_with("addc") && node.overload() == "Tensor")) {
        throw Unsupported("this form of a foreach op is not compiled");
    }
    return "aten." + (renamed.contains(name) ? renamed.at(name) : name) + ".default";
}

} // namespace

std::optional<Results> decodeForeach(Builder& builder) {
    const Node& node = builder.node();
    if (!node.opName().starts_with("_foreach_")) {
        return std::nullopt;
    }
    const auto list = std::ranges::find(node.arguments, Term::Kind::List, &Term::kind);
    if (list == node.arguments.end() || list->items.empty()) {
        throw Unsupported("it has no tensors");
    }
    Results results;
    while (results.size() < list->items.size()) {
        Node part{.name = node.name, .target = plainTarget(node)};
        for (const Term& argument : node.arguments) {
            if (argument.is(Term::Kind::List) && argument.items.size() != list->items.size()) {
                throw Unsupported("its lists differ in length");
            }
            part.arguments.push_back(argument.is(Term::Kind::List) ? argument.items[results.size()]
                                                                   : argument);
        }
        Builder partBuilder = builder.forPart(part);
        results.push_back(decodeOp(partBuilder).at(0));
    }
    return results;
}

} // namespace fusebench
