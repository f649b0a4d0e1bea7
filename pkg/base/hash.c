#include "base/hash.h"

// OpenSSL 3's one-call digest looks up its provider each time, which costs more than the hash.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

const char *hash_hex(Arena *arena, Span data, size_t digits) {
    unsigned char sum[SHA256_DIGEST_LENGTH];
    CHECK(digits <= 2 * sizeof sum);
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, data.data, data.length);
    SHA256_Final(sum, &state);
    char *text = arena_alloc(arena, digits + 1, 1);
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[(sum[i / 2] >> (i % 2 ? 0 : 4)) & 0xf];
    return text;
}

uint64_t hash_quick(Span data) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < data.length; i++)
        hash = (hash ^ (unsigned char)data.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}
