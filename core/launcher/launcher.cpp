// The Python extension that launches kernels. It uses Python's stable ABI, and links neither PyTorch nor
// CUDA, so one binary serves every version of each. resources/python/fusebench/runtime/_kernels.py makes its
// tables.
#define Py_LIMITED_API 0x030A0000 // NOLINT(readability-identifier-naming)
#include <Python.h>

#include <array>
#include <cstdint>

namespace {

// As cuda.h has them.
struct LaunchAttribute {
    int id;
    alignas(8) std::array<int, 16> value;
};

struct LaunchConfig {
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned sharedBytes;
    void* stream;
    const LaunchAttribute* attributes;
    unsigned attributeCount;
};

struct alignas(64) EncodedMap {
    std::array<std::uint64_t, 16> opaque;
};

constexpr LaunchAttribute programmaticSerialization{6, {1}};

/// Its functions are null on the CPU.
struct Header {
    int (*launchKernel)(const LaunchConfig*, void* function, void** parameters, void** extra);
    int (*encodeMap)(EncodedMap*, int type, unsigned rank, void* base, const std::int64_t* sizes,
                     const std::int64_t* strideBytes, const unsigned* tile, const unsigned* elementStrides,
                     int interleave, int swizzle, int promotion, int fill);
    int (*setContext)(void*);
    void* context;
    std::int64_t tensors;
    std::int64_t launches;
};

/// A call of cuBLASLt, whose arguments are the result, a, b, any c, and the workspace.
struct Matmul {
    int (*multiply)(void* handle, void* operation, const void* alpha, void* b, void* bLayout, void* a,
                    void* aLayout, const void* beta, void* addend, void* addendLayout, void* result,
                    void* resultLayout, const void* algorithm, void* workspace, std::size_t workspaceBytes,
                    void* stream);
    int (*setAttribute)(void* operation, int attribute, const void* value,
                        std::size_t bytes); ///< Null without a bias.
    void* handle;
    void* operation;
    std::array<void*, 4> layouts;
    std::array<std::int64_t, 2> factors; ///< The bits of alpha and beta.
    std::int64_t workspaceBytes;
    std::array<std::int64_t, 8> algorithm;
};

/// Its arguments follow it, and then its maps.
struct Launch {
    void* function; ///< Null for a Matmul, which follows the arguments.
    std::array<std::int64_t, 3> grid;
    std::int64_t threads;
    std::int64_t sharedBytes;
    std::int64_t overlapsEarlier;
    std::int64_t arguments;
    std::int64_t maps;
};

struct Argument {
    std::int64_t tensor; ///< The one after the last stands for the fault flag.
    std::int64_t offsetBytes;
};

/// An argument that is passed as a tensor map, of 16-bit elements in swizzled lines of 128 bytes.
struct Map {
    std::int64_t argument;
    std::array<std::int64_t, 3> sizes;
    std::array<std::int64_t, 2> strideBytes;
    std::array<std::int64_t, 3> tile;
};

/// 4 KiB of parameters, which every GPU takes.
constexpr std::int64_t mostArguments = 512;
constexpr std::int64_t mostMaps = 2;

PyObject* dataPointer = nullptr; ///< The method's name.

std::array<unsigned, 3> narrowed(const std::array<std::int64_t, 3>& numbers) {
    return {static_cast<unsigned>(numbers[0]), static_cast<unsigned>(numbers[1]),
            static_cast<unsigned>(numbers[2])};
}

int launchKernel(const Header& header, const Launch& launch, const Map* maps, void** values, void* stream) {
    std::array<void*, mostArguments> parameters; // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<EncodedMap, mostMaps> encoded;    // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t i = 0; i < launch.arguments; ++i) {
        parameters[i] = static_cast<void*>(&values[i]);
    }
    for (std::int64_t i = 0; i < launch.maps; ++i) {
        constexpr int uint16Type = 1, swizzle128 = 3,
                      promotion128 = 2; // NOLINT(readability-isolate-declaration)
        constexpr std::array everyElement{1U, 1U, 1U};
        const Map& map = maps[i];
        if (const int status = header.encodeMap(
                &encoded[i], uint16Type, 3, values[map.argument], map.sizes.data(), map.strideBytes.data(),
                narrowed(map.tile).data(), everyElement.data(), 0, swizzle128, promotion128, 0)) {
            return status;
        }
        parameters[map.argument] = &encoded[i];
    }
    const LaunchConfig config{narrowed(launch.grid),
                              narrowed({launch.threads, 1, 1}),
                              static_cast<unsigned>(launch.sharedBytes),
                              stream,
                              &programmaticSerialization,
                              static_cast<unsigned>(launch.overlapsEarlier)};
    return header.launchKernel(&config, launch.function, parameters.data(), nullptr);
}

int launchMatmul(const Launch& launch, const Matmul& matmul, void** values, void* stream) {
    constexpr int biasPointer = 8;
    const bool hasBias = matmul.setAttribute != nullptr;
    if (const int status = hasBias ? matmul.setAttribute(matmul.operation, biasPointer,
                                                         static_cast<void*>(&values[3]), sizeof(void*))
                                   : 0) {
        return status;
    }
    void* addend = values[launch.arguments == 5 && !hasBias ? 3 : 0];
    const auto& [alpha, beta] = matmul.factors;
    return matmul.multiply(matmul.handle, matmul.operation, &alpha, values[2], matmul.layouts[0], values[1],
                           matmul.layouts[1], &beta, addend, matmul.layouts[2], values[0], matmul.layouts[3],
                           matmul.algorithm.data(), values[launch.arguments - 1], matmul.workspaceBytes,
                           stream);
}

/// Returns the status of CUDA or of cuBLASLt.
int launchAll(const Header& header, char* const* addresses, void* stream) {
    // A thread, such as autograd's, has no context before PyTorch has launched something from it.
    int status = header.launchKernel != nullptr ? header.setContext(header.context) : 0;
    const auto* launch = reinterpret_cast<const Launch*>(&header + 1);
    for (std::int64_t done = 0; done < header.launches && status == 0; ++done) {
        const auto* arguments = reinterpret_cast<const Argument*>(launch + 1);
        std::array<void*, mostArguments> values; // NOLINT(cppcoreguidelines-pro-type-member-init)
        for (std::int64_t i = 0; i < launch->arguments; ++i) {
            values[i] = addresses[arguments[i].tensor] + arguments[i].offsetBytes;
        }
        if (launch->function == nullptr) { // With the interpreter's lock, since threads share its descriptor.
            const auto* matmul = reinterpret_cast<const Matmul*>(arguments + launch->arguments);
            status = launchMatmul(*launch, *matmul, values.data(), stream);
            launch = reinterpret_cast<const Launch*>(matmul + 1);
            continue;
        }
        const auto* maps = reinterpret_cast<const Map*>(arguments + launch->arguments);
        PyThreadState* thread = PyEval_SaveThread();
        if (header.launchKernel != nullptr) {
            status = launchKernel(header, *launch, maps, values.data(), stream);
        } else {
            reinterpret_cast<void (*)(void**)>(launch->function)(values.data());
        }
        PyEval_RestoreThread(thread);
        launch = reinterpret_cast<const Launch*>(maps + launch->maps);
    }
    return status;
}

/// launch(table, *tensors, stream)
PyObject* launch(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
    const auto* header = reinterpret_cast<const Header*>(count > 0 ? PyBytes_AsString(given[0]) : nullptr);
    if (header == nullptr || count != header->tensors + 2 || header->tensors >= mostArguments) {
        return PyErr_Format(PyExc_TypeError, "a kernel takes its table, its tensors and a stream");
    }
    std::array<char*, mostArguments> addresses; // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t i = 0; i < header->tensors; ++i) {
        PyObject* address = PyObject_CallMethodObjArgs(given[i + 1], dataPointer, nullptr);
        if (address == nullptr) {
            return nullptr;
        }
        addresses[i] = static_cast<char*>(PyLong_AsVoidPtr(address));
        Py_DecRef(address);
    }
    int fault = 0; // Only on the CPU. On a GPU the kernels assert, as PyTorch's do.
    addresses[header->tensors] = reinterpret_cast<char*>(&fault);
    void* stream = PyLong_AsVoidPtr(given[count - 1]);
    if (PyErr_Occurred() != nullptr) {
        return nullptr;
    }
    if (const int status = launchAll(*header, addresses.data(), stream)) {
        return PyErr_Format(PyExc_RuntimeError, "CUDA error %d in launching a kernel of Fusebench's", status);
    }
    return fault != 0 ? PyErr_Format(PyExc_IndexError, "an index is out of range") : Py_BuildValue("");
}

std::array<PyMethodDef, 2> methods{
    {{"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(launch)), METH_FASTCALL}}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "_launcher", nullptr, -1, methods.data()};

} // namespace

PyMODINIT_FUNC PyInit__launcher() { // NOLINT(readability-identifier-naming, bugprone-reserved-identifier)
    dataPointer = PyUnicode_InternFromString("data_ptr");
    return dataPointer != nullptr ? PyModule_Create(&definition) : nullptr;
}
