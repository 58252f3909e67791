// Graphs for tests: from fixtures, from a few lines of text, and at random.
#pragma once

#include "core/compiler/compile.h"
#include "core/support/files.h"

#include <random>

namespace fusebench::testing {

/// The checkout, or the current folder where the tests were copied to another machine.
Path sourceFolder();
Path fixture(const std::string& name);

/// A readable file with these parameters and statements. "aten." and "prims." get their prefix.
std::string graphText(const std::string& parameters, const std::vector<std::string>& statements);
Graph graphOf(const std::string& parameters, const std::vector<std::string>& statements);
Graph readGraph(const Path& file);

/// Pointwise ops, casts, views, gathers, scatters, reductions, scans, matmuls and mutation on a few small
/// inputs.
std::string randomGraphText(std::mt19937& random);

/// A transformer of `opsInLayer` ops a layer, with no module names, in which one mask feeds every layer.
std::string transformerText(int layers);
constexpr int opsInLayer = 20;

Plan planOf(const std::string& parameters, const std::vector<std::string>& statements,
            const PlanInputs& inputs = {});
/// The first one. It is a failure of the test if there is none.
Decision decisionBy(const Plan& plan, const std::string& rule);
std::vector<std::string> callNames(const Plan& plan);
/// From "fusion=off reuse=off".
PlanInputs with(const std::string& settings);

/// The message of the exception that `work` throws, or a note that it threw none.
template <class Error, class Work> std::string messageOf(const Work& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

} // namespace fusebench::testing
