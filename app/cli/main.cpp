// fusebench: the command line.
#include "app/cli/commands.h"

#include "core/host/python_process.h"
#include "core/workbench/remote_run.h"
#include "core/workbench/serving.h"

#include <iostream>

int main(int argc, char** argv) {
    using namespace fusebench;
    std::optional<Terminal> terminal;
    const auto fail = [&](std::string_view message, int status) {
        (terminal ? *terminal : terminal.emplace(true)).complain(message);
        return status;
    };
    try {
        // For the build, the backend of torch.compile, and `optimize` from another host.
        if (argc == 3 && std::string_view(argv[1]) == "--write-python") {
            writePythonPackage(argv[2]);
            return 0;
        }
        if (argc == 3 && std::string_view(argv[1]) == "--serve") {
            terminal.emplace(std::string_view(argv[2]) == "quietly");
            serveBackend(std::cin, [&](std::string_view line) { terminal->print(line); }, terminal->job());
            return 0;
        }
        if (argc == 4 && std::string_view(argv[1]) == "--send-run") {
            sendRun(argv[2], argv[3]);
            return 0;
        }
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
