// The Python extension that launches kernels. It uses Python's stable ABI, and links neither PyTorch nor
// CUDA, so one binary serves every version of each. resources/python/fusebench/runtime/_kernels.py makes its
// tables.
#define Py_LIMITED_API 0x030A0000 // NOLINT(readability-identifier-naming)
#include <Python.h>

#include <array>
#include <cstdint>

namespace {

using CuLaunchKernel = int (*)(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned sharedBytes, void* stream, void** parameters, void** extra);

struct Header {
    CuLaunchKernel launchKernel; ///< Null on the CPU.
    int (*setContext)(void*);
    void* context;
    std::int64_t tensors;
    std::int64_t launches;
};

/// Its arguments follow it.
struct Launch {
    void* function;
    std::array<std::int64_t, 3> grid;
    std::int64_t threads;
    std::int64_t sharedBytes;
    std::int64_t arguments;
};

struct Argument {
    std::int64_t tensor; ///< The one after the last stands for the fault flag.
    std::int64_t offsetBytes;
};

/// 4 KiB of parameters, which every GPU takes.
constexpr std::int64_t mostArguments = 512;

PyObject* dataPointer = nullptr; ///< The method's name.

/// Returns CUDA's status.
int launchAll(const Header& header, char* const* addresses, void* stream) {
    // A thread, such as autograd's, has no context before PyTorch has launched something from it.
    int status = header.launchKernel != nullptr ? header.setContext(header.context) : 0;
    const auto* launch = reinterpret_cast<const Launch*>(&header + 1);
    for (std::int64_t done = 0; done < header.launches && status == 0; ++done) {
        const auto* arguments = reinterpret_cast<const Argument*>(launch + 1);
        std::array<void*, mostArguments> values;     // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::array<void*, mostArguments> parameters; // NOLINT(cppcoreguidelines-pro-type-member-init)
        for (std::int64_t i = 0; i < launch->arguments; ++i) {
            values[i] = addresses[arguments[i].tensor] + arguments[i].offsetBytes;
            parameters[i] = static_cast<void*>(&values[i]);
        }
        if (header.launchKernel != nullptr) {
            const auto [x, y, z] = launch->grid;
            status = header.launchKernel(launch->function, x, y, z, launch->threads, 1, 1,
                                         launch->sharedBytes, stream, parameters.data(), nullptr);
        } else {
            reinterpret_cast<void (*)(void**)>(launch->function)(values.data());
        }
        launch = reinterpret_cast<const Launch*>(arguments + launch->arguments);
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
    PyThreadState* thread = PyEval_SaveThread();
    const int status = launchAll(*header, addresses.data(), stream);
    PyEval_RestoreThread(thread);
    if (status != 0) {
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
