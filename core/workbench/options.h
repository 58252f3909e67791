// The commands and their options, each declared once: for the command line, its manual, and the window's
// forms.
#pragma once

#include "core/workbench/applying.h"
#include "core/workbench/capturing.h"
#include "core/workbench/comparing.h"
#include "core/workbench/compiling.h"
#include "core/workbench/emitting.h"
#include "core/workbench/exporting.h"
#include "core/workbench/optimizing.h"
#include "core/workbench/reporting.h"
#include "core/workbench/running.h"
#include "core/workbench/tuning.h"
#include "core/workbench/verifying.h"

namespace fusebench {

/// What the options say.
struct Arguments {
    std::string command; ///< Empty if help or the version has been printed, and nothing is left to do.
    Request request;
    std::optional<Path> database; ///< If it is not the default one.
    bool json = false;
    bool quiet = false;
    CompileOptions compile;
    RunOptions run;
    TuneOptions tune;
    ApplyOptions apply;
    VerifyOptions verify;
    OptimizeOptions optimize;
    EmitOptions emitting;
    CompareOptions compare;
    ExportOptions exporting; ///< Its output is also that of compare, query and report.
    DrawOptions draw;
    std::string sql;
    CaptureOptions capture;
    std::optional<std::string> device; ///< For capture and explain.
    std::optional<Path> keep;          ///< Where capture leaves its dumps.
    std::vector<std::string> parties;  ///< For explain: none, a kernel, or two parties.
    bool sideBySide = false;           ///< For explain.
    int top = 10;                      ///< For explain and summary.
};

/// What a user typed for an option. Each reading throws InputError, with the name, if the text does not fit.
struct Given {
    std::string name; ///< The flag, or the label in the window.
    std::string text;

    int64_t number(int64_t least, int64_t most) const;
    int count(int most = 1 << 30) const { return static_cast<int>(number(1, most)); }
    double seconds() const;
    double percent() const;
    NodePair pair() const;
    std::pair<std::string, std::string> assignment() const;
    [[noreturn]] void refuse(const std::string& wanted) const;
};

struct Option {
    enum class Form : std::uint8_t { Flag, Switch, Word, Words };

    std::string flag;  ///< "-o,--output", or the name of a word that stands by itself.
    std::string value; ///< "FILE", "DIR", "N" and the like.
    std::string label; ///< In the window.
    std::string help;
    std::string byDefault;
    void (*take)(Arguments& to, const Given& given) = nullptr; ///< Again for each time that it is given.
    Form form = Form::Flag;
    bool isRequired = false;
};

struct Command {
    std::string name;
    std::string help;
    std::vector<Option> options;
    bool runsUsersCommand = false; ///< That follows "--".

    /// By its long flag.
    const Option& option(const std::string& flag) const;
};

/// Those of every command.
std::vector<Option> commonOptions();

const std::vector<Command>& allCommands();
const Command& commandNamed(const std::string& name);

} // namespace fusebench
