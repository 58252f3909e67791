#include "core/formats/inductor/scheduler_ir.h"

#include "core/formats/files/limits.h"
#include "core/formats/inductor/kernel_module.h"
#include "core/formats/python/python_expression.h"
#include "core/formats/python/python_lines.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;

/// "op3: SchedulerNode(ComputedBuffer)"
std::optional<IrNode> headerOf(std::string_view line) {
    const size_t colon = line.find(": ");
    const size_t open = line.find('(');
    if (colon == npos || open == npos || open < colon || !line.ends_with(')') ||
        !(line.starts_with("op") || line.starts_with("buf")) || !isPythonIdentifier(line.substr(0, colon))) {
        return std::nullopt;
    }
    const std::string_view type = line.substr(colon + 2, open - colon - 2);
    if (!type.ends_with("SchedulerNode") && !type.starts_with("Fused")) {
        return std::nullopt;
    }
    return IrNode{std::string(line.substr(0, colon)), std::string(type), std::string(bracketed(line, open))};
}

bool isFused(const IrNode& node) {
    return node.type.find("Fused") != npos || node.type.starts_with("Foreach") ||
           node.type.starts_with("Grouped");
}

std::string withoutKeyword(std::string_view argument) {
    const auto sides = splitOutsideBrackets(argument, '=');
    return replaceAll(std::string(sides.back()), "'", "");
}

void readDependencies(std::string_view list, std::vector<IrDependency>& target) {
    for (size_t at = list.find("Dep("); at != npos; at = list.find("Dep(", at + 1)) {
        const auto parts = splitOutsideBrackets(bracketed(list, at + 3), ',');
        if (list.substr(0, at).ends_with("Memory") && parts.size() >= 3) {
            target.push_back({withoutKeyword(parts[0]), withoutKeyword(parts[1]), withoutKeyword(parts[2])});
        } else if (list.substr(0, at).ends_with("Star") && !parts.empty()) {
            target.push_back({withoutKeyword(parts[0])});
        }
    }
}

void readLayout(std::string_view name, std::string_view value, SchedulerIr& ir) {
    const size_t type = value.find("torch.");
    const size_t sizes = value.find("size=[");
    const auto dtype =
        type == npos ? std::nullopt : dtypeFromTorch(value.substr(type, value.find(',', type) - type));
    if (dtype && sizes != npos && !ir.layouts.contains(std::string(name))) {
        ir.layouts[std::string(name)] = {
            *dtype, parsePythonExpression("[" + std::string(bracketed(value, sizes + 5)) + "]").items};
    }
}

void readAttribute(std::string_view attribute, std::string_view value, IrNode& node) {
    if (attribute == "writes") {
        readDependencies(value, node.writes);
    } else if (attribute.ends_with("met_dependencies")) {
        readDependencies(value, node.reads);
    } else if (attribute == "node.kernel" && value != "None") {
        node.library = value;
    } else if (attribute == "group.iteration") {
        node.iteration = value;
    } else if (attribute == "group.device") {
        node.isOnCpu = value == "cpu";
    } else if (attribute == "users") {
        node.isOutput = node.isOutput || value.find("node=OUTPUT") != npos;
    } else if (attribute == "mutations") {
        for (const auto name : splitOutsideBrackets(bracketed(value, 0), ',')) {
            node.mutates.push_back(withoutKeyword(name));
        }
    }
}

} // namespace

bool isSchedulerIr(std::string_view text) {
    return headerOf(trim(trim(text).substr(0, trim(text).find('\n')))).has_value();
}

bool hasFusedNodes(std::string_view text) {
    return text.find(".snodes[") != npos || text.find(": FusedSchedulerNode(") != npos;
}

SchedulerIr readSchedulerIr(std::string_view text, const std::string& file) {
    checkLineCount(text, file);
    SchedulerIr ir;
    std::string group; // The name of the top-level node that we are in.
    IrNode fused;
    IrNode* node = &fused;
    int number = 0;
    for (const std::string_view raw : split(text, '\n')) {
        const std::string_view line = trim(raw);
        ++number;
        if (auto header = headerOf(line)) {
            if (("_" + group + "_").find("_" + header->name + "_") == npos) {
                group = header->name;
                ir.groups.emplace_back();
            }
            if (!isFused(*header)) {
                ir.groups.back().push_back(count(ir.nodes));
            }
            node = isFused(*header) ? &(fused = {}) : &ir.nodes.emplace_back(std::move(*header));
            limits::graphNodes.check(count(ir.nodes), file, number);
            continue;
        }
        const size_t equals = line.find(" =");
        const std::string_view key = line.substr(0, equals);
        if (equals == npos || key.find(' ') != npos) {
            continue;
        }
        const size_t start =
            std::min(text.find_first_not_of(" \n\t", line.data() - text.data() + equals + 2), text.size());
        std::string_view value = trim(line.substr(equals + 2));
        try {
            if (start < text.size() && text[start] == '[' && !key.ends_with("outputs")) {
                value = text.substr(start, bracketed(text, start).size() + 2);
                if (!value.ends_with(']')) {
                    throw InputError("a list never closes; the file may be cut off");
                }
            }
            if (key.ends_with("_layout") || key.ends_with(".layout")) {
                readLayout(key.substr(0, key.size() - 7), value, ir);
            } else if (key.find('.') != npos) {
                readAttribute(key.substr(key.find('.') + 1), value, *node);
            }
        } catch (const InputError& error) {
            throw InputError(file, number, error.what());
        }
    }
    if (ir.groups.empty()) {
        throw InputError(file, 0, "there is no scheduler node in it");
    }
    return ir;
}

} // namespace fusebench
