#include "store/h5_types.h"

#include "variant/columns.h"

static hid_t make_enum(hid_t base, const char *const *names, size_t count)
{
    hid_t type = H5Tenum_create(base);
    for (size_t i = 0; i < count; i++)
        H5Tenum_insert(type, names[i], &(uint8_t){(uint8_t)i});
    return type;
}

static hid_t make_string(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t ks_h5_make_type(ks_h5_spec spec)
{
    static const char *const truths[] = {"FALSE", "TRUE"};
    static const char *const kinds[] = {"int", "float", "bool", "string", "list"};
    switch (spec.type) {
    case KS_H5_U8:
        return H5Tcopy(H5T_STD_U8LE);
    case KS_H5_I32:
        return H5Tcopy(H5T_STD_I32LE);
    case KS_H5_I64:
        return H5Tcopy(H5T_STD_I64LE);
    case KS_H5_F64:
        return H5Tcopy(H5T_IEEE_F64LE);
    case KS_H5_BOOL:
        return make_enum(H5T_STD_I8LE, truths, KS_COUNT(truths));
    case KS_H5_STATUS:
        return make_enum(H5T_STD_U8LE, ks_status_names, KS_STATUS_COUNT);
    case KS_H5_TIMER:
        return make_enum(H5T_STD_U8LE, ks_timer_names, KS_TIMER_COUNT);
    case KS_H5_KIND:
        return make_enum(H5T_STD_U8LE, kinds, KS_COUNT(kinds));
    default:
        return make_string(spec.type == KS_H5_CHARS ? spec.width : H5T_VARIABLE);
    }
}
