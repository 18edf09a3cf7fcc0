/* Calling a host function with a job's arguments. */
#pragma once

#include <exception>
#include <type_traits>

struct cublasContext;
struct cublasLtContext;
struct cudnnContext;

namespace __ks
{
/* The stream is the default one. A handle is of no use here, as any call that takes it is refused.
 */
template <class T> struct is_supplied : std::false_type {
};
template <> struct is_supplied<cudaStream_t> : std::true_type {
};
template <> struct is_supplied<cublasContext *> : std::true_type {
};
template <> struct is_supplied<cublasLtContext *> : std::true_type {
};
template <> struct is_supplied<cudnnContext *> : std::true_type {
};

template <class... A> struct types {
};

/* Gathers values until `left` of the job's have been taken, and any supplied ones after them. */
template <bool goes_on> struct gathering {
    template <class Caller, class... V>
    static auto finish(int, V &&...values) -> decltype(Caller::__call(static_cast<V &&>(values)...))
    {
        return Caller::__call(static_cast<V &&>(values)...);
    }

    /* With too few arguments it still builds, for the runner to say so in the job's terms. */
    template <class Caller, class... V> static typename Caller::__result finish(long, V &&...)
    {
        abort();
    }

    template <int left, class Caller, class Rest, class... V>
    static auto call(void **, Rest, V &&...values) -> typename Caller::__result
    {
        return finish<Caller>(0, static_cast<V &&>(values)...);
    }
};

template <int left, class Rest> struct wants_more : std::false_type {
};
template <int left, class A, class... Rest>
struct wants_more<left, types<A, Rest...>>
    : std::integral_constant<bool, left != 0 || is_supplied<typename std::decay<A>::type>::value> {
};

template <> struct gathering<true> {
    template <int left, class Caller, class A, class... Rest, class... V>
    static auto call(void **arguments, types<A, Rest...>, V &&...values) ->
        typename Caller::__result
    {
        typedef typename std::remove_cv<typename std::remove_reference<A>::type>::type T;
        const int taken = !is_supplied<T>::value;
        const void *null = nullptr;
        argument<T> next(taken ? *arguments : &null);
        return gathering<wants_more<left - taken, types<Rest...>>::value>::template call<
            left - taken, Caller>(arguments + taken, types<Rest...>(), static_cast<V &&>(values)...,
                                  static_cast<A &&>(next.value()));
    }
};

/* An enumeration is a status if its name says so. */
template <class T> inline bool is_status()
{
    const char *name = strstr(__PRETTY_FUNCTION__, "T = ");
    return strcasestr(name, "error") || strcasestr(name, "status") || strcasestr(name, "result");
}

template <class Call>
inline long status_of(const Call &call, char *, std::false_type, std::false_type)
{
    call();
    return 0;
}

template <class Call>
inline long status_of(const Call &call, char *message, std::false_type, std::true_type)
{
    snprintf(message, KS_HOST_MESSAGE_BYTES, "%a", (double)call());
    return 0;
}

template <class Call>
inline long status_of(const Call &call, char *, std::true_type, std::false_type)
{
    long result = (long)call();
    return is_status<decltype(call())>() ? result : 0;
}

inline ks_host_outcome judge(long returned, bool is_cuda_error, char *message)
{
    if (*crash) {
        memcpy(message, crash, sizeof crash);
        return KS_HOST_CRASHED;
    }
    cudaError_t pending = cudaGetLastError();
    cudaError_t error = returned && is_cuda_error ? cudaError_t(returned) : pending;
    if (error)
        snprintf(message, KS_HOST_MESSAGE_BYTES, "the host function %s %s (%d): %s%s%s",
                 error == returned ? "returned" : "left", cudaGetErrorName(error), error,
                 cudaGetErrorString(error), *last_message ? ": " : "", last_message);
    else if (returned)
        snprintf(message, KS_HOST_MESSAGE_BYTES, "the host function returned status %ld", returned);
    else
        return KS_HOST_DONE;
    return KS_HOST_BAD_VALUE;
}

inline ks_host_outcome judge_exception(const char *what, char *message)
{
    snprintf(message, KS_HOST_MESSAGE_BYTES, "the host function threw an exception: %s", what);
    return *crash ? judge(0, false, message) : KS_HOST_BAD_VALUE;
}
} // namespace __ks

/* Caller::__call calls the function by its name, so that default arguments apply. A count of 0
 * stands for all its parameters. */
template <class Caller, int count> struct __ks_function {
    template <class R> struct typed : Caller {
        typedef R __result;
    };

    template <class R, class... A> static ks_host_outcome call(void **arguments, char *message)
    {
        typedef __ks::types<A...> all;
        const int left = count ? count : -1;
        typedef __ks::gathering<__ks::wants_more<left, all>::value> start;
        cudaGetLastError();
        *__ks::last_message = '\0';
        try {
            long returned = __ks::status_of(
                [=] { return start::template call<left, typed<R>>(arguments, all()); }, message,
                std::is_enum<R>(), std::is_floating_point<R>());
            return __ks::judge(returned, std::is_same<R, cudaError_t>::value, message);
        } catch (const std::exception &exception) {
            return __ks::judge_exception(exception.what(), message);
        } catch (...) {
            return __ks::judge_exception("of an unknown type", message);
        }
    }

    template <class R, class... A> static ks_host_entry __entry(R (*)(A...))
    {
        return {&__ks_module, nullptr, call<R, A...>};
    }
};

#define __KS_CALLER(__name, ...)                                                                   \
    struct __name {                                                                                \
        template <class... __A>                                                                    \
        static auto __call(__A &&...__a) -> decltype((__VA_ARGS__(static_cast<__A &&>(__a)...)))   \
        {                                                                                          \
            return __VA_ARGS__(static_cast<__A &&>(__a)...);                                       \
        }                                                                                          \
    };
