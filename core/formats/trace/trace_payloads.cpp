#include "core/formats/trace/trace_payloads.h"

#include "core/support/text.h"

#include <algorithm>
#include <cctype>

namespace fusebench {
namespace {

constexpr size_t npos = std::string_view::npos;

/// What follows `before`, up to the first of the characters `stops`. Empty if `before` is missing.
std::string_view after(std::string_view text, std::string_view before, std::string_view stops) {
    const size_t at = text.find(before);
    text = at == npos ? std::string_view() : text.substr(at + before.size());
    return text.substr(0, text.find_first_of(stops));
}

int lineNumber(std::string_view text) {
    return static_cast<int>(parseInteger(trim(text)).value_or(0));
}

bool isAlphanumeric(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

/// Dynamo's name for an input: each run of other characters becomes one underscore.
std::string dynamoName(std::string_view source) {
    std::string name;
    for (const char c : source) {
        if (isAlphanumeric(c) || !name.ends_with('_')) {
            name += isAlphanumeric(c) ? c : '_';
        }
    }
    return name;
}

/// "ln.weight" for "L['self']._modules['ln']._parameters['weight']". A root other than `self`, or Dynamo's
/// `fn`, stays, since a function may use several models. Empty for anything but a plain path.
std::string parameterPath(std::string_view source) {
    if (source.find('(') != npos) {
        return {};
    }
    std::vector<std::string> parts;
    source.remove_prefix(std::min(source.find('['), source.size()));
    while (!source.empty()) {
        const size_t end = std::min(source.find_first_of(".[]'"), source.size());
        const std::string_view part = source.substr(0, end);
        source.remove_prefix(std::min(end + 1, source.size()));
        if (part == "__self__" || ((part == "self" || part == "fn") && parts.empty())) {
            parts.clear();
        } else if (!part.empty() && part != "_modules" && part != "_parameters" && part != "_buffers" &&
                   part != "_orig_mod" && part != "__dict__") {
            parts.emplace_back(part);
        }
    }
    return join(parts, ".");
}

/// Symbolic sizes may be renamed or specialised between Dynamo and AOTAutograd.
bool typesAgree(std::string_view first, std::string_view second) {
    const auto isStatic = [](std::string_view type) {
        return type.find('[') != npos && type.find_first_not_of("0123456789[], ", type.find('[')) == npos;
    };
    return !isStatic(first) || (!second.starts_with("Sym") && !isStatic(second)) || first == second;
}

/// The user's innermost frame: the last of the first traceback, since Dynamo's own follows it.
void takeUserFrame(std::string_view text, TraceEvent& event) {
    const std::vector<std::string_view> lines = split(text.substr(0, text.find("\nTraceback (most")), '\n');
    const std::string file = event.file;
    const int line = event.line;
    for (size_t at = 0; at < lines.size(); ++at) {
        const std::string_view frameFile = after(lines[at], "  File \"", "\"");
        const int frameLine = lineNumber(after(lines[at], "\", line ", ","));
        if (frameFile.empty() || (!file.empty() && (frameFile != file || frameLine != line))) {
            continue;
        }
        event.file = frameFile;
        event.line = frameLine;
        const bool hasCode = at + 1 < lines.size() && lines[at + 1].starts_with("    ");
        event.code = hasCode ? trim(lines[at + 1]) : "";
    }
}

} // namespace

WrapperLabel wrapperLabel(std::string_view wrapper) {
    constexpr size_t headBytes = 4096;
    const std::string_view label = after(wrapper.substr(0, headBytes), "# AOT ID: ['", "'");
    return {std::string(label.substr(0, label.find('_'))),
            findByName<Phase>(after(label, "_", "")).value_or(Phase::Unknown)};
}

std::string torchVersionIn(std::string_view runnable) {
    return std::string(trim(after(runnable, "# torch version: ", "\n")));
}

std::string gpuIn(std::string_view runnable) {
    const size_t at = runnable.find("# GPU Hardware Info:");
    return at == npos ? "" : std::string(trim(after(runnable.substr(at), "\n# ", ":\n")));
}

std::vector<int> donatedInputsIn(std::string_view metadata) {
    std::vector<int> positions;
    for (const std::string_view item : split(after(metadata, " bw_donated_idxs=[", "]"), ',')) {
        if (const auto position = parseInteger(trim(item))) {
            positions.push_back(static_cast<int>(*position));
        }
    }
    return positions;
}

TraceEvent parseGraphBreak(std::string_view text) {
    TraceEvent event{.kind = TraceEvent::Kind::GraphBreak, .detail = std::string(trim(text))};
    const std::string_view place = after(text, "Graph break in user code at ", "\n");
    if (const size_t colon = place.rfind(':'); colon != npos) {
        event.file = place.substr(0, colon);
        event.line = lineNumber(place.substr(colon + 1));
    }
    takeUserFrame(text, event);

    // Since 2.7 the line above the explanation names the cause; "Reason" may only say where it struck.
    std::string_view reason = after(text, "Reason: ", "\n");
    if (const size_t explanation = text.find("\n  Explanation: "); explanation != npos) {
        reason = text.substr(0, explanation);
        reason.remove_prefix(reason.rfind('\n') + 1);
    } else if (reason.empty()) {
        reason = after(text, "Unsupported: ", "\n");
    }
    reason = reason.empty() ? after(trim(text), "", "\n") : reason;
    for (const std::string_view label : {"Reason: ", "Unsupported: "}) {
        if (const size_t at = reason.find(label); at != npos) {
            reason.remove_prefix(at + label.size());
        }
    }
    event.reason = singleLine(reason);
    return event;
}

std::vector<TracePlaceholder> placeholdersOf(std::string_view graph) {
    constexpr std::string_view opening = "def forward(";
    const size_t start = graph.find(opening);
    std::string_view rest = start == npos ? std::string_view() : graph.substr(start + opening.size());
    std::vector<TracePlaceholder> placeholders;
    while (!rest.empty() && rest[0] != ')') {
        size_t length = 1;
        if (rest[0] == '#') {
            const std::string_view comment = after(rest, "", "\n");
            const auto index = parseInteger(after(comment, "# PlainAOTInput(idx=", ")"));
            if (index && !placeholders.empty()) {
                placeholders.back().dynamoIndex = static_cast<int>(*index);
            }
            length = comment.size();
        } else if (rest[0] == '"') {
            const std::string_view type = after(rest, "\"", "\"");
            if (!placeholders.empty()) {
                placeholders.back().type = type.substr(0, std::min(type.find(']'), type.size()) + 1);
            }
            length = type.size() + 2;
        } else if (rest[0] == ':' && !rest.starts_with(": \"")) {
            length = after(rest, "", ",)").size();
        } else if (isAlphanumeric(rest[0]) || rest[0] == '_') {
            const std::string_view name = after(rest, "", ":,) \n");
            if (name != "self") {
                placeholders.push_back({std::string(name)});
            }
            length = name.size();
        }
        rest.remove_prefix(std::min(length, rest.size()));
    }
    return placeholders;
}

void InputSources::addSource(std::string_view source) {
    if (source.find("._parameters[") == npos && source.find("._buffers[") == npos) {
        return;
    }
    const std::string path = parameterPath(source);
    const auto [entry, isNew] = paths_.emplace(dynamoName(source), path);
    if (!isNew && entry->second != path) {
        entry->second.clear();
    }
}

std::map<std::string, std::string> InputSources::of(std::string_view forwardGraph) const {
    std::vector<TracePlaceholder> inputs = placeholdersOf(forwardGraph);
    const auto isNoted = [](const TracePlaceholder& input) { return input.dynamoIndex.has_value(); };
    if (std::any_of(inputs.begin(), inputs.end(), isNoted)) {
        // The others are AOTAutograd's own, such as effect tokens and random states.
        std::erase_if(inputs, std::not_fn(isNoted));
    }
    if (inputs.size() != dynamoInputs_.size()) {
        return {};
    }
    std::map<std::string, std::string> sources;
    for (size_t at = 0; at < inputs.size(); ++at) {
        const size_t index = static_cast<size_t>(inputs[at].dynamoIndex.value_or(static_cast<int>(at)));
        if (index >= dynamoInputs_.size() || !typesAgree(dynamoInputs_[index].type, inputs[at].type)) {
            return {};
        }
        const auto path = paths_.find(dynamoInputs_[index].name);
        if (path != paths_.end() && !path->second.empty()) {
            sources.emplace(inputs[at].name, path->second);
        }
    }
    return sources;
}

} // namespace fusebench
