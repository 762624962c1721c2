#include "core/cpu/isa.h"

#include "core/base/environment.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#define CAPS "generic, avx2 or avx512"
#elif defined(__aarch64__)
#include <sys/auxv.h>
#define CAPS "generic, neon, dotprod or i8mm"
#else
#define CAPS "generic"
#endif

const InstructionSet instruction_sets[ISA_COUNT] = {
    [ISA_GENERIC] = {"generic", fill_kernels_generic, "generic"},
#ifdef __x86_64__
    [ISA_AVX2] = {"avx2", fill_kernels_avx2, "avx2"},
    [ISA_AVX2_VNNI] = {"avx2 with vnni", fill_kernels_avx2_vnni},
    [ISA_AVX512] = {"avx512", fill_kernels_avx512},
    [ISA_AVX512_VNNI] = {"avx512 with vnni", fill_kernels_avx512_vnni},
    [ISA_AVX512_BF16] = {"avx512 with bf16", fill_kernels_avx512_bf16, "avx512", .has_bf16 = true},
#elif defined(__aarch64__)
    [ISA_NEON] = {"neon", fill_kernels_neon, "neon"},
    [ISA_NEON_DOTPROD] = {"neon with dotprod", fill_kernels_neon_dotprod, "dotprod"},
    [ISA_NEON_I8MM] = {"neon with i8mm", fill_kernels_neon_i8mm, "i8mm"},
#endif
};

#ifdef __x86_64__
/* Clang 14 has no name for it in __builtin_cpu_supports. */
static bool has_avx_vnni(void)
{
    enum { AVX_VNNI_BIT = 1 << 4 };
    unsigned features, unused;
    return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && (features & AVX_VNNI_BIT);
}
#endif

bool isa_runs_here(Isa isa)
{
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
    if (isa == ISA_AVX2 || isa == ISA_AVX2_VNNI)
        return avx2 && (isa == ISA_AVX2 || has_avx_vnni());
    if (isa == ISA_AVX512)
        return avx512;
    if (isa == ISA_AVX512_VNNI || isa == ISA_AVX512_BF16)
        return vnni && (isa == ISA_AVX512_VNNI || __builtin_cpu_supports("avx512bf16"));
#elif defined(__aarch64__)
    if (isa == ISA_NEON)
        return true;
    if (isa == ISA_NEON_DOTPROD || isa == ISA_NEON_I8MM)
        return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) && (isa == ISA_NEON_DOTPROD || getauxval(AT_HWCAP2) & HWCAP2_I8MM);
#endif
    return isa == ISA_GENERIC;
}

bool isa_choose(Isa *isa, Error *err)
{
    const char *cap = getenv_or("FERRY_ISA", instruction_sets[ISA_COUNT - 1].cap);
    for (Isa next = ISA_GENERIC; next < ISA_COUNT; next++) {
        if (isa_runs_here(next))
            *isa = next;
        if (instruction_sets[next].cap && strcmp(cap, instruction_sets[next].cap) == 0)
            return true;
    }
    return fail_usage(err, "FERRY_ISA is '%s', but must be " CAPS, cap);
}
