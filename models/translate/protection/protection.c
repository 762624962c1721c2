#include "models/translate/protection/protection.h"

#include "models/translate/protection/patterns.h"
#include "models/translate/protection/tags.h"

Protection protection_create(ProtectConfig config, const Codec *codec, InputKind input_kind)
{
    if (input_kind == INPUT_SENTENCEPIECE || input_kind == INPUT_BPE)
        config.kinds = 0;
    Protection protection = {config, codec, alphabet_of(codec)};
    protection.alphabet.spells_all = config.shows_unknown_letters;
    return protection;
}

void protection_free(Protection *protection)
{
    alphabet_free(&protection->alphabet);
}

static void find_outside_tags(const ProtectConfig *config, Span text, ByteRange gap, Requirements *found)
{
    if (config->kinds & PROTECT_URLS)
        find_urls(text, gap, found);
    if (config->kinds & PROTECT_EMAILS)
        find_emails(text, gap, found);
    if (config->kinds & PROTECT_PLACEHOLDERS)
        find_placeholders(text, gap, found);
}

static void find_patterns(void *context, Span text, ByteRange gap, Requirements *found)
{
    const ProtectConfig *config = context;
    const int first_tag = found->count;
    if (config->kinds & PROTECT_TAGS)
        find_tags(text, gap, found);
    ByteRange rest = gap;
    for (int i = first_tag, end = found->count; i < end; i++) {
        find_outside_tags(config, text, (ByteRange){rest.start, found->items[i].source.start}, found);
        rest.start = found->items[i].source.end;
    }
    find_outside_tags(config, text, rest, found);
    if (config->patterns)
        user_patterns_find(config->patterns, text, gap, found);
}

void protection_find_spans(const Protection *protection, Span text, Requirements *spans)
{
    ProtectConfig config = protection->config;
    requirements_find(spans, text, (ByteRange){0, text.size}, find_patterns, &config);
}
