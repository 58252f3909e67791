#include "core/formats/trace/trace_secrets.h"

#include "core/formats/files/line_reader.h"
#include "core/formats/trace/secrets.h"
#include "core/formats/trace/trace_records.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

using Ordered = nlohmann::ordered_json; // A record's kind is its first key.

bool has(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// What is masked in a text depends on the names that it stands under.
std::string masked(std::string_view text, std::string_view names) {
    if (has(names, "guard") || has(names, "recompile")) {
        return maskGuards(text);
    }
    if (has(names, "source") || has(names, "whitelist")) {
        return maskKeys(text);
    }
    const bool tellsOfBreaks =
        has(names, "break") || has(names, "reason") || has(names, "error") || has(names, "stack_trace");
    return tellsOfBreaks ? maskVariables(text) : maskEnvironment(text);
}

void maskWithin(Ordered& json, const std::string& names) {
    if (json.is_string()) {
        json = masked(json.get_ref<const std::string&>(), names);
    } else if (json.is_structured()) {
        for (const auto& member : json.items()) {
            maskWithin(member.value(), names + " " + member.key());
        }
    }
}

/// Text that holds nothing to mask stays as it is written.
std::string maskedText(const std::string& text, const std::string& names) {
    Ordered json =
        text.starts_with('{') || text.starts_with('[') ? Ordered::parse(text, nullptr, false) : Ordered();
    if (!json.is_structured()) {
        return masked(text, names);
    }
    const Ordered original = json;
    maskWithin(json, names);
    // With Python's spaces, by which records are told apart.
    const std::string lines = json.dump(0, ' ', false, Ordered::error_handler_t::replace);
    return json == original ? text : replaceAll(replaceAll(lines, ",\n", ", "), "\n", "");
}

void writeRecord(const std::string& header, const std::vector<std::string>& payloadLines,
                 const TextSink& write) {
    const std::string json(traceHeaderJson(header));
    const std::string payload = join(payloadLines, "\n");
    const std::string newPayload = maskedText(payload, json);
    const std::string newHeader = json.empty() ? header : replaceAll(header, json, maskedText(json, ""));
    write(replaceAll(newHeader, md5(payload), md5(newPayload)) + "\n");
    if (!payloadLines.empty()) {
        write("\t" + replaceAll(newPayload, "\n", "\n\t") + "\n");
    }
}

} // namespace

void writeMaskedTrace(InputFile& trace, const TextSink& write) {
    LineReader lines(trace);
    std::optional<std::string> header;
    std::vector<std::string> payload;
    for (bool continues = false; const auto line = lines.next(); continues = !lines.lastLineWasComplete()) {
        if (continues) {
            (payload.empty() ? header.value() : payload.back()) += *line;
        } else if (header && line->starts_with('\t')) {
            payload.emplace_back(line->substr(1));
        } else {
            if (header) {
                writeRecord(*header, payload, write);
            }
            header = *line;
            payload.clear();
        }
    }
    if (header) {
        writeRecord(*header, payload, write);
    }
}

} // namespace fusebench
