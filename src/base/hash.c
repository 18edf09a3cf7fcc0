#include "base/hash.h"

/* The plain interface has no provider to load or look up, which costs more than hashing a key. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

ks_digest ks_sha256(const void *bytes, size_t size)
{
    ks_digest digest;
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, bytes, size);
    SHA256_Final(digest.bytes, &state);
    return digest;
}

ks_hex ks_digest_hex(const ks_digest *digest)
{
    ks_hex hex;
    for (size_t i = 0; i < sizeof digest->bytes; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", digest->bytes[i]);
    return hex;
}

ks_key ks_digest_key(const ks_digest *digest)
{
    ks_key key;
    memcpy(&key, digest->bytes, sizeof key);
    return key;
}

ks_key ks_key_of(const void *bytes, size_t size)
{
    ks_digest digest = ks_sha256(bytes, size);
    return ks_digest_key(&digest);
}

bool ks_key_equal(ks_key a, ks_key b)
{
    return a.high == b.high && a.low == b.low;
}
