#include "core/formats/python/fx_annotation.h"

#include "core/formats/files/limits.h"
#include "core/formats/python/python_expression.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// Takes a leading "[a, b]" off the text.
std::vector<Term> takeList(std::string_view& text) {
    const size_t end = text.find(']');
    const Term list = parsePythonExpression(text.substr(0, end == std::string_view::npos ? end : end + 1));
    text.remove_prefix(end + 1);
    return list.items;
}

} // namespace

void applyAnnotation(std::string_view annotation, Node& node) {
    std::string_view text = trim(annotation);
    if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'')) {
        text = trim(text.substr(1, text.size() - 2));
    }
    if (text.starts_with("Sym(") && text.ends_with(')')) {
        node.symbol = parsePythonExpression(text.substr(3));
        return;
    }
    const size_t bracket = text.find('[');
    const auto dtype = findByName<DType>(text.substr(0, bracket));
    if (bracket == std::string_view::npos || !dtype) {
        return;
    }
    text.remove_prefix(bracket);
    TensorType type{.dtype = *dtype, .sizes = takeList(text)};
    if (text.starts_with('[')) {
        type.strides = takeList(text);
        if (type.strides->size() != type.sizes.size()) {
            throw InputError("the type of " + node.name + " has not as many strides as sizes");
        }
    }
    node.tensor = std::move(type);
}

std::optional<SourceLine> parseSourceComment(std::string_view comment) {
    constexpr std::string_view opening = "File: ";
    constexpr std::string_view codeMark = ", code:";
    const size_t start = comment.find(opening);
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string kept = toValidUtf8(comment.substr(start + opening.size(), limits::longestCommentBytes));
    comment = kept;
    SourceLine source;
    if (const size_t code = comment.find(codeMark); code != std::string_view::npos) {
        source.code = trim(comment.substr(code + codeMark.size()));
        comment = comment.substr(0, code);
    }
    const size_t colon = comment.rfind(':');
    if (colon == std::string_view::npos) {
        return std::nullopt;
    }
    source.file = comment.substr(0, colon);
    const auto words = split(comment.substr(colon + 1), ' ');
    source.line = static_cast<int>(parseInteger(words[0]).value_or(0));
    source.function = words.size() >= 3 ? words[2] : "";
    return source;
}

} // namespace fusebench
