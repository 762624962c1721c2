/* A checksum would refuse nearly every mutation before a parser saw it, and so would compression. The linker sends
 * those calls here, so that in these programs ferry writes and reads plain bytes with checksums of zero. */
#include "core/base/bytes.h"

#include <zstd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *bytes, size_t size);
uint64_t __real_span_hash(Span span, uint64_t seed);
uint64_t __wrap_span_hash(Span span, uint64_t seed);
size_t __real_ZSTD_CCtx_setParameter(ZSTD_CCtx *packer, ZSTD_cParameter parameter, int value);
size_t __wrap_ZSTD_CCtx_setParameter(ZSTD_CCtx *packer, ZSTD_cParameter parameter, int value);
__typeof__(ZSTD_compress) __real_ZSTD_compress, __wrap_ZSTD_compress;

uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *bytes, size_t size)
{
    (void)crc, (void)bytes, (void)size;
    return 0;
}

/* Shards sum whole zstd frames. Any other use is a hash table's. */
uint64_t __wrap_span_hash(Span span, uint64_t seed)
{
    const uint64_t magic = cursor_uint(&(Cursor){span}, 4);
    return magic == ZSTD_MAGICNUMBER || magic == ZSTD_MAGIC_SKIPPABLE_START ? 0 : __real_span_hash(span, seed);
}

size_t __wrap_ZSTD_CCtx_setParameter(ZSTD_CCtx *packer, ZSTD_cParameter parameter, int value)
{
    if (parameter == ZSTD_c_checksumFlag)
        value = 0;
    if (parameter == ZSTD_c_compressionLevel)
        value = ZSTD_minCLevel();
    return __real_ZSTD_CCtx_setParameter(packer, parameter, value);
}

size_t __wrap_ZSTD_compress(void *packed, size_t room, const void *plain, size_t size, int level)
{
    (void)level;
    return __real_ZSTD_compress(packed, room, plain, size, ZSTD_minCLevel());
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
