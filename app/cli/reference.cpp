#include "app/cli/reference.h"

#include "core/support/text.h"
#include "core/tables/tables.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

namespace fusebench {
namespace {

std::string roff(const std::string& text) {
    return "\\&" + replaceAll(replaceAll(text, "\\", "\\e"), "-", "\\-");
}

std::vector<std::string> flagsOf(const CLI::Option& option) {
    std::vector<std::string> flags;
    for (const auto& [dashes, names] : {std::pair("-", option.get_snames()), {"--", option.get_lnames()}}) {
        std::ranges::transform(names, std::back_inserter(flags),
                               [&](const std::string& name) { return dashes + name; });
    }
    return flags;
}

} // namespace

std::string commandsForManual(const CLI::App& app) {
    std::string text;
    for (const CLI::App* command : app.get_subcommands({})) {
        text += fmt::format(".SS {}\n{}.\n", command->get_name(), roff(command->get_description()));
        for (const CLI::Option* option : command->get_options()) {
            const std::string name =
                option->get_positional() ? option->get_name() : join(flagsOf(*option), ", ");
            if (app.get_option_no_throw(option->get_name()) == nullptr) {
                text += fmt::format(".TP\n\\fB{}\\fR {}\n{}.\n", roff(name),
                                    roff(option->get_expected_min() > 0 ? option->get_type_name() : ""),
                                    roff(option->get_description()));
            }
        }
    }
    return text;
}

std::string bashCompletion(const CLI::App& app) {
    std::vector<std::string> commands;
    std::string cases;
    for (const CLI::App* command : app.get_subcommands({})) {
        commands.push_back(command->get_name());
        std::vector<std::string> flags;
        for (const CLI::Option* option : command->get_options()) {
            std::ranges::copy(flagsOf(*option), std::back_inserter(flags));
        }
        cases += fmt::format("        {}) words='{}' ;;\n", command->get_name(), join(flags, " "));
    }
    return fmt::format(R"sh(_fusebench() {{
    local words='{}' typed=${{COMP_WORDS[COMP_CWORD]}} word
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case $word in
{}        *) continue ;;
        esac
        [[ $typed == -* ]] || words=
        break
    done
    case ${{COMP_WORDS[COMP_CWORD-1]}} in
    export) [[ $typed == -* ]] || words='{}' ;;
    --device) words='cpu cuda:0' ;;
    --origin) words='inductor native' ;;
    --cache) words='cold warm' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _fusebench fusebench
)sh",
                       join(commands, " "), cases, join(tableNames(), " "));
}

} // namespace fusebench
