/* FNV-1a, for the checksums in statistics files and checkpoints.  It detects accidental corruption, but is
 * not cryptographic.  It is part of those formats. */
#ifndef TEXT_HASH_H
#define TEXT_HASH_H

#include "base/string.h"

static constexpr uint64_t FNV_OFFSET_BASIS = 0xcbf29ce484222325;

static inline uint64_t update_hash(uint64_t hash, StringView bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        hash = (hash ^ (unsigned char)bytes.bytes[i]) * 0x100000001b3;
    return hash;
}

/* A sink for model_format(), whose context is the uint64_t hash. */
static inline void hash_text_part(void *hash, Buffer *part)
{
    *(uint64_t *)hash = update_hash(*(uint64_t *)hash, buffer_view(part));
    part->length = 0;
}

#endif
