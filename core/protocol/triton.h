// What Fusebench and the user's Python say about Inductor's Triton kernels. Requests are JSON, and a
// reply is JSON with a binary beside it. resources/python/fusebench/triton/kernel.py is the other side.
#pragma once

#include "core/plan/candidate.h"
#include "core/plan/trial.h"
#include "core/support/error.h"

#include <variant>

namespace fusebench {

struct TritonReply {
    std::string json;
    std::string binary;
};

/// Python ran out of memory or disk, which says nothing about the kernel.
class HostExhausted : public WorkError {
public:
    using WorkError::WorkError;
};

/// What the wrapper passes to a kernel. std::monostate is a value that it does not show.
using TritonArgument = std::variant<std::monostate, int64_t, double, Pointer>;

struct TritonVersions {
    std::string torch;
    std::string triton;
};

/// What PyTorch would do with a kernel, and what the kernel does with its arguments.
struct TritonDescription {
    std::string whyFixed; ///< Empty if it can be tuned.
    std::vector<Config> candidates;
    std::vector<Config> widerCandidates; ///< Those of max-autotune.
    std::vector<Field> fields;
    /// For each argument that is a pointer: all but its size.
    std::vector<std::optional<Argument>> pointers;
};

struct TritonBuild {
    Routine routine; ///< Without arguments to launch it on, it has no launch.
    Resources resources;
    std::string ptx;
};

/// A .best_config file, which need not exist.
struct BestConfigPlace {
    std::string path;
    std::string module; ///< The key of the kernel's module.
    std::string configsHash;
    bool needsSettings = false;
};

/// Of SASS.
struct Instruction {
    int64_t offset = 0;
    int line = 0; ///< Of the kernel's own source. 0 if it is unknown.
    std::string text;
};

/// The numbers among the arguments bound the indices that the kernel loads.
std::string describeRequest(const std::string& source, const Target& target,
                            const std::vector<TritonArgument>& arguments);
/// Scratch memory that the binary needs gets the buffers from `firstTemporary` on.
Routine tritonRoutine(const std::string& source, const Config& config, const Target& target,
                      const std::vector<TritonArgument>& arguments, int firstTemporary);
/// For the places where Inductor would heed the config, given a module in its cache.
std::string locateRequest(const std::string& source, const std::string& path, const Config& config);
/// The same Triton kernel and config, to be built for its PTX.
Routine forListing(const Routine& routine);
/// For the instructions of a function in any cubin.
std::string listRequest(std::string_view cubin, const std::string& ptx, const std::string& function);

// Each throws WorkError with the cause, if the reply tells of a failure.
TritonVersions readVersions(const TritonReply& reply);
TritonDescription readDescription(const TritonReply& reply);
TritonBuild readBuild(const Routine& asked, const TritonReply& reply);
std::vector<BestConfigPlace> readPlaces(const TritonReply& reply);
std::vector<Instruction> readInstructions(const TritonReply& reply);

/// Stands in for the reply of a process that died.
TritonReply failureReply(const std::string& cause);

} // namespace fusebench
