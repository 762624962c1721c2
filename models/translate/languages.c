#include "models/translate/languages.h"

#include "tokenizers/text.h"

#include <stdio.h>

enum { LONGEST_TAG = 40 };

Languages languages_of(const Codec *codec)
{
    Languages languages = {codec, codec_rules(codec, SOURCE).subwords.kind == TOKENIZER_TAGGED};
    if (languages.reads_tags)
        languages.count = vocab_list_tags(codec_vocab(codec, SOURCE), &languages.tags);
    return languages;
}

static bool find_tag(const Languages *languages, Span tag, int32_t *id, Error *err)
{
    *id = vocab_find(codec_vocab(languages->codec, SOURCE), tag);
    return *id != NO_ID || fail(err, "the model has no language tag %.*s; it has%s",
                                SPAN_ARGS(text_shorten(tag, LONGEST_TAG)), buffer_span(&languages->tags).data);
}

bool languages_apply(const Languages *languages, EncodedLine *source, const char *target_language, Error *err)
{
    int32_t id;
    for (int i = 0; i < source->word_count && languages->reads_tags; i++) {
        const Span tag = {source->words[i].data, language_tag_size(source->words[i])};
        if (tag.size && !find_tag(languages, tag, &id, err))
            return false;
    }
    if (!target_language || languages->count == 0)
        return true;
    char tag[LONGEST_TAG + 1];
    snprintf(tag, sizeof tag, ">>%s<<", target_language);
    if (!find_tag(languages, span_of(tag), &id, err))
        return false;
    encoded_line_add_tag(source, languages->codec, id);
    return true;
}

bool languages_check_untagged(const Languages *languages, Error *err)
{
    return languages->count < 2 || codec_rules(languages->codec, SOURCE).prefix.size ||
           fail(err,
                "there is no language tag, so the model would guess the language; begin the line with one, give it to "
                "-transforms prefix -src_prefix, or go on with -on_unreadable translate. The model has%s",
                languages->tags.data);
}
