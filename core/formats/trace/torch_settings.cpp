#include "core/formats/trace/torch_settings.h"

#include "core/formats/files/limits.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

bool isPlainWord(std::string_view text, size_t longest) {
    return !text.empty() && text.size() <= longest && std::ranges::all_of(text, [](unsigned char each) {
        return std::isalnum(each) != 0 || each == '_' || each == '.' || each == '-' || each == '+';
    });
}

void add(NamedSettings& settings, const std::string& name, std::string_view value) {
    constexpr size_t longestName = 120;
    constexpr size_t longestValue = 32;
    // Capture sets the first two itself, and a key or a tag may be private.
    const auto isMentioned = [&](const char* word) { return name.find(word) != std::string::npos; };
    const bool isLeftOut =
        std::ranges::any_of(std::array{".trace.", "cache", "key", "tag", "name"}, isMentioned);
    if (!isLeftOut && isPlainWord(name, longestName) && isPlainWord(value, longestValue)) {
        settings[name] = value;
    }
}

std::string asPython(const Json& value) {
    if (value.is_boolean()) {
        return value.get<bool>() ? "True" : "False";
    }
    if (value.is_string()) {
        return value.get<std::string>();
    }
    return value.is_null() ? "None" : dumpJson(value);
}

Json objectIn(const std::string& text) {
    checkJsonNesting(text);
    Json parsed = Json::parse(text, nullptr, false);
    return parsed.is_object() ? std::move(parsed) : Json::object();
}

/// TORCHINDUCTOR_MAX_AUTOTUNE=1 changes a default, so that the setting itself is not listed.
void addVariable(NamedSettings& settings, std::string_view assignment) {
    const std::string_view variable = assignment.substr(0, assignment.find('\''));
    std::string name = "inductor.";
    for (const unsigned char each : variable) {
        name += static_cast<char>(std::tolower(each));
    }
    if (!name.ends_with("threads") && (assignment.ends_with("'0'") || assignment.ends_with("'1'"))) {
        add(settings, name, assignment.ends_with("'1'") ? "True" : "False");
    }
}

} // namespace

NamedSettings settingsInMetrics(std::string_view header) {
    NamedSettings settings;
    const Json metrics = objectIn(std::string(header)).value("compilation_metrics", Json());
    const auto textAt = [&](const std::string& key) {
        const auto found = metrics.find(key);
        return found != metrics.end() && found->is_string() ? found->get<std::string>() : "";
    };
    for (const std::string library : {"pytorch", "triton", "cuda", "python"}) {
        add(settings, library == "pytorch" ? "torch" : library, split(textAt(library + "_version"), ' ')[0]);
    }
    for (const std::string part : {"inductor", "dynamo"}) {
        const Json config = objectIn(textAt(part + "_config"));
        for (const auto& [name, value] : config.items()) {
            add(settings, part + "." + name, asPython(value));
        }
    }
    return settings;
}

NamedSettings settingsInRunnable(std::string_view text) {
    NamedSettings settings;
    for (const std::string_view whole : split(text.substr(0, text.find("\nclass Repro")), '\n')) {
        const std::string_view line = trim(whole);
        const auto rest = [&](std::string_view prefix) { return line.substr(prefix.size()); };
        const size_t equals = line.find(" = ");
        if (constexpr std::string_view variable = "os.environ['TORCHINDUCTOR_"; line.starts_with(variable)) {
            addVariable(settings, rest(variable));
        } else if (constexpr std::string_view version = "# torch version: "; line.starts_with(version)) {
            add(settings, "torch", rest(version));
        } else if (line.starts_with("torch.") && equals != std::string_view::npos) {
            const std::string path = replaceAll(std::string(line.substr(0, equals)), ".config.", ".");
            add(settings, replaceAll(replaceAll(path, "torch._", ""), "torch.", ""),
                replaceAll(std::string(line.substr(equals + 3)), "'", ""));
        }
    }
    return settings;
}

} // namespace fusebench
