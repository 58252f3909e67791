#include "core/formats/python/fx_readable.h"

#include "core/formats/files/limits.h"
#include "core/formats/python/fx_annotation.h"
#include "core/formats/python/python_expression.h"
#include "core/formats/python/python_lines.h"
#include "core/graph/bind.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/core.h>
#include <unordered_map>

namespace fusebench {
namespace {

using Kind = Term::Kind;

bool isAttributeOfSelf(const Term& term) {
    switch (term.kind) {
    case Kind::Name:
        return term.text.starts_with("self.");
    case Kind::Call:
        return term.text == "getattr" && !term.items.empty() &&
               (term.items[0].text == "self" || isAttributeOfSelf(term.items[0]));
    case Kind::Attribute:
        return isAttributeOfSelf(term.items[0]);
    default:
        return false;
    }
}

/// Python has no literals for these.
std::optional<double> nonFiniteValue(const Term& term) {
    std::string name = term.is(Kind::Name) ? term.text : "";
    if (term.is(Kind::Call) && term.text == "float" && term.items.size() == 1 &&
        term.items[0].is(Kind::String)) {
        name = term.items[0].text;
    }
    for (const char* module : {"math.", "torch."}) {
        name = name.starts_with(module) ? name.substr(name.find('.') + 1) : name;
    }
    return name == "inf" || name == "-inf" || name == "nan" ? parseReal(name) : std::nullopt;
}

/// A node has a line of its own, so counting them refuses a huge graph long before parsing would.
void checkNodeCount(std::string_view text, const std::string& file) {
    for (int64_t nodes = 0; !text.empty();) {
        const size_t end = std::min(text.find('\n'), text.size() - 1);
        const std::string_view line = trim(text.substr(0, end));
        if (line.starts_with("return ")) {
            return;
        }
        nodes += !line.starts_with('#') && line.find(" = ") != std::string_view::npos ? 1 : 0;
        limits::graphNodes.check(nodes, file);
        text.remove_prefix(end + 1);
    }
}

class GraphReader {
public:
    /// Returns true at the return statement.
    bool readLine(const LogicalLine& line) {
        line_ = line.number;
        if (line.statements.empty()) {
            readComment(line.comment);
        }
        for (const std::string& statement : line.statements) {
            if (statement.starts_with("def ")) {
                readParameters(statement);
            } else if (statement.starts_with("return") && !isPythonIdentifier(statement.substr(5, 2))) {
                readOutputs(parsePythonExpression(statement.substr(6)));
                return true;
            } else if (statement == "return") {
                throw InputError("the return statement has no value; the file may be cut off");
            } else {
                readAssignment(statement);
            }
        }
        return false;
    }

    Graph take() { return std::move(graph_); }

private:
    void readComment(std::string_view comment) {
        if (auto source = parseSourceComment(comment)) {
            source_ = std::move(source);
        } else if (comment.find("No stacktrace found") != std::string_view::npos) {
            source_.reset();
        }
    }

    /// A node from "name" or "name: annotation".
    Node declare(std::string_view declaration, NodeKind kind) const {
        const size_t colon = declaration.find(':');
        Node node{.name = std::string(trim(declaration.substr(0, colon))), .kind = kind, .line = line_};
        if (!isPythonIdentifier(node.name)) {
            throw InputError(
                fmt::format("expected a node's name, but found '{}'", singleLine(declaration.substr(0, 40))));
        }
        if (colon != std::string_view::npos) {
            applyAnnotation(declaration.substr(colon + 1), node);
        }
        return node;
    }

    /// A value that is only computed with may be larger than any memory, as a mask over a long context is.
    static void checkSizes(const TensorType& type, bool isStored) {
        checkRank(type.sizes.size());
        Sizes sizes;
        for (const Term& size : type.sizes) {
            sizes.push_back(size.is(Term::Kind::Integer) ? std::max<int64_t>(size.integer, 0) : 1);
        }
        checkedMultiply(product(sizes), elementBytes(type.dtype));
        if (isStored && !type.strides) {
            checkSize(View::contiguous(type.dtype, sizes));
        }
    }

    void add(Node node) {
        if (node.tensor) {
            checkSizes(*node.tensor, node.kind == NodeKind::Placeholder);
        }
        if (!ids_.emplace(node.name, count(graph_.nodes)).second) {
            throw InputError(node.name + " is defined twice");
        }
        graph_.nodes.push_back(std::move(node));
        limits::graphNodes.check(count(graph_.nodes));
    }

    void readParameters(std::string_view header) {
        const size_t open = header.find('(');
        const size_t close = header.rfind(')');
        if (!graph_.nodes.empty() || open == std::string_view::npos || close == std::string_view::npos) {
            throw InputError("forward() ends without a return statement");
        }
        for (const auto parameter : splitOutsideBrackets(header.substr(open + 1, close - open - 1), ',')) {
            if (!parameter.empty() && parameter != "self") {
                add(declare(splitOutsideBrackets(parameter, '=')[0], NodeKind::Placeholder));
            }
        }
    }

    /// Exported graphs take a tree of inputs, declare its leaves, and then unpack it into them.
    void readUnpacking(std::string_view targets) {
        for (const auto target : splitOutsideBrackets(targets, ',')) {
            if (!target.empty()) {
                Node node = declare(target, NodeKind::Placeholder);
                const auto declared = declared_.find(node.name);
                ids_.erase(node.name);
                add(declared != declared_.end() ? declared->second : node);
            }
        }
    }

    void readAssignment(std::string_view statement) {
        const auto parts = splitOutsideBrackets(statement, '=');
        if (parts.size() == 1) {
            if (statement.find(':') == std::string_view::npos) {
                throw InputError(
                    fmt::format("expected 'name = op(...)', but found '{}'; the file may be cut off",
                                singleLine(statement.substr(0, 40))));
            }
            const Node node = declare(statement, NodeKind::Placeholder);
            declared_[node.name] = node;
            return;
        }
        Term value = parsePythonExpression(parts.back());
        if (value.is(Kind::None)) {
            return;
        }
        if (value.is(Kind::Call) && value.text.ends_with("tree_flatten_spec")) {
            graph_.nodes.clear();
            ids_.clear();
            readUnpacking(parts[0]);
            return;
        }
        Node node = declare(parts[0], isAttributeOfSelf(value) ? NodeKind::Attribute : NodeKind::Call);
        node.source = source_;
        if (node.kind == NodeKind::Attribute) {
            node.target = value.toString();
        } else {
            setCall(node, std::move(value));
        }
        add(std::move(node));
    }

    void setCall(Node& node, Term value) const {
        constexpr std::string_view opPrefix = "torch.ops.";
        // "x.sum(1)" and "x.shape" start with a node; "torch.sum(x, 1)" does not.
        const std::string owner = value.text.substr(0, value.text.find('.'));
        if ((value.is(Kind::Call) || value.is(Kind::Name)) && ids_.contains(owner)) {
            node.target =
                owner == value.text ? "aten.alias.default" : "Tensor" + value.text.substr(owner.size());
            value.items.insert(value.items.begin(), Term::of(Kind::Name, owner));
        } else if (value.is(Kind::Call)) {
            node.target = value.text.substr(value.text.starts_with(opPrefix) ? opPrefix.size() : 0);
        } else if (value.is(Kind::Subscript)) {
            node.target = "getitem";
        } else if (value.is(Kind::Operator)) {
            node.target = "operator." + value.text;
        } else {
            node.target = "constant";
            value = Term::of(Kind::List, "", {value});
        }
        for (Term& argument : value.items) {
            resolve(argument);
        }
        node.arguments = std::move(value.items);
    }

    /// Turns names into nodes and numbers.
    void resolve(Term& term) const {
        if (const auto found = ids_.find(term.text); term.is(Kind::Name) && found != ids_.end()) {
            term.kind = Kind::Node;
            term.integer = found->second;
        } else if (const auto value = nonFiniteValue(term)) {
            term = Term::ofScalar(Scalar::ofReal(*value));
        } else if (term.is(Kind::Name) && isPythonIdentifier(term.text) && term.text != "Ellipsis") {
            throw InputError(term.text + " is used but never defined");
        }
        for (Term& item : term.items) {
            resolve(item);
        }
        if (term.is(Kind::Operator) && term.text == "-" && term.items.size() == 1 &&
            term.items[0].is(Kind::Real)) {
            term = Term::ofScalar(Scalar::ofReal(-term.items[0].real));
        }
    }

    void readOutputs(Term value) {
        if (value.is(Kind::Call) && value.text.ends_with("tree_unflatten") && !value.items.empty()) {
            readOutputs(value.items[0]);
        } else if (value.is(Kind::List)) {
            for (const Term& item : value.items) {
                readOutputs(item);
            }
        } else {
            resolve(value);
            graph_.outputs.push_back(std::move(value));
        }
    }

    Graph graph_;
    std::unordered_map<std::string, NodeId> ids_;
    std::unordered_map<std::string, Node> declared_;
    std::optional<SourceLine> source_;
    int line_ = 0;
};

} // namespace

Graph readFxGraph(std::string_view text, const std::string& file) {
    const auto start = findLineStartingWith(text, "def forward(");
    if (!start) {
        throw InputError(file, 0, "not an FX graph: there is no 'def forward('");
    }
    checkNodeCount(text.substr(*start), file);
    PythonLines lines(text, *start, file);
    GraphReader reader;
    int lastLine = 0;
    while (const auto line = lines.next()) {
        lastLine = line->number;
        try {
            if (reader.readLine(*line)) {
                Graph graph = reader.take();
                graph.file = file;
                return graph;
            }
        } catch (const InputError& error) {
            throw InputError(file, line->number, error.what());
        }
    }
    throw InputError(file, lastLine, "forward() has no return statement; the file is cut off");
}

} // namespace fusebench
