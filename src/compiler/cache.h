/* The compile cache: encoded artifacts, found by the hash of all that decides them.
 *
 * Each run appends to pack files of its own, so runs share a folder without locks. Every record has
 * a checksum: what a kill, damage or another run's clean-up has spoilt is only a miss. The packs
 * that were used longest ago make way when the folder passes its limit. */
#ifndef KS_COMPILER_CACHE_H
#define KS_COMPILER_CACHE_H

#include "base/buffer.h"
#include "base/hash.h"

typedef struct ks_cache ks_cache;

/* Only packs of the same family are read: it stands for what all of a job's programs share. */
ks_cache *ks_cache_open(const char *folder, ks_key family, uint64_t limit_bytes, ks_error *err);

/* So many write to the folder at once. Their packs are smaller, so that the limit holds. */
void ks_cache_share(ks_cache *cache, size_t writers);

/* Says whether the limit has cost this run some of its own programs. Accepts NULL. */
bool ks_cache_close(ks_cache *cache);

bool ks_cache_has(const ks_cache *cache, ks_key key); /* by the index alone */
bool ks_cache_get(ks_cache *cache, ks_key key, ks_buf *artifact);

/* After one failure the cache is only read. */
bool ks_cache_put(ks_cache *cache, ks_key key, ks_bytes artifact, ks_error *err);

#endif
