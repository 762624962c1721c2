/* Attention with its products in bfloat16, in the builds that have that type. Callers test HAVE_BF16 first, so that
 * no other build refers to these functions, even unoptimised. */
#pragma once

#include "core/cpu/vec.h"

static ALWAYS_INLINE bool attends_in_bf16(const AttentionArgs *args)
{
    return is_bf16(args->queries.type) && is_bf16(args->keys.type) && is_bf16(args->values.type) &&
           is_bf16(args->output.type) && args->queries.columns / args->heads % 2 == 0 && !args->relative_positions.data;
}

size_t ISA_NAME(bf16_attention_scratch)(const AttentionArgs *args);

/* These take head number `index` of one segment: the matrices, the dropout's rows and the position bias are cut down to
 * that. */
void ISA_NAME(attend_bf16)(const AttentionArgs *args, int index, void *scratch);
void ISA_NAME(attend_bf16_backward)(const AttentionGradArgs *grads, int index, void *scratch);
