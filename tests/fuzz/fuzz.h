/* What the fuzz targets share. */
#ifndef KS_TESTS_FUZZ_H
#define KS_TESTS_FUZZ_H

#include "base/buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes a file in the working folder. The first call moves to a fresh folder, which is removed
 * when the program ends. */
void ks_fuzz_write(const char *name, const void *data, size_t size);

/* Aborts, so that the fuzzer keeps the input. */
void ks_fuzz_require(bool condition, const char *what);

/* A reader may refuse its input, but only as bad input, and with a reason. */
void ks_fuzz_require_refusal(const ks_error *err);

#endif
