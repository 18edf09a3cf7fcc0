/* The types of a results file's datasets. */
#ifndef KS_STORE_H5_TYPES_H
#define KS_STORE_H5_TYPES_H

#include <hdf5.h>

typedef enum {
    KS_H5_U8,
    KS_H5_I32,
    KS_H5_I64,
    KS_H5_F64,
    KS_H5_BOOL,   /* one byte; the enum that h5py takes for bool */
    KS_H5_STATUS, /* one byte, a ks_status */
    KS_H5_TIMER,  /* one byte, a ks_timer */
    KS_H5_KIND,   /* one byte, a ks_kind */
    KS_H5_CHARS,  /* `width` bytes, padded with NULs */
    KS_H5_TEXT,   /* a const char *; not for columns and streams */
} ks_h5_type;

typedef struct {
    ks_h5_type type;
    size_t width; /* the second dimension, or 0 for none; of KS_H5_CHARS, the bytes */
    const char *unit, *meaning, *name; /* attributes; NULL or "" for none */
} ks_h5_spec;

hid_t ks_h5_make_type(ks_h5_spec spec); /* between ks_h5_enter and ks_h5_leave */

#endif
