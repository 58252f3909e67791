// A fixture for work on Inductor's own kernels, with the PyTorch that tests/run installs.
#pragma once

#include "core/support/text.h"
#include "tests/helpers/dumps.h"

#include <cstdlib>

namespace fusebench::testing {

inline Path torchPython() {
    return programFolder().parent_path() / "torch/bin/python";
}

/// A GPU's host may have a PyTorch of its own.
inline std::string gpuPython() {
    return std::filesystem::exists(torchPython()) ? torchPython().string() : "python3";
}

/// Writes a program for --python whose kernels run on the cpu device, and lets Fusebench use it so.
inline std::string makePythonOnCpu(const Path& folder, const Path& python = torchPython()) {
    const Path program = folder / "python_on_cpu";
    writeFile(program, "#!/bin/sh\nexec '" + python.string() + "' '" +
                           fixture("triton/python_on_cpu.py").string() + "' \"$@\"\n");
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
    ::setenv("FUSEBENCH_TRITON_ON_CPU", "1", 1);
    return program;
}

class TritonTest : public DumpsTest {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(torchPython())) {
            GTEST_SKIP() << "PyTorch is not installed in build/torch";
        }
        ::setenv("FUSEBENCH_PYTHON", torchPython().c_str(), 1);
    }

    void TearDown() override {
        ::unsetenv("FUSEBENCH_PYTHON");
        ::unsetenv("FUSEBENCH_TRITON_ON_CPU");
    }

    CommandResult tuneOnCpu(std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin(), {"tune", "--origin", "inductor", "--device", "cpu", "--cache",
                                             "warm", "--python", makePythonOnCpu(path(""))});
        return fusebench(arguments);
    }

    /// The backward graph of layernorm_train, cut down to 64 rows in the wrapper's allocations and launches.
    static std::string smallLayerNormBackward(const std::string& folder) {
        const std::string wrapper = readFile(
            findFile(findFile(folder + "/torch_compile_debug", "model__0_backward"), "output_code.py"));
        const size_t call = wrapper.find("def call(");
        return wrapper.substr(0, call) + replaceAll(wrapper.substr(call), "32768", "64");
    }

    static void edit(const Path& file, const std::string& from, const std::string& to) {
        std::string text = readFile(file);
        ASSERT_NE(text.find(from), std::string::npos) << from;
        writeFile(file, text.replace(text.find(from), from.size(), to));
    }
};

} // namespace fusebench::testing
