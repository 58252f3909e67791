#include "app/cli/arguments.h"

#include "app/cli/reference.h"
#include "core/support/text.h"
#include "core/tables/tables.h"

#include <CLI/CLI.hpp>

namespace fusebench {
namespace {

void addOption(CLI::App& command, const Option& option, Arguments& arguments) {
    const std::string help =
        option.help + (option.byDefault.empty() ? "" : " (default: " + option.byDefault + ")");
    const auto take = [option, &arguments](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) {
            option.take(arguments, {std::string(split(option.flag, ',').back()), text});
        }
    };
    if (option.form == Option::Form::Switch) {
        command.add_flag_callback(option.flag, [take] { take({""}); }, help);
        return;
    }
    CLI::Option* added = command.add_option_function<std::vector<std::string>>(option.flag, take, help);
    added->type_name(option.value)
        ->required(option.isRequired)
        ->allow_extra_args(option.form == Option::Form::Words);
    if (option.form == Option::Form::Word) {
        added->expected(1);
    }
}

/// `explain [PATH] [KERNEL | A B]`
void settleParties(Arguments& arguments) {
    auto& words = arguments.parties;
    if (words.size() > 3) {
        throw InputError("explain takes a kernel, two things to compare, or nothing; a PATH may come first");
    }
    // A file may well have the name of an FX node.
    std::error_code ignored;
    const bool exists = !words.empty() && std::filesystem::exists(words[0], ignored);
    const bool looksLikePath = exists && (words[0].find_first_of("./") != std::string::npos ||
                                          std::filesystem::is_directory(words[0], ignored));
    if (words.size() == 3 || (words.size() == 1 && (exists || words[0].find('/') != std::string::npos)) ||
        looksLikePath) {
        arguments.request.paths = {words[0]};
        words.erase(words.begin());
    }
    if (arguments.sideBySide && !words.empty()) {
        throw InputError("--side-by-side compares whole plans, so it takes no A and B");
    }
}

/// Takes what follows "--", whatever it looks like. Returns how many words are left.
int takeUsersCommand(std::span<const char* const> words, Arguments& arguments) {
    const auto dashes = std::ranges::find(words, std::string_view("--"));
    for (const Command& command : allCommands()) {
        if (command.runsUsersCommand && dashes != words.end() &&
            std::find(words.begin(), dashes, command.name) != dashes) {
            arguments.capture.command = arguments.optimize.command =
                arguments.verify.command = {dashes + 1, words.end()};
            return static_cast<int>(dashes - words.begin());
        }
    }
    return count(words);
}

} // namespace

Arguments parseArguments(int argc, const char* const* argv) {
    Arguments arguments;
    CLI::App app("Fusebench: see what torch.compile graphs fuse, and tune their kernels.", "fusebench");
    app.set_version_flag("--version", "fusebench " FUSEBENCH_VERSION);
    app.footer("Exit status: 0 done, 1 the work failed, 2 bad usage or unreadable input.");
    app.require_subcommand(0, 1);
    std::ranges::for_each(commonOptions(), [&](const Option& option) { addOption(app, option, arguments); });
    std::vector<std::string> names;
    for (const Command& command : allCommands()) {
        CLI::App& added = *app.add_subcommand(names.emplace_back(command.name), command.help);
        for (const auto& options : {commonOptions(), command.options}) {
            std::ranges::for_each(options,
                                  [&](const Option& option) { addOption(added, option, arguments); });
        }
    }
    // For the build and the manual.
    const std::map<std::string, std::function<std::string()>> pages{
        {"--print-manual", [&] { return commandsForManual(app); }},
        {"--print-completion", [&] { return bashCompletion(app); }},
        {"--print-columns", columnsPage}};
    if (argc == 2 && pages.contains(argv[1])) {
        std::fputs(pages.at(argv[1])().c_str(), stdout);
        return {};
    }
    try {
        app.parse(takeUsersCommand({argv, argv + argc}, arguments), argv);
    } catch (const CLI::Success& done) {
        app.exit(done);
        return {};
    } catch (const CLI::ParseError& error) {
        throw InputError(fmt::format("{}; see --help", error.what()));
    }
    if (app.get_subcommands().empty()) {
        throw InputError("give a command: " + join(names, ", ") + "; see --help");
    }
    settleParties(arguments);
    arguments.command = app.get_subcommands().front()->get_name();
    arguments.request.database = arguments.database ? *arguments.database : defaultDatabasePath();
    return arguments;
}

} // namespace fusebench
