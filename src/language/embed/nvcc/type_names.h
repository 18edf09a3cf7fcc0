/* Follows function.h, and spells out the types of a host function's parameters as data, which
 * nvcc_files.c reads from the PTX. It precedes the job's macros, and is C++11. */
namespace ksweep_library
{

struct ksweep_name {
    bool is_supplied;
    unsigned char pointers;
    char text[22]; /* empty for a type that is not listed here */
};

template <class Type> struct ksweep_name_of {
    static constexpr ksweep_name ksweep_get(bool is_supplied, unsigned char pointers)
    {
        return {is_supplied, pointers, ""};
    }
};

template <class Type> struct ksweep_name_of<Type *> {
    static constexpr ksweep_name ksweep_get(bool is_supplied, unsigned char pointers)
    {
        typedef typename std::remove_all_extents<Type>::type element;
        return ksweep_name_of<typename std::remove_cv<element>::type>::ksweep_get(is_supplied,
                                                                                  pointers + 1);
    }
};

template <class Type>
using plain = typename std::conditional<std::is_enum<Type>::value, std::underlying_type<Type>,
                                        std::remove_cv<Type>>::type::type;

template <class Slots> struct type_names;

template <class... Types, size_t... Indices> struct type_names<list<slot<Types, Indices>...>> {
    /* The first is there because no array may be empty. */
    ksweep_name names[1 + sizeof...(Types)] = {
        {true, 0, ""},
        ksweep_name_of<plain<bare<Types>>>::ksweep_get(supplier<Types>::value, 0)...};
};

} // namespace ksweep_library

template <class Function>
using ksweep_type_names = ksweep_library::type_names<typename Function::taken::slots>;

/* This is also used after the job's macros, so it has no word that one of them might be. */
#define KSWEEP_NAME(type)                                                                          \
    namespace ksweep_library                                                                       \
    {                                                                                              \
    template <> struct ksweep_name_of<type> {                                                      \
        static constexpr ksweep_name ksweep_get(bool ksweep_supplied,                              \
                                                unsigned char ksweep_pointers)                     \
        {                                                                                          \
            return {ksweep_supplied, ksweep_pointers, #type};                                      \
        }                                                                                          \
    };                                                                                             \
    }

// clang-format off
KSWEEP_NAME(void) KSWEEP_NAME(bool) KSWEEP_NAME(float) KSWEEP_NAME(double)
KSWEEP_NAME(char) KSWEEP_NAME(signed char) KSWEEP_NAME(unsigned char)
KSWEEP_NAME(short) KSWEEP_NAME(unsigned short) KSWEEP_NAME(int) KSWEEP_NAME(unsigned int)
KSWEEP_NAME(long) KSWEEP_NAME(unsigned long) KSWEEP_NAME(long long) KSWEEP_NAME(unsigned long long)
KSWEEP_NAME(float2) KSWEEP_NAME(float3) KSWEEP_NAME(float4) KSWEEP_NAME(double2)
KSWEEP_NAME(double3) KSWEEP_NAME(int2) KSWEEP_NAME(int3) KSWEEP_NAME(int4)
    // clang-format on
