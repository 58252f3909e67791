#include "tests/helpers/machine.h"

#include "core/cluster/devices.h"
#include "tests/helpers/graphs.h"

#include <cmath>
#include <fmt/core.h>
#include <set>

namespace fusebench::testing {
namespace {

/// The bench's own bound is for real kernels. Here each barrier costs two system calls for every thread.
constexpr double emulatorTimeoutSeconds = 600;

Routine emulated(Routine routine) {
    std::set<std::pair<int, std::string>> exported;
    for (const Launch& launch : routine.launches) {
        if (!launch.gemm && exported.emplace(launch.module, launch.entry).second) {
            const char* cluster = routine.text(launch.module).find("FB_CLUSTER(CLUSTER)") != std::string::npos
                                      ? "CLUSTER"
                                      : "1";
            std::get<std::string>(routine.modules[launch.module]) +=
                fmt::format("extern \"C\" [[gnu::visibility(\"default\")]] "
                            "void {0}_entry(void** pointers) {{ host::launch([](void** p) {{ "
                            "fb::call({0}, p); }}, pointers, {1}, {2}, {4}, {3}); }}\n",
                            launch.entry, launch.grid[0], launch.grid[1], launch.threads, cluster);
        }
    }
    for (Code& source : routine.modules) {
        std::get<std::string>(source).insert(0, readFile(sourceFolder() / "tests/helpers/cuda_on_host.cuh"));
    }
    return routine;
}

double precisionOf(DType dtype) {
    static const std::map<DType, double> precisions{
        {DType::F64, 1e-13}, {DType::F32, 2e-6}, {DType::F16, 0x1p-10}, {DType::BF16, 0x1p-7}};
    return precisions.at(dtype);
}

double medianSize(const HostTensor& tensor) {
    std::vector<double> sizes{0};
    for (int64_t i = 0; i < tensor.elements(); ++i) {
        if (const double value = tensor.at(i).asReal(); std::isfinite(value)) {
            sizes.push_back(std::abs(value));
        }
    }
    std::sort(sizes.begin(), sizes.end());
    return sizes[sizes.size() / 2];
}

bool isClose(Scalar actual, Scalar expected, double typical) {
    if (!isFloating(expected.dtype)) {
        return actual.integer == expected.integer;
    }
    if (!std::isfinite(expected.real)) {
        return std::isnan(expected.real) ? std::isnan(actual.real) : actual.real == expected.real;
    }
    return std::abs(actual.real - expected.real) <=
           precisionOf(expected.dtype) * (std::abs(expected.real) + typical);
}

} // namespace

std::optional<DeviceInfo> firstGpu() {
    static const DeviceInfo best = findDevices({"auto"}).at(0);
    return best.target.isCpu() ? std::nullopt : std::optional(best);
}

bool hasNvrtc() {
    return std::get<BuildReply>(Worker().ask(BuildRequest{{"sm_90"}, ""}, 60)).status !=
           BuildReply::Status::NoCompiler;
}

Machine::Machine(MachineKind kind)
    : kind_(kind),
      bench_(kind == MachineKind::Gpu ? firstGpu().value() : findDevices({"cpu"}).at(0), pool_,
             kind == MachineKind::EmulatedCuda ? std::optional(emulatorTimeoutSeconds) : std::nullopt) {
    if (kind == MachineKind::EmulatedCuda) {
        ::setenv("FUSEBENCH_CXX", (sourceFolder() / "tests/helpers/sanitized_cxx").c_str(), 1);
    }
}

Machine::~Machine() {
    if (kind_ == MachineKind::EmulatedCuda) {
        ::unsetenv("FUSEBENCH_CXX");
    }
}

Target Machine::target() const {
    return kind_ == MachineKind::EmulatedCuda ? Target{"sm_90"} : bench_.device().target;
}

std::vector<Config> Machine::defaultConfigs(const Compilation& compilation) const {
    return fusebench::defaultConfigs(compilation, target());
}

CandidateReport Machine::measure(const Workload& workload, const Routine& routine) {
    const Job job;
    const BuiltRoutine built = pool_.build(
        bench_.device().target, kind_ == MachineKind::EmulatedCuda ? emulated(routine) : routine, job);
    if (!built.routine) {
        throw WorkError(built.error);
    }
    const MeasureReply reply = bench_.measure(workload, {*built.routine}, {}, job, true);
    if (reply.status != TrialStatus::Ok || reply.reports.at(0).indexOutOfRange) {
        throw WorkError("the run failed, or an index was out of range: " + reply.message);
    }
    return reply.reports.at(0);
}

NamedTensors Machine::run(const Compilation& compilation, const NamedTensors& inputs) {
    const Executable executable(compilation, target(), defaultConfigs(compilation));
    return executable.results(
        measure(executable.workloadWith(inputs, "inputs"), executable.routine()).memory);
}

Machine::Checked Machine::check(const Compilation& compilation, const std::vector<Config>& configs) {
    const Executable executable(compilation, target(), configs);
    const Workload workload = executable.seededWorkload(1);
    const CandidateReport report = measure(workload, executable.routine());
    return {report.comparisons, executable.results(measure(workload, {}).memory),
            executable.results(report.memory)};
}

std::vector<Comparison> Machine::check(const Tunable& step, const std::optional<Config>& config) {
    return measure(step.workload, step.candidate(config.value_or(step.start))).comparisons;
}

Config randomConfig(const Tunable& kernel, std::mt19937& random) {
    Config config = kernel.start;
    for (int step = 0; step < 12; ++step) {
        const std::string& field = kernel.space.fields[random() % kernel.space.fields.size()].name;
        const Config next = config.with(field, random() % 2 == 0 ? std::max<int64_t>(config[field] * 2, 1)
                                                                 : config[field] / 2);
        config = kernel.space.allows(next) ? next : config;
    }
    return config;
}

::testing::AssertionResult tensorsMatch(const NamedTensors& actual, const NamedTensors& expected) {
    std::string faults = actual.size() == expected.size() ? "" : "the tensors differ in number\n";
    for (const auto& [name, wanted] : expected) {
        const auto found = actual.find(name);
        if (found == actual.end() || found->second.dtype != wanted.dtype ||
            found->second.sizes != wanted.sizes) {
            faults += fmt::format("{} is not {}\n", name, describeTensor(wanted.dtype, wanted.sizes));
            continue;
        }
        const double typical = medianSize(wanted);
        for (int64_t i = 0; i < wanted.elements(); ++i) {
            if (!isClose(found->second.at(i), wanted.at(i), typical)) {
                faults += fmt::format("{} ({}) [{}] is {}, not {}\n", name, nameOf(wanted.dtype), i,
                                      found->second.at(i).asReal(), wanted.at(i).asReal());
                break;
            }
        }
    }
    return faults.empty() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << faults;
}

} // namespace fusebench::testing
