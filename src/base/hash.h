#ifndef KS_BASE_HASH_H
#define KS_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t bytes[32];
} ks_digest;

typedef struct {
    char text[65];
} ks_hex;

/* 128 bits of a digest: enough to stand for its content in a table. */
typedef struct {
    uint64_t high, low;
} ks_key;

ks_digest ks_sha256(const void *bytes, size_t size); /* safe in any thread */
ks_hex ks_digest_hex(const ks_digest *digest);
ks_key ks_digest_key(const ks_digest *digest);
ks_key ks_key_of(const void *bytes, size_t size);
bool ks_key_equal(ks_key a, ks_key b);

#endif
