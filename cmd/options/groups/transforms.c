#include "cmd/options/groups/transforms.h"

#include "core/base/words.h"
#include "data/corpus/subwords.h"
#include "tokenizers/text.h"

#define SUPPORTED "filtertoolong sentencepiece bpe prefix"
#define UNSUPPORTED                                                                                                    \
    "onmt_tokenize suffix bart clean docify fuzzymatch inferfeats inlinetags insert_mask_before_placeholder "          \
    "normalize switchout terminology tokendrop tokenmask uppercase"

#define NO_SAMPLING "ferry does not sample subwords"
#define NO_RESTRICTION "ferry uses every piece of a subword model"
#define ONMT_TOKENIZE_ONLY "only onmt_tokenize reads it, and that transform is refused"

const Option transform_options[] = {
    {"transforms", FIELD(TransformOptions, transforms), NULL, "what is done to the text, in order",
     .choices = SUPPORTED, .refused_choices = UNSUPPORTED},
    {"src_subword_model", FIELD(TransformOptions, subword_model[SOURCE]), NULL,
     "the source's SentencePiece model or BPE codes", .path = READS},
    {"tgt_subword_model", FIELD(TransformOptions, subword_model[TARGET]), NULL,
     "the target's SentencePiece model or BPE codes; with a shared vocabulary, the source's serve", .path = READS},
    {"src_prefix", FIELD(TransformOptions, prefix[SOURCE]), NULL,
     "what the prefix transform puts before each line to translate"},
    {"src_subword_nbest", REFUSED(OPT_INT), "1", NO_SAMPLING, .aliases = "subword_nbest"},
    {"tgt_subword_nbest", REFUSED(OPT_INT), "1", NO_SAMPLING},
    {"src_subword_alpha", REFUSED(OPT_FLOAT), "0", NO_SAMPLING, .aliases = "subword_alpha"},
    {"tgt_subword_alpha", REFUSED(OPT_FLOAT), "0", NO_SAMPLING},
    {"src_subword_vocab", REFUSED(OPT_STRING), NULL, NO_RESTRICTION},
    {"tgt_subword_vocab", REFUSED(OPT_STRING), NULL, NO_RESTRICTION},
    {"src_vocab_threshold", REFUSED(OPT_INT), "0", NO_RESTRICTION},
    {"tgt_vocab_threshold", REFUSED(OPT_INT), "0", NO_RESTRICTION},
    {"n_src_feats", REFUSED(OPT_INT), "0", "ferry has no word features"},
    {"src_subword_type", NO_EFFECT(OPT_STRING), "none", ONMT_TOKENIZE_ONLY},
    {"tgt_subword_type", NO_EFFECT(OPT_STRING), "none", ONMT_TOKENIZE_ONLY},
    {0},
};

static const char *const model_options[SIDE_COUNT] = {"-src_subword_model", "-tgt_subword_model"};

bool transform_parse(const char *name, int *transform, Error *err)
{
    *transform = words_find(SUPPORTED, span_of(name));
    return *transform >= 0 ||
           fail_usage(err, "the transform %s is not supported; ferry has filtertoolong, sentencepiece, bpe and prefix",
                      name);
}

int transforms_find(IntList transforms, Transform transform)
{
    int at = 0;
    while (at < transforms.count && transforms.items[at] != (int)transform)
        at++;
    return at;
}

int transforms_find_subwords(IntList transforms)
{
    int sentencepiece = transforms_find(transforms, TRANSFORM_SENTENCEPIECE);
    int bpe = transforms_find(transforms, TRANSFORM_BPE);
    return sentencepiece < bpe ? sentencepiece : bpe;
}

bool transforms_load(const TransformOptions *options, IntList transforms, Side side, bool shared, Tokenizer **tokenizer,
                     Error *err)
{
    *tokenizer = NULL;
    bool sentencepiece = transforms_find(transforms, TRANSFORM_SENTENCEPIECE) < transforms.count;
    bool bpe = transforms_find(transforms, TRANSFORM_BPE) < transforms.count;
    if (sentencepiece && bpe)
        return fail_usage(err, "the transforms sentencepiece and bpe exclude each other: a model has one tokenizer");
    Side owner = shared ? SOURCE : side;
    const char *path = options->subword_model[owner];
    if (!sentencepiece && !bpe)
        return true;
    if (!path)
        return fail_usage(err, "the %s transform needs %s", bpe ? "bpe" : "sentencepiece", model_options[owner]);
    if (!subwords_load(path, tokenizer, err))
        return false;
    if ((tokenizer_model(*tokenizer).kind == TOKENIZER_BPE) == bpe)
        return true;
    tokenizer_free(*tokenizer);
    *tokenizer = NULL;
    return fail_usage(err, "%s: holds %s; name the %s transform", path, bpe ? "a SentencePiece model" : "BPE codes",
                      bpe ? "sentencepiece" : "bpe");
}

void transforms_tokenize_prefix(IntList transforms, const Tokenizer *tokenizer, const char *prefix, Buffer *tokens)
{
    int subwords = transforms_find_subwords(transforms);
    bool tokenizes = transforms_find(transforms, TRANSFORM_PREFIX) < subwords && subwords < transforms.count;
    Span text = span_of(prefix ? prefix : "");
    text.size = text_valid_prefix(text);
    tokenizer_split_text(tokenizes ? tokenizer : NULL, text, tokens);
}

static bool apply_to_side(const TransformOptions *options, Codec *codec, Side side, Error *err)
{
    IntList transforms = options->transforms;
    TextRules rules = codec_rules(codec, side);
    const char *path = options->subword_model[side], *prefix = options->prefix[side];
    bool has_tokenizer = rules.subwords.kind != TOKENIZER_WORDS;
    if (path && !has_tokenizer && transforms_find_subwords(transforms) == transforms.count)
        return fail_usage(err, "%s needs -transforms sentencepiece or -transforms bpe", model_options[side]);
    if (prefix && transforms_find(transforms, TRANSFORM_PREFIX) == transforms.count)
        return fail_usage(err, "-%s_prefix needs -transforms prefix", side_option(side));
    if (prefix && prefix[text_valid_prefix(span_of(prefix))])
        return fail_usage(err, "-%s_prefix is not valid UTF-8", side_option(side));

    Tokenizer *tokenizer;
    bool shared = !path && vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET));
    bool ok = !has_tokenizer ? transforms_load(options, transforms, side, shared, &tokenizer, err)
              : path         ? subwords_load(path, &tokenizer, err)
                             : tokenizer_create(rules.subwords, &tokenizer, err);
    if (ok && has_tokenizer && !subword_model_equal(tokenizer_model(tokenizer), rules.subwords))
        ok = fail_usage(err, "%s: the model carries another tokenizer; leave out %s", path, model_options[side]);
    AUTO(buffer_free) Buffer tokens = {0};
    const Prompts *prompts = codec_prompts(codec, side);
    const bool is_prompt = ok && prefix && (prompts->count || prompts->form);
    if (is_prompt) /* a language token stays whole */
        tokenizer_split_text(codec_prompts(codec, TARGET)->count ? NULL : tokenizer, span_of(prefix), &tokens);
    else
        transforms_tokenize_prefix(transforms, tokenizer, prefix, &tokens);
    if (is_prompt && !tokens.size) /* the lines have their own prompts, or are to have none */
        codec_set_prompts(codec, side, &(Prompts){0});
    rules.subwords = tokenizer_model(tokenizer);
    rules.prefix = prefix ? buffer_span(&tokens) : rules.prefix;
    ok = ok && codec_set_rules(codec, side, &rules, err);
    tokenizer_free(tokenizer);
    return ok;
}

Codec *transforms_apply(const TransformOptions *options, const Codec *codec, Error *err)
{
    if (transforms_find(options->transforms, TRANSFORM_FILTER_TOO_LONG) < options->transforms.count) {
        error_set(err, ERROR_USAGE, "filtertoolong would drop lines, and every line gets a translation; leave it out");
        return NULL;
    }
    Codec *copy = codec_copy(codec, err);
    bool plain = !options->transforms.count && !options->subword_model[SOURCE] && !options->subword_model[TARGET] &&
                 !options->prefix[SOURCE] && !options->prefix[TARGET];
    if (!copy || plain || (apply_to_side(options, copy, SOURCE, err) && apply_to_side(options, copy, TARGET, err)))
        return copy;
    codec_free(copy);
    return NULL;
}
