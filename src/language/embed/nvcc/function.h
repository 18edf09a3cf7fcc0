/* Goes before a source whose host functions are called, and makes it a library as described in
 * variant/function_library.h. It precedes the job's macros, and is C++11. */
#include <dlfcn.h>
#include <exception>
#include <type_traits>
#include <utility>

#define KSWEEP_EXPORT extern "C" __attribute__((visibility("default")))

struct cublasContext;
struct cublasLtContext;
struct cudnnContext;

namespace ksweep_library
{

enum { message_bytes = 256 };

template <class... Types> struct list {
};

/* Where each of a function's parameters comes from: argument number Index, unless it is supplied.
 */
template <class Type, size_t Index> struct slot {
};

struct failure {
    const char *call;
    int status;
};

template <class Status> void check(const char *call, Status status)
{
    if (status != Status())
        throw failure{call, (int)status};
}

static void (*closers[3])();

/* Handle is a parameter, so that a library's functions are looked up only where it is used. */
template <class Handle, class Kind = Handle> struct supply : std::false_type {
};

template <class Handle> struct supply<Handle, cudaStream_t> : std::true_type {
    static Handle &get(cudaStream_t &stream)
    {
        return stream;
    }
};

template <class Handle> struct supply<Handle, cublasContext *> : std::true_type {
    static Handle &get(cudaStream_t &stream)
    {
        static Handle handle;
        if (!handle) {
            check("cublasCreate", cublasCreate_v2(&handle));
            closers[0] = [] { cublasDestroy_v2(handle), handle = nullptr; };
        }
        cudaStream_t current;
        check("cublasGetStream", cublasGetStream_v2(handle, &current));
        if (current != stream) /* setting it also takes away the handle's workspace */
            check("cublasSetStream", cublasSetStream_v2(handle, stream));
        return handle;
    }
};

template <class Handle> struct supply<Handle, cublasLtContext *> : std::true_type {
    static Handle &get(cudaStream_t &)
    {
        static Handle handle;
        if (!handle) {
            check("cublasLtCreate", cublasLtCreate(&handle));
            closers[1] = [] { cublasLtDestroy(handle), handle = nullptr; };
        }
        return handle;
    }
};

template <class Handle> struct supply<Handle, cudnnContext *> : std::true_type {
    static Handle &get(cudaStream_t &stream)
    {
        static Handle handle;
        if (!handle) {
            check("cudnnCreate", cudnnCreate(&handle));
            closers[2] = [] { cudnnDestroy(handle), handle = nullptr; };
        }
        check("cudnnSetStream", cudnnSetStream(handle, stream));
        return handle;
    }
};

template <class Type> using bare = typename std::remove_reference<Type>::type;
template <class Type> using supplier = supply<typename std::remove_cv<bare<Type>>::type>;

template <class Type> bare<Type> &value_of(void **, size_t, cudaStream_t &stream, std::true_type)
{
    return supplier<Type>::get(stream);
}

template <class Type>
bare<Type> &value_of(void **arguments, size_t index, cudaStream_t &, std::false_type)
{
    return *static_cast<bare<Type> *>(arguments[index]);
}

template <unsigned... Bytes> struct sizes {
    unsigned numbers[1 + sizeof...(Bytes)] = {sizeof...(Bytes), Bytes...};
};

/* Takes parameters until the next would need more than Given arguments. */
template <size_t Given, class Left, class Slots = list<>, class Sizes = sizes<>> struct take {
    typedef Slots slots;
    typedef Sizes bytes;
};

template <size_t Given, class Type, class... Left, class... Slots, unsigned... Bytes>
struct take<Given, list<Type, Left...>, list<Slots...>, sizes<Bytes...>>
    : std::conditional<!supplier<Type>::value && sizeof...(Bytes) == Given,
                       take<Given, list<>, list<Slots...>, sizes<Bytes...>>,
                       take<Given, list<Left...>, list<Slots..., slot<Type, sizeof...(Bytes)>>,
                            typename std::conditional<supplier<Type>::value, sizes<Bytes...>,
                                                      sizes<Bytes..., sizeof(Type)>>::type>>::type {
};

template <class Caller, class... Types, size_t... Indices>
auto can_call(list<slot<Types, Indices>...>)
    -> decltype((void)Caller::ksweep_call(std::declval<Types>()...), std::true_type());
template <class Caller> std::false_type can_call(...);

static int explain(cudaError_t error, const char *what, char *message)
{
    if (error != cudaSuccess)
        __builtin_snprintf(message, message_bytes, "%s%s (%s)", what, cudaGetErrorName(error),
                           cudaGetErrorString(error));
    return error;
}

static int judge(cudaError_t result, char *message, std::true_type)
{
    return explain(result, "the function returned ", message);
}

/* Libraries name their statuses alike: cublasStatus_t, cufftResult, cutlass::Status. */
template <class Result> int judge(Result result, char *message, std::true_type)
{
    const char *name = __builtin_strstr(__PRETTY_FUNCTION__, "Result = ") + sizeof "Result =";
    size_t length = __builtin_strcspn(name, ";]");
    static const char *const endings[] = {"tatus", "esult", "rror"};
    bool is_status = false;
    for (const char *ending : endings) {
        const char *found = __builtin_strstr(name, ending);
        is_status = is_status || (found && found < name + length);
    }
    if (!is_status || result == Result())
        return 0;
    __builtin_snprintf(message, message_bytes, "the function returned %.*s %d", (int)length, name,
                       (int)result);
    return cudaErrorUnknown;
}

template <class Result> int judge(const Result &, char *, std::false_type)
{
    return 0;
}

inline int judge(double result, char *message, std::false_type)
{
    __builtin_snprintf(message, message_bytes, "%a", result);
    return 0;
}

inline int judge(float result, char *message, std::false_type)
{
    return judge(double(result), message, std::false_type());
}

template <class Caller, class... Types> int call(std::true_type, char *, Types &&...values)
{
    Caller::ksweep_call(static_cast<Types &&>(values)...);
    return 0;
}

template <class Caller, class... Types> int call(std::false_type, char *message, Types &&...values)
{
    auto result = Caller::ksweep_call(static_cast<Types &&>(values)...);
    return judge(result, message, std::is_enum<decltype(result)>());
}

template <class Caller, class... Types, size_t... Indices>
int call_with(list<slot<Types, Indices>...>, void **arguments, cudaStream_t stream, char *message)
{
    (void)arguments, (void)stream;
    typedef std::is_void<decltype(Caller::ksweep_call(std::declval<Types>()...))> is_void;
    return call<Caller>(
        is_void(), message,
        static_cast<Types>(value_of<Types>(arguments, Indices, stream, supplier<Types>()))...);
}

template <class Caller, class Parameters, size_t Given> struct function {
    /* Parameters beyond the job's arguments are left out if they have defaults. If they have none,
     * the sizes show ksweep that the arguments do not match. */
    typedef take<size_t(-1), Parameters> all;
    typedef take<Given ? Given : size_t(-1), Parameters> some;
    typedef typename std::conditional<decltype(can_call<Caller>(typename some::slots()))::value,
                                      some, all>::type taken;
    typedef typename taken::bytes ksweep_sizes;

    static int ksweep_run(void **arguments, void *stream, char *message)
    {
        try {
            int result = call_with<Caller>(typename taken::slots(), arguments,
                                           static_cast<cudaStream_t>(stream), message);
            cudaError_t pending = cudaGetLastError();
            return result ? result : explain(pending, "the function left the error ", message);
        } catch (const failure &f) {
            __builtin_snprintf(message, message_bytes, "%s failed with status %d", f.call,
                               f.status);
        } catch (const std::exception &e) {
            __builtin_snprintf(message, message_bytes, "the function threw an exception: %s",
                               e.what());
        } catch (...) {
            __builtin_snprintf(message, message_bytes, "the function threw an exception");
        }
        cudaError_t pending = cudaGetLastError();
        return pending ? pending : cudaErrorUnknown;
    }
};

} // namespace ksweep_library

template <class Result, class... Types>
ksweep_library::list<Types...> ksweep_parameters(Result (*)(Types...));

template <class Caller, class Parameters, size_t Given>
using ksweep_function = ksweep_library::function<Caller, Parameters, Given>;

static inline int ksweep_kernel(const void *kernel, void **function)
{
    return cudaGetFuncBySymbol(reinterpret_cast<cudaFunction_t *>(function), kernel);
}

static int ksweep_find(size_t index, void **entry); /* it follows the source */

KSWEEP_EXPORT int ksweep_entry(size_t index, void **entry, char *message)
{
    return ksweep_library::explain((cudaError_t)ksweep_find(index, entry), "", message);
}

#if KSWEEP_HAS_SYMBOLS
/* The runtime finds a variable only by its address, and a variant may not declare it. So the driver
 * is asked, for the module that holds this kernel. */
extern "C" __global__ void ksweep_anchor()
{
}

static int ksweep_find_symbol(const char *name, void **address, size_t *bytes)
{
    void *anchor = nullptr, *module = nullptr;
    int error = ksweep_kernel((const void *)ksweep_anchor, &anchor);
    void *driver = error ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return error ? error : cudaErrorInsufficientDriver;
    auto module_of = (int (*)(void **, void *))dlsym(driver, "cuFuncGetModule");
    auto find =
        (int (*)(void **, size_t *, void *, const char *))dlsym(driver, "cuModuleGetGlobal_v2");
    error = module_of(&module, anchor);
    error = error ? error : find(address, bytes, module, name);
    dlclose(driver);
    return error;
}
#else
static int ksweep_find_symbol(const char *, void **, size_t *)
{
    return cudaErrorSymbolNotFound;
}
#endif

KSWEEP_EXPORT int ksweep_symbol(const char *name, void **address, size_t *bytes, char *message)
{
    return ksweep_library::explain((cudaError_t)ksweep_find_symbol(name, address, bytes), "",
                                   message);
}

KSWEEP_EXPORT void ksweep_close()
{
    for (auto &closer : ksweep_library::closers) {
        if (closer)
            closer();
        closer = nullptr;
    }
}
