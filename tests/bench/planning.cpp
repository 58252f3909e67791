// fusebench-bench-planning MODEL_FOLDER [DEVICE]
//
// Times the planning of each of a model's graphs on one core, and of ten copies of it in a chain. With a
// device, also times what-ifs on a warm worker, from the request to the last measurement. Prints Markdown.
#include "core/analysis/what_if.h"
#include "core/batch/batch.h"
#include "core/batch/call_timer.h"
#include "core/cluster/devices.h"

#include <chrono>
#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

double secondsOf(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void renumber(Term& term, const std::vector<NodeId>& moved) {
    term.integer = term.is(Term::Kind::Node) ? moved.at(term.integer) : term.integer;
    for (Term& item : term.items) {
        renumber(item, moved);
    }
}

/// Each copy takes, for an input, an output of the copy before it that has the same type.
Graph chained(const Graph& graph, int copies) {
    Graph chain{.phase = graph.phase, .hints = graph.hints};
    for (int copy = 0; copy < copies; ++copy) {
        std::vector<NodeId> moved;
        for (Node node : graph.nodes) {
            const auto output = std::ranges::find_if(chain.outputs, [&](const Term& each) {
                return node.kind == NodeKind::Placeholder && each.is(Term::Kind::Node) &&
                       chain.nodes[each.integer].describeType() == node.describeType();
            });
            if (output != chain.outputs.end()) {
                moved.push_back(static_cast<NodeId>(output->integer));
                chain.outputs.erase(output);
                continue;
            }
            node.name += fmt::format("_copy{}", copy);
            if (node.tensor && !node.tensor->storage.empty()) {
                node.tensor->storage += node.name.substr(node.name.rfind('_'));
            }
            std::ranges::for_each(node.arguments, [&](Term& argument) { renumber(argument, moved); });
            moved.push_back(count(chain.nodes));
            chain.nodes.push_back(std::move(node));
        }
        for (Term output : graph.outputs) {
            renumber(output, moved);
            chain.outputs.push_back(std::move(output));
        }
    }
    return chain;
}

void timePlanning(const std::string& title, const Graph& graph) {
    std::vector<std::pair<double, double>> runs(5);
    for (auto& run : runs) {
        Compilation compilation;
        run.first = secondsOf([&] { compilation = compile(graph, {}); });
        run.second = compilation.loopOrderSeconds;
    }
    std::ranges::sort(runs);
    const auto [seconds, onLoopOrder] = runs[runs.size() / 2];
    fmt::print("| {} | {} | {:.3f} s | {:.1f}% |\n", title, graph.opCount(), seconds,
               100 * onLoopOrder / seconds);
}

/// Splits accepted fusions that are spread over the plan.
void timeWhatIfs(const Subject& subject, CallTimer& timer, bool isCold) {
    std::vector<Decision> fusions = subject.compilation.plan.decisions;
    std::erase_if(fusions, [](const Decision& each) { return each.rule != "bytes_saved"; });
    for (size_t i = 0; i < fusions.size(); i += 1 + fusions.size() / 5) {
        int changed = 0;
        const double seconds = secondsOf([&] {
            const Compilation after =
                compile(subject.graph, {.split = {{fusions[i].first, fusions[i].second}}});
            WhatIf whatIf = comparePlans(subject.record, subject.compilation, after);
            timer.measure(whatIf);
            changed = count(whatIf.sides[0].changed) + count(whatIf.sides[1].changed);
        });
        fmt::print("| {} --split {},{}{} | {} changed steps | {:.3f} s |\n", subject.title(),
                   fusions[i].first, fusions[i].second, isCold && i == 0 ? " (cold)" : "", changed, seconds);
    }
}

void run(const std::vector<std::string>& arguments) {
    const TemporaryFolder folder;
    const Job job;
    Batch batch({.database = folder.path() / "bench.db", .paths = {arguments.at(0)}}, job);
    batch.compile(Batch::Inputs::AsGiven);
    batch.store();
    fmt::print("| Graph | Ops | Median of 5 | On loop order |\n|---|---|---|---|\n");
    for (const Subject& subject : batch.subjects()) {
        timePlanning(subject.title(), subject.graph);
        timePlanning("ten in a chain", chained(subject.graph, 10));
    }
    if (arguments.size() > 1) {
        BuildPool pool;
        Bench bench(findDevices({arguments[1]}).at(0), pool);
        CallTimer timer(batch.database(), bench, CachePolicy::Cold, job);
        fmt::print("\n| What-if | | Time |\n|---|---|---|\n");
        for (bool isCold = true; const Subject& subject : batch.subjects()) {
            timeWhatIfs(subject, timer, std::exchange(isCold, false));
        }
    }
}

} // namespace
} // namespace fusebench

int main(int argc, char** argv) {
    try {
        fusebench::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fputs(argc < 2 ? "usage: fusebench-bench-planning MODEL_FOLDER [DEVICE]" : error.what(), stderr);
        return 1;
    }
}
