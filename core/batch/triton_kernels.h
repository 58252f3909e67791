// The Triton kernels of the imported plans that a request names, ready to be compiled and tuned.
#pragma once

#include "core/batch/tasks.h"
#include "core/batch/tune_options.h"
#include "core/formats/inductor/wrapper.h"

namespace fusebench {

class TritonKernels {
public:
    /// Imports the request's paths. Throws InputError if there is no Triton kernel to work on.
    TritonKernels(const Request& request, const Job& job);

    Database& database() const { return *database_; }
    /// As the database has them now.
    std::vector<PlanReport> reports() const;

    /// Equal kernels make one task. They refer to this object.
    std::vector<Task> tasks(const TuneOptions& options) const;
    /// Those of the kernels' arguments.
    std::vector<DType> dtypes() const;

    /// Compiles each kernel's starting config, with any values of `wish`, with no device, and stores what the
    /// compiler says of it. Returns the failures.
    std::vector<std::string> build(const Target& target, const std::optional<Config>& wish, BuildPool& pool,
                                   const Job& job) const;

private:
    struct Source {
        GraphRecord graph;
        std::optional<Wrapper> wrapper; ///< With the request's sizes.
        Plan plan;                      ///< Of that wrapper.
    };

    /// The launches of a kernel that have the same sizes, by the first of them.
    struct Site {
        const Source* source = nullptr;
        int call = 0;
        std::string sizes;
        int launches = 0;
        double bytes = 0;
        double timeUs = 0; ///< From a profile.

        const WrapperCall& statement() const { return source->wrapper.value().calls.at(call); }
    };

    struct Entry {
        Kernel kernel;
        const Source* source = nullptr;
        std::optional<Config> chosen; ///< By Inductor, as its cache or a profile shows.
        std::vector<Site> sites;      ///< The costliest first.
    };

    void read(const Database& database, const std::vector<GraphRecord>& graphs, const Job& job);
    void addPlan(const Database& database, const PlanReport& report, const Job& job);
    static OtherSizes workAt(const Entry& entry, const Site& site, const TritonDescription& description,
                             const Target& target, std::optional<bool> optimizeMemory, bool isTame);
    static Tunable tunableOf(const Entry& entry, Bench& bench, std::optional<bool> optimizeMemory,
                             bool isTame, const Job& job);

    Request request_;
    std::unique_ptr<Database> database_;
    std::vector<GraphRecord> graphs_;
    std::vector<std::unique_ptr<Source>> sources_;
    std::vector<Entry> entries_;
    bool isProfiled_ = true; ///< Every launch has a time, so costs are times and not bytes.
};

/// The setup's two texts for a Triton kernel.
std::string tritonToolchain(const TritonVersions& versions, const DeviceInfo& device);
std::string tritonGenerator(const TritonVersions& versions);
TritonVersions versionsIn(const Setup& setup);

} // namespace fusebench
