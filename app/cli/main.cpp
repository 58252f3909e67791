// fusebench: the command line.
#include "app/cli/commands.h"

int main(int argc, char** argv) {
    using namespace fusebench;
    std::optional<Terminal> terminal;
    const auto fail = [&](std::string_view message, int status) {
        (terminal ? *terminal : terminal.emplace(true)).complain(message);
        return status;
    };
    try {
        const Arguments arguments = parseArguments(argc, argv);
        return arguments.command.empty() ? 0 : runCommand(arguments, terminal.emplace(arguments.quiet));
    } catch (const InputError& error) {
        return fail(error.what(), 2);
    } catch (const std::bad_alloc&) {
        return fail("out of memory", 1);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
}
