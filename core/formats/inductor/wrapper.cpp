#include "core/formats/files/limits.h"
#include "core/formats/inductor/aot_wrapper.h"
#include "core/formats/inductor/wrapper_source.h"
#include "core/formats/python/python_expression.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

using Kind = Term::Kind;

/// So much text counts as one step towards limits::wrapperSteps.
constexpr size_t bytesPerStep = 16;

/// What a Python variable holds, as far as we follow it.
struct Object {
    std::optional<int> storage;
    std::optional<View> view; ///< Its dtype means nothing: the storage has that.
    std::optional<int64_t> number;
    std::vector<Object> items;
    /// A library call's result, which is a tensor or a tuple of them. Its use tells which.
    std::optional<int> resultOf;
    std::string variable;
    std::optional<double> real;
    int64_t offset = 0;
    int64_t poolOffsetBytes = 0;
};

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool isSymbol(std::string_view name) {
    return startsWithAny(name, {"s", "u"}) && parseInteger(name.substr(1));
}

/// An example of a generator, a script object or a real number.
bool holdsNoTensor(std::string_view example) {
    return example.find("generators[") != std::string_view::npos || parseReal(example) ||
           startsWithAny(example, {"pickle.loads(", "torch.Generator(", "True", "False", "None"});
}

/// Statements that neither compute nor allocate.
bool isBookkeeping(std::string_view code) {
    const std::string_view value = code.substr(code.find(" = ") < code.find('(') ? code.find(" = ") + 3 : 0);
    return startsWithAny(value, {"del ",
                                 "with ",
                                 "assert ",
                                 "assert_alignment(",
                                 "args.clear(",
                                 "torch.cuda.",
                                 "torch.xpu.",
                                 "torch.mtia.",
                                 "get_raw_stream(",
                                 "get_cuda_stream(",
                                 "run_intermediate_hooks(",
                                 "raise ",
                                 "from ",
                                 "import ",
                                 "global ",
                                 "pass",
                                 "print(",
                                 "lambda",
                                 "torch._C.",
                                 "nonlocal ",
                                 "start_graph(",
                                 "end_graph("}) ||
           value.ends_with(".clear()") || value.ends_with(".item()");
}

class Follower {
public:
    Follower(WrapperSource source, int64_t textBytes, const std::string& file, const Bindings& hints,
             const Bindings& bound)
        : functions_(std::move(source.functions)), file_(file), bound_(bound), steps_(-textBytes) {
        wrapper_.kernels = std::move(source.kernels);
        wrapper_.sizes = bound;
        wrapper_.sizes.insert(hints.begin(), hints.end());
        for (int i = 0; i < count(wrapper_.kernels); ++i) {
            kernels_[wrapper_.kernels[i].module.name] = i;
        }
    }

    Wrapper run(const Job& job) {
        for (const char* section : {"__main__", "benchmark_compiled_module", "get_args"}) {
            for (const LogicalLine& line : functions_[section]) {
                readExample(line);
            }
        }
        const auto result = follow(functions_["call"], std::nullopt);
        if (!result) {
            throw InputError(file_, line_,
                             "there is no call() with a return statement; the file may be cut off");
        }
        for (WrapperArgument& output : flatten(*result)) {
            wrapper_.storages[output.storage.value()].isOutput = true;
        }
        if (!skipped_.empty()) {
            job.warn(fmt::format(
                "{}: {} that we do not know, so any work or memory of theirs is missing; the first is on {}",
                file_, counted(count(skipped_), "statement"), skipped_.front()));
        }
        return std::move(wrapper_);
    }

private:
    /// Unlike a statement that we do not know, this ends the reading.
    void check(const Limit& limit, int64_t amount) {
        isFatal_ = amount > limit.most;
        limit.check(amount, file_, line_);
    }

    void spend(size_t steps) { check(limits::wrapperSteps, steps_ += static_cast<int64_t>(steps)); }

    /// Each copy is paid for, since "a = [a, a]" doubles a list with every line.
    void spendOn(const Object& object, int depth = 1) {
        check(limits::codeNesting, depth);
        spend(1 + object.variable.size() / bytesPerStep + (object.view ? object.view->sizes.size() : 0));
        for (const Object& item : object.items) {
            spendOn(item, depth + 1);
        }
    }

    /// The benchmark section makes an example of each input and constant.
    void readExample(const LogicalLine& line) {
        const auto sides =
            splitOutsideBrackets(line.statements.empty() ? "" : std::string_view(line.statements[0]), '=');
        if (sides.size() == 2 && (sides[1].starts_with("rand_strided(") || parseInteger(sides[1]))) {
            line_ = line.number;
            try {
                assign(std::string(sides[0]), valueOf(parsePythonExpression(sides[1])), true);
            } catch (const SizeError& error) {
                throw InputError(file_, line_, error.what());
            }
        } else if (sides.size() == 2 && isPythonIdentifier(sides[0]) && holdsNoTensor(sides[1])) {
            assign(std::string(sides[0]), {});
        }
    }

    std::optional<Object> follow(const std::vector<LogicalLine>& body,
                                 const std::optional<Object>& arguments) {
        const int depth = depth_;
        for (const LogicalLine& line : body) {
            spend(1 + line.comment.size() / bytesPerStep);
            if (constexpr std::string_view mark = "[Provenance debug handles] ";
                line.comment.starts_with(mark)) {
                handle_ = split(std::string_view(line.comment).substr(mark.size()), ',')[0];
            }
            for (const std::string& code : line.statements) {
                line_ = line.number;
                spend(1 + code.size() / bytesPerStep);
                check(limits::planCalls, count(wrapper_.calls));
                try {
                    if (code.starts_with("return")) {
                        return valueOf(parsePythonExpression(code.substr(6)));
                    }
                    statement(code, line.comment, arguments);
                } catch (const SizeError& error) {
                    isFatal_ = true;
                    throw InputError(file_, line_, error.what());
                } catch (const InputError&) {
                    if (isFatal_) {
                        throw;
                    }
                    depth_ = depth;
                    skipped_.push_back(fmt::format("line {}: {}", line_, singleLine(code.substr(0, 60))));
                }
            }
        }
        return std::nullopt;
    }

    void statement(const std::string& code, const std::string& comment,
                   const std::optional<Object>& arguments) {
        if (code.ends_with(':') && !code.starts_with("with ")) {
            // "if not (...):" guards a raise, and decides nothing.
            wrapper_.isStraight = wrapper_.isStraight && code.starts_with("if not (");
            return;
        }
        const auto sides = splitOutsideBrackets(code, '=');
        if (sides.size() == 2 && isSymbol(sides[0])) {
            addOnce(wrapper_.symbols, std::string(sides[0]));
        }
        if (sides.size() == 2 && sides[1] == "args") {
            unpackArguments(namesIn(sides[0]), arguments);
        } else if (sides.size() == 2 && sides[1].starts_with("workspace") &&
                   sides[1].find(").sum(") != std::string_view::npos) {
            assign(std::string(sides[0]), sumOfWorkspace(sides[1]));
        } else if (!isBookkeeping(code)) {
            const Object value = valueOf(parsePythonExpression(sides.back()));
            const auto targets = sides.size() == 2 ? namesIn(sides[0]) : std::vector<std::string_view>();
            if (comment == "reuse" && value.storage && targets.size() == 1) {
                wrapper_.reuses.push_back(
                    {value.variable, std::string(targets[0]), *value.storage, count(wrapper_.calls)});
            }
            for (size_t i = 0; i < targets.size(); ++i) {
                const bool unpacks = sides[0].find(',') != std::string_view::npos;
                assign(std::string(targets[i]), unpacks ? itemOf(value, static_cast<int64_t>(i)) : value);
            }
        }
    }

    void unpackArguments(const std::vector<std::string_view>& names, const std::optional<Object>& arguments) {
        for (size_t i = 0; i < names.size(); ++i) {
            const std::string name(names[i]);
            if (isSymbol(name)) {
                addOnce(wrapper_.symbols, name);
            }
            if (arguments) {
                assign(name, itemOf(*arguments, static_cast<int64_t>(i)));
                continue;
            }
            wrapper_.inputs.push_back(name);
            if (!variables_.contains(name)) {
                assign(name, {.storage = addStorage({})},
                       true); // Untyped, until an assertion or a kernel says more.
            }
        }
    }

    void assign(const std::string& name, Object value, bool isInput = false) {
        if (value.storage && wrapper_.storages[*value.storage].name.empty()) {
            wrapper_.storages[*value.storage].name = name;
            wrapper_.storages[*value.storage].isInput = isInput;
        }
        if (bound_.contains(name)) {
            // The argument that the symbol is read from is passed on under its own name too.
            value.number = bound_.at(name);
            if (variables_.contains(value.variable) && variables_.at(value.variable).number) {
                variables_.at(value.variable).number = wrapper_.sizes[value.variable] = *value.number;
            }
        }
        if (value.number) {
            wrapper_.sizes[name] = *value.number;
        }
        value.variable = name;
        spendOn(value);
        variables_[name] = std::move(value);
    }

    int addStorage(WrapperStorage storage) {
        wrapper_.storages.push_back(std::move(storage));
        return count(wrapper_.storages) - 1;
    }

    std::optional<Sizes> sizesOf(const Term* list) const {
        Sizes sizes;
        for (size_t i = 0; list != nullptr && i < list->items.size(); ++i) {
            const auto value = evaluate(list->items[i], wrapper_.sizes);
            if (!value || value->integer < 0) {
                return std::nullopt;
            }
            sizes.push_back(value->integer);
        }
        return list != nullptr && list->is(Kind::List) ? std::optional(sizes) : std::nullopt;
    }

    std::optional<View> viewFrom(const Term* sizes, const Term* strides) const {
        const auto known = sizesOf(sizes);
        if (!known || strides == nullptr) {
            return known ? std::optional(View::contiguous(DType::U8, *known)) : std::nullopt;
        }
        const auto steps = sizesOf(strides);
        return steps && steps->size() == known->size() ? std::optional(View{DType::U8, *known, *steps})
                                                       : std::nullopt;
    }

    /// The first view of a storage tells its size. With bound sizes, an input's example does not count.
    void describe(Object& tensor, const std::optional<View>& view) {
        tensor.view = view;
        if (WrapperStorage& storage = wrapper_.storages[tensor.storage.value()];
            view &&
            (!storage.elements || (storage.isInput && !bound_.empty() && tensor.variable == storage.name))) {
            checkSize({storage.dtype.value_or(DType::U8), view->sizes, view->strides});
            storage.sizes = view->sizes;
            storage.elements = view->extentBytes();
        }
    }

    Object allocate(const Term& call) {
        WrapperStorage storage;
        call.visit([&](const Term& term) {
            storage.dtype = storage.dtype ? storage.dtype : dtypeFromTorch(term.text);
        });
        Object tensor{.storage = addStorage(storage)};
        describe(tensor, viewFrom(findArgument(call.items, 0, "size"),
                                  call.text == "empty" ? nullptr : findArgument(call.items, 1, "stride")));
        return tensor;
    }

    /// A library call's result gets memory when it is first used as a tensor.
    Object& asTensor(Object& object) {
        if (object.resultOf && !object.storage && object.items.empty()) {
            const auto [entry, isNew] = results_.emplace(std::pair(*object.resultOf, -1), 0);
            entry->second =
                isNew ? addResult(*object.resultOf, std::nullopt, object.variable) : entry->second;
            object.storage = entry->second;
        }
        return object;
    }

    int addResult(int call, std::optional<int> position, const std::string& name) {
        return addStorage({.name = name, .madeBy = call, .result = position});
    }

    Object itemOf(const Object& object, int64_t position) {
        if (object.resultOf) {
            const auto [entry, isNew] = results_.emplace(std::pair(*object.resultOf, position), 0);
            entry->second =
                isNew ? addResult(*object.resultOf, static_cast<int>(position), "") : entry->second;
            return {.storage = entry->second};
        }
        return position >= 0 && position < count(object.items) ? object.items[position]
                                                               : Object{.storage = object.storage};
    }

    std::vector<WrapperArgument> flatten(Object object) {
        std::vector<WrapperArgument> tensors;
        if (asTensor(object).storage) {
            WrapperArgument& tensor =
                tensors.emplace_back(WrapperArgument{.variable = object.variable,
                                                     .storage = object.storage,
                                                     .offset = object.offset,
                                                     .poolOffsetBytes = object.poolOffsetBytes});
            if (object.view) {
                tensor.extent = object.view->extentBytes();
                tensor.elements = std::min(object.view->elements(), object.view->extentBytes());
            }
        }
        for (const Object& item : object.items) {
            append(tensors, flatten(item));
        }
        return tensors;
    }

    /// The depth goes on through the functions that are called.
    Object valueOf(const Term& term) {
        check(limits::codeNesting, ++depth_);
        Object object = interpret(term);
        --depth_;
        return object;
    }

    Object interpret(const Term& term) {
        if (term.is(Kind::Name) && variables_.contains(term.text)) {
            spendOn(variables_.at(term.text));
            return variables_.at(term.text);
        }
        if (term.is(Kind::Keyword)) {
            return valueOf(term.items.at(0));
        }
        if (term.is(Kind::Subscript) && term.items[0].is(Kind::Name) &&
            variables_.contains(term.items[0].text)) {
            Object item = itemOf(variables_.at(term.items[0].text), term.items[1].integer);
            spendOn(item); // And not on the whole list, which may be taken apart item by item.
            return item;
        }
        if (term.is(Kind::Subscript)) {
            return itemOf(valueOf(term.items[0]), term.items[1].integer);
        }
        Object object;
        if (term.is(Kind::List)) {
            for (const Term& item : term.items) {
                object.items.push_back(valueOf(item));
            }
        } else if (const auto number = evaluate(term, wrapper_.sizes)) {
            object.number = isFloating(number->dtype) ? std::nullopt : std::optional(number->integer);
            object.real = isFloating(number->dtype) ? std::optional(number->real) : std::nullopt;
        } else if (term.is(Kind::Call)) {
            return call(term);
        }
        return object;
    }

    Object call(const Term& term) {
        const std::string& name = term.text;
        const std::string receiver = name.substr(0, name.find('.'));
        const std::string method = name.substr(std::min(receiver.size() + 1, name.size()));
        if (kernels_.contains(receiver)) {
            launch(receiver, term);
            return {};
        }
        if ((method == "run" && !variables_.contains(receiver)) ||
            startsWithAny(name, {"cpp_fused", "triton_"})) {
            isFatal_ = true;
            throw InputError(file_, line_,
                             fmt::format("it launches {}, whose definition was not found", receiver));
        }
        if (name.starts_with("empty") || name == "rand_strided") {
            return allocate(term);
        }
        if (contains(std::array{"reinterpret_tensor", "as_strided", "alloc_from_pool", "copy_if_misaligned",
                                "copy_misaligned_inputs"},
                     name)) {
            Object tensor = valueOf(term.items.empty() ? Term() : term.items[0]);
            const int first = name == "alloc_from_pool" ? 3 : 1;
            asTensor(tensor).view = name.starts_with("copy")
                                        ? tensor.view
                                        : viewFrom(findArgument(term.items, first, "size"),
                                                   findArgument(term.items, first + 1, "stride"));
            const bool isPooled = name == "alloc_from_pool";
            if (const Term* given = findArgument(term.items, isPooled ? 1 : 3, "storage_offset")) {
                const int64_t offset = valueOf(*given).number.value_or(0);
                int64_t& total = isPooled ? tensor.poolOffsetBytes : tensor.offset;
                total = name == "as_strided" ? offset : checkedAdd(total, offset);
            }
            return tensor;
        }
        if (name.starts_with("assert_size_stride") && term.items.size() >= 3) {
            noteAssertion(term.items[0], term.items[1], term.items[2]);
            return {};
        }
        const std::string function = name.starts_with("self.partitions[")
                                         ? "partition_" + std::string(bracketed(name, name.find('[')))
                                         : name;
        if (functions_.contains(function) && term.items.size() == 1 && !contains(active_, function)) {
            active_.push_back(function);
            const auto result = follow(functions_.at(function), valueOf(term.items[0]));
            active_.pop_back();
            return result.value_or(Object());
        }
        return variables_.contains(receiver) ? callMethod(variables_.at(receiver), method, term)
                                             : callLibrary(term);
    }

    void noteAssertion(const Term& subject, const Term& sizes, const Term& strides) {
        if (subject.is(Kind::List)) {
            for (size_t i = 0; i < std::min({subject.items.size(), sizes.items.size(), strides.items.size()});
                 ++i) {
                noteAssertion(subject.items[i], sizes.items[i], strides.items[i]);
            }
        } else if (variables_.contains(subject.text) && asTensor(variables_.at(subject.text)).storage) {
            describe(variables_.at(subject.text), viewFrom(&sizes, &strides));
        }
    }

    Object callMethod(Object receiver, const std::string& method, const Term& term) {
        spendOn(receiver);
        if (method == "size" || method == "stride") {
            Object list;
            for (const int64_t value :
                 receiver.view ? (method == "size" ? receiver.view->sizes : receiver.view->strides)
                               : Sizes()) {
                list.items.push_back({.number = value});
            }
            return term.items.empty() ? list : itemOf(list, term.items[0].integer);
        }
        if (contains(std::array{"data_ptr", "view", "detach"}, method)) {
            return asTensor(receiver);
        }
        if (method == "item") {
            return {};
        }
        if (!isPythonIdentifier(method)) {
            throw InputError("unknown");
        }
        Term whole = Term::of(Kind::Call, "aten." + method, {Term::of(Kind::Name, receiver.variable)});
        append(whole.items, term.items);
        return callLibrary(whole);
    }

    void launch(const std::string& name, const Term& term) {
        WrapperCall launch{name, kernels_.at(name), {}, std::exchange(handle_, ""), line_};
        for (const Term& item : term.items) {
            if (!item.is(Kind::Keyword)) {
                const Object value = valueOf(item);
                const auto tensors = flatten(value);
                launch.arguments.push_back(tensors.empty()
                                               ? WrapperArgument{.number = value.number, .real = value.real}
                                               : tensors[0]);
            }
        }
        wrapper_.calls.push_back(std::move(launch));
    }

    Object callLibrary(const Term& term) {
        if (term.text.starts_with("c_") && term.items.size() == 1) {
            return valueOf(term.items[0]); // A ctypes wrapper around a C++ kernel's argument.
        }
        if (term.text == "align" && term.items.size() == 1) {
            constexpr int64_t poolAlignment = 64;
            const auto bytes = valueOf(term.items[0]).number;
            return {.number = bytes ? std::optional(
                                          checkedMultiply(ceilDivide(*bytes, poolAlignment), poolAlignment))
                                    : std::nullopt};
        }
        if (contains(std::array{"device", "torch.device", "dict", "float", "int"}, term.text) ||
            term.text.starts_with("math.")) {
            return {};
        }
        if (term.text.starts_with("fusebench_region_")) {
            callRegion(term);
            return {};
        }
        if (!startsWithAny(term.text,
                           {"extern_kernels.", "aten.", "torch.", "inductor_ops.", "_quantized."})) {
            throw InputError("unknown");
        }
        WrapperCall made{replaceAll(replaceAll(term.text, "extern_kernels.", "aten."), "torch.ops.", ""),
                         {},
                         {},
                         std::exchange(handle_, ""),
                         line_};
        const auto parts = split(made.name, '.');
        const bool isInPlace = parts.size() > 1 && parts[1].ends_with('_');
        std::optional<Object> result;
        for (const Term& item : term.items) {
            const Object value = valueOf(item);
            const bool isWritten =
                (item.is(Kind::Keyword) && item.text == "out") || (isInPlace && &item == term.items.data());
            for (WrapperArgument argument : flatten(value)) {
                argument.isWritten = isWritten;
                made.arguments.push_back(std::move(argument));
            }
            result =
                isWritten || (made.name.find("wait_tensor") != std::string::npos && !result) ? value : result;
        }
        wrapper_.calls.push_back(std::move(made));
        return result.value_or(Object{.resultOf = count(wrapper_.calls) - 1});
    }

    /// One of our backend's. Its name ends with the positions that it writes, as in "_writes_2_3".
    void callRegion(const Term& term) {
        const size_t mark = std::min(term.text.find("_writes"), term.text.size());
        const auto written = split(std::string_view(term.text).substr(mark), '_');
        WrapperCall made{.name = replaceAll(term.text.substr(0, mark), "fusebench_", "fusebench."),
                         .line = line_};
        for (int position = 0; position < count(term.items); ++position) {
            for (WrapperArgument argument : flatten(valueOf(term.items[position]))) {
                argument.isWritten = contains(written, std::to_string(position));
                made.arguments.push_back(std::move(argument));
            }
        }
        wrapper_.calls.push_back(std::move(made));
    }

    /// workspace_0[a : b].view(splits, length).sum(dim=0), perhaps with .to(dtype): how a mix-order reduction
    /// ends.
    Object sumOfWorkspace(std::string_view code) {
        const auto tensors = flatten(valueOf(Term::of(Kind::Name, std::string(namesIn(code).at(0)))));
        const size_t view = code.find(".view(");
        if (tensors.empty() || view == std::string_view::npos) {
            throw InputError("unknown");
        }
        const Term shape = parsePythonExpression("[" + std::string(bracketed(code, view + 5)) + "]");
        const auto sizes = sizesOf(&shape);
        const size_t cast = code.find(".to(");
        WrapperArgument partials = tensors[0];
        partials.elements = sizes ? std::optional(product(*sizes)) : std::nullopt;
        wrapper_.calls.push_back({"aten.sum", {}, {partials}, "", line_});
        Object total{.storage = addResult(count(wrapper_.calls) - 1, std::nullopt, "")};
        wrapper_.storages.back().dtype = cast == std::string_view::npos
                                             ? wrapper_.storages[partials.storage.value()].dtype
                                             : dtypeFromTorch(bracketed(code, cast + 3));
        describe(total, sizes && !sizes->empty() ? std::optional(View::contiguous(DType::U8, {sizes->back()}))
                                                 : std::nullopt);
        return total;
    }

    std::map<std::string, std::vector<LogicalLine>> functions_;
    const std::string& file_;
    const Bindings& bound_;
    Wrapper wrapper_;
    std::map<std::string, int> kernels_;
    std::map<std::string, Object> variables_;
    std::map<std::pair<int, int64_t>, int> results_; ///< Storages, by call and position.
    std::vector<std::string> active_;
    std::vector<std::string> skipped_;
    std::string handle_;
    int line_ = 0;
    int64_t steps_; ///< Beyond one for each byte of the text.
    int depth_ = 0;
    bool isFatal_ = false; ///< The error on its way ends the reading, and not just a statement.
};

} // namespace

Wrapper readWrapper(std::string_view text, const std::string& file, const Bindings& hints, const Job& job,
                    const Bindings& bound) {
    WrapperSource source =
        isAotWrapper(text) ? splitAotWrapper(text, file, job) : splitWrapper(text, file, job);
    Wrapper wrapper = Follower(std::move(source), std::ssize(text), file, hints, bound).run(job);
    wrapper.aotId = wrapperAotId(text);
    return wrapper;
}

} // namespace fusebench
