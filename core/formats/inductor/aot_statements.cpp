#include "core/formats/inductor/aot_statements.h"

#include "core/formats/inductor/kernel_module.h"
#include "core/formats/python/python_expression.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>
#include <utility>

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;
using Words = std::vector<std::string>;

struct CppCall {
    std::string name;
    Words arguments;

    explicit CppCall(std::string_view code) : name(trim(code.substr(0, code.find('(')))) {
        if (const size_t open = code.find('('); open != npos) {
            for (const std::string_view argument : splitOutsideBrackets(bracketed(code, open), ',')) {
                arguments.emplace_back(trim(argument));
            }
        }
    }

    /// Empty if there is none.
    std::string at(size_t position) const { return position < arguments.size() ? arguments[position] : ""; }
};

/// "buf2", from "&buf2_handle". Nothing for any other argument.
std::optional<std::string> resultIn(std::string_view argument) {
    constexpr std::string_view suffix = "_handle";
    const bool isResult = argument.starts_with('&') && argument.ends_with(suffix);
    return isResult ? std::optional(std::string(argument.substr(1, argument.size() - suffix.size() - 1)))
                    : std::nullopt;
}

bool isBookkeeping(std::string_view code) {
    constexpr std::array openings{"__check_inputs_outputs(", "auto inputs = ",
                                  "inputs.clear(",           "auto& kernels",
                                  "AtenTensorHandle ",       "AOTICudaStreamGuard ",
                                  "AOTICudaGuard ",          "RAIIAtenRecordFunctionHandle ",
                                  "assert_alignment(",       "aoti_torch_get_",
                                  "aoti_torch_item_",        "aoti_torch_check",
                                  "AOTI_TORCH_CHECK(",       "throw "};
    return code.ends_with(".reset()") || code == "[" || code == "]" ||
           std::ranges::any_of(openings, [&](const char* opening) { return code.starts_with(opening); });
}

class Restater {
public:
    std::vector<LogicalLine> run(std::string_view body, int firstLine) {
        noteUses(body);
        line_ = firstLine;
        lines_.emplace_back(); // For the inputs.
        for (const std::string_view whole : split(body, '\n')) {
            const size_t slashes = std::min(whole.find("//"), whole.size());
            comment_ = trim(whole.substr(std::min(slashes + 2, whole.size())));
            if (const size_t ops = comment_.find("Original ATen: ["); ops != npos) {
                ops_ = bracketed(comment_, comment_.find('[', ops));
            } else if (comment_.starts_with("[Provenance")) {
                lines_.push_back({.number = line_, .comment = comment_});
            }
            restate(unwrapped(withoutCpp(trim(whole.substr(0, slashes)))));
            ++line_;
        }
        if (!inputs_.empty()) {
            lines_[0].statements = {join(inputs_, ", ") + ", = args"};
        }
        add("return [" + join(outputs_, ", ") + "]");
        return std::move(lines_);
    }

private:
    /// Unlike a Python wrapper, this one also names the results that nothing reads.
    void noteUses(std::string_view body) {
        for (const std::string_view line : split(body, '\n')) {
            if (!trim(line).ends_with("_handle);") && !trim(line).ends_with(".reset();")) {
                std::ranges::copy(namesIn(line), std::inserter(used_, used_.end()));
            }
        }
    }

    /// Without the checks around it.
    static std::string unwrapped(std::string code) {
        if (code.starts_with("if (_check_aoti_") && code.find('[') != npos) {
            code = std::string(trim(bracketed(code, code.find('['))));
        }
        if (code.starts_with("AOTI_TORCH_ERROR_CODE_CHECK(")) {
            return std::string(bracketed(code, code.find('(')));
        }
        code = replaceAll(code, "[[maybe_unused]] ", "");
        return code.ends_with(';') ? code.substr(0, code.size() - 1) : code;
    }

    void add(const std::string& statement) {
        lines_.push_back(
            {.number = line_, .statements = {statement}, .comment = comment_ == "reuse" ? comment_ : ""});
    }

    void define(const std::string& tensor, const std::string& value) {
        add(tensor + " = " + value);
        tensors_.insert(tensor);
    }

    void restate(const std::string& code) {
        const size_t equals = code.find(" = ");
        if (code.empty() || isBookkeeping(code)) {
            return;
        }
        if (code.starts_with("if (!(")) {
            add("if not (...):");
        } else if (code.ends_with('[')) {
            add("if ...:");
        } else if (equals < code.find('(')) {
            assign(code.substr(0, equals), code.substr(equals + 3));
        } else if (code.find('(') != npos) {
            call(CppCall(code), code);
        } else if (namesIn(code).size() != 2) { // Or else it declares a variable.
            add(code + ";");
        }
    }

    void assign(const std::string& left, const std::string& value) {
        const auto words = namesIn(left);
        const std::string name(words.empty() ? "" : words.back());
        if (left.starts_with("output_handles[")) {
            outputs_.push_back(valueOf(value));
        } else if (value.find("(inputs[") != npos) {
            inputs_.push_back(name);
            tensors_.insert(name);
        } else if (value.starts_with("constants_->at(")) {
            tensors_.insert(name);
        } else if (left.ends_with("[]") && !hasTensor(value)) {
            lists_[name] = value;
        } else if (value.ends_with(".sizes()") || value.ends_with(".strides()")) {
            add(name + " = " + value.substr(0, value.size() - 3) + "()");
        } else if (hasTensor(value)) {
            define(name, valueOf(value));
        } else if (isPythonIdentifier(name) &&
                   (name[0] == 's' || name[0] == 'u' || left.starts_with("int64_t"))) {
            add(name + " = " + value);
        }
    }

    bool hasTensor(std::string_view code) const {
        return std::ranges::any_of(namesIn(code),
                                   [&](std::string_view name) { return tensors_.contains(name); });
    }

    std::string listOf(const std::string& code) const {
        return lists_.contains(code) ? lists_.at(code) : (code == "nullptr" ? "[]" : code);
    }

    /// A tensor, a view or a list of them. Anything else stays as it is.
    std::string valueOf(std::string_view code) const {
        const size_t view = code.find("reinterpret_tensor_wrapper(");
        const size_t list = code.find('[');
        if (list < view && hasTensor(code.substr(list))) {
            Words items;
            for (const std::string_view item : splitOutsideBrackets(bracketed(code, list), ',')) {
                items.push_back(valueOf(item));
            }
            return "[" + join(items, ", ") + "]";
        }
        if (view != npos) {
            const CppCall made(code.substr(view));
            return fmt::format("reinterpret_tensor({}, {}, {}, {})", valueOf(made.at(0)), listOf(made.at(2)),
                               listOf(made.at(3)), made.at(4));
        }
        const auto names = namesIn(code);
        const auto tensor =
            std::ranges::find_if(names, [&](std::string_view name) { return tensors_.contains(name); });
        return std::string(tensor == names.end() ? code : *tensor);
    }

    void call(const CppCall& made, const std::string& code) {
        const std::string result =
            made.arguments.empty()
                ? ""
                : resultIn(made.arguments.back()).value_or(replaceAll(made.arguments.back(), "&", ""));
        if (made.name.starts_with("RAIIAtenTensorHandle ")) {
            const std::string name = made.name.substr(made.name.find(' ') + 1);
            if (!tensors_.contains(name) && hasTensor(made.at(0))) {
                define(name, valueOf(made.at(0)));
            }
        } else if (made.name == "aoti_torch_empty_strided") {
            define(result, fmt::format("empty_strided({}, {}, {})", listOf(made.at(1)), listOf(made.at(2)),
                                       dtypeIn(made.at(3))));
        } else if (made.name == "aoti_torch__alloc_from_pool") {
            define(result, fmt::format("alloc_from_pool({}, {}, {}, {}, {})", valueOf(made.at(0)), made.at(1),
                                       dtypeIn(made.at(2)), listOf(made.at(4)), listOf(made.at(5))));
        } else if (made.name == "aoti_torch_assign_tensors_out" || made.name == "aoti_torch_view_dtype") {
            define(result, valueOf(made.at(0)));
        } else if (made.name == "aoti_torch_new_uninitialized_tensor") {
            awaited_.push_back(result);
        } else if (made.name == "aoti_torch_proxy_executor_call_function") {
            callOp(customOp(), {made.at(5)}, std::exchange(awaited_, {}));
        } else if (made.name.starts_with("aoti_torch_")) {
            callShim(made);
        } else if (made.name == "assert_size_stride") {
            add(fmt::format("assert_size_stride({}, {}, {})", made.at(0), made.at(1), made.at(2)));
        } else if (made.name.starts_with("call_") || made.name.starts_with("cpp_")) {
            launch(made);
        } else {
            add(code + ";");
        }
    }

    void launch(const CppCall& made) {
        Words arguments;
        for (const std::string& argument : made.arguments) {
            if (argument == "this->device_idx_") {
                break;
            }
            arguments.push_back(valueOf(argument));
        }
        add(fmt::format("{}.run({})", made.name.substr(made.name.starts_with("call_") ? 5 : 0),
                        join(arguments, ", ")));
    }

    /// Only the comment before it names an op that goes through the proxy.
    std::string customOp() const {
        const auto ops = split(ops_, ',');
        const auto own =
            std::ranges::find_if(ops, [](std::string_view op) { return !trim(op).starts_with("aten."); });
        return "torch.ops." + std::string(trim(own == ops.end() ? ops.back() : *own));
    }

    /// A shim's name is the op's with its overload's after it, as in "sort_stable".
    std::string opOf(const std::string& shim) const {
        std::string longest;
        for (const std::string_view each : split(ops_, ',')) {
            const std::string op = replaceAll(std::string(trim(each)), "aten.", "");
            longest = op.size() > longest.size() && (shim == op || shim.starts_with(op + "_")) ? op : longest;
        }
        return "aten." + (longest.empty() || shim.ends_with('_') ? shim : longest);
    }

    void callShim(const CppCall& made) {
        std::string shim = made.name;
        for (const char* prefix : {"aoti_torch_cuda_", "aoti_torch_cpu_", "aoti_torch_"}) {
            shim = replaceAll(shim, prefix, "");
        }
        const auto firstResult = std::ranges::find_if(
            made.arguments, [](const std::string& each) { return resultIn(each).has_value(); });
        Words results;
        std::transform(firstResult, made.arguments.end(), std::back_inserter(results),
                       [](const std::string& each) { return resultIn(each).value_or(""); });
        Words arguments(made.arguments.begin(), firstResult);
        if (!shim.ends_with("_out") || arguments.size() < 2) {
            return callOp(opOf(shim), arguments, results);
        }
        shim.resize(shim.size() - 4);
        const std::string out = valueOf(arguments[0]);
        arguments.erase(arguments.begin());
        if (out == valueOf(arguments[0])) {
            return callOp("aten." + replaceAll(replaceAll(shim, "_two", ""), "_value", "") + "_", arguments,
                          {});
        }
        callOp(opOf(shim), arguments, {}, out);
    }

    /// A result with no name is no tensor.
    void callOp(const std::string& op, const Words& arguments, const Words& results,
                const std::string& out = "") {
        Words tensors;
        for (const std::string& argument : arguments) {
            if (hasTensor(argument)) {
                tensors.push_back(valueOf(argument));
            }
        }
        const std::string whole =
            fmt::format("{}({}{})", op, join(tensors, ", "), out.empty() ? "" : ", out=" + out);
        if (results.size() == 1) {
            return define(results[0], whole);
        }
        add(results.empty() ? whole : "results = " + whole);
        for (size_t position = 0; position < results.size(); ++position) {
            if (used_.contains(results[position])) {
                define(results[position], fmt::format("results[{}]", position));
            }
        }
    }

    std::vector<LogicalLine> lines_;
    int line_ = 0;
    std::string comment_;
    std::string ops_; ///< Of the latest comment that lists any.
    Words inputs_;
    Words outputs_;
    Words awaited_; ///< The results of the next op that goes through the proxy.
    std::set<std::string, std::less<>> tensors_;
    std::set<std::string_view> used_;
    std::map<std::string, std::string> lists_;
};

} // namespace

std::string withoutCpp(std::string_view code) {
    std::string plain;
    bool isNumber = false;
    for (size_t at = 0; at < code.size(); ++at) {
        const char each = code[at];
        const auto isOfName = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
        const bool beginsWord = plain.empty() || !isOfName(plain.back());
        isNumber = beginsWord ? each >= '0' && each <= '9' : isNumber;
        if (each == '<' && (plain.ends_with("_cast") || plain.ends_with("std::array"))) {
            at = std::min(code.find('>', at), code.size());
        } else if (each == '{' || each == '}') {
            plain += each == '{' ? '[' : ']';
        } else if (each != 'L' || !isNumber) {
            plain += each;
        }
    }
    for (const auto& [cpp, python] : {std::pair("static_cast", ""),
                                      {"c10::div_floor_integer", "FloorDiv"},
                                      {"std::max", "Max"},
                                      {"std::min", "Min"}}) {
        plain = replaceAll(plain, cpp, python);
    }
    return plain;
}

std::string dtypeIn(std::string_view code) {
    constexpr std::string_view prefix = "cached_torch_dtype_";
    for (const std::string_view name : namesIn(code)) {
        if (name.starts_with(prefix)) {
            return "torch." + std::string(name.substr(prefix.size()));
        }
    }
    return "None";
}

std::vector<LogicalLine> restateRunImpl(std::string_view body, int firstLine) {
    return Restater().run(body, firstLine);
}

} // namespace fusebench
