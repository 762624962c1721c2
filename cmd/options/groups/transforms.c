#include "cmd/options/groups/transforms.h"

#include "cmd/options/groups/onmt_tokenize.h"
#include "core/base/log.h"
#include "core/base/words.h"
#include "data/corpus/subwords.h"
#include "data/dataset/augment_config.h"
#include "tokenizers/text.h"

#define SUPPORTED "filtertoolong sentencepiece bpe prefix onmt_tokenize switchout tokendrop tokenmask"
#define UNSUPPORTED                                                                                                    \
    "suffix bart clean docify fuzzymatch inferfeats inlinetags insert_mask_before_placeholder normalize terminology "  \
    "uppercase"

#define NO_RESTRICTION "ferry uses every piece of a subword model"
#define SUBWORD_TYPES "none sentencepiece bpe"
#define OWN(member) FIELD(TransformOptions, member)
#define NBEST_RANGE .min = -1, .max = MAX_SUBWORD_NBEST

const Option transform_options[] = {
    {"transforms", FIELD(TransformOptions, transforms), NULL, "what is done to the text, in order",
     .choices = SUPPORTED, .refused_choices = UNSUPPORTED},
    {"src_subword_model", FIELD(TransformOptions, subword_model[SOURCE]), NULL,
     "the source's SentencePiece model or BPE codes", .path = READS},
    {"tgt_subword_model", FIELD(TransformOptions, subword_model[TARGET]), NULL,
     "the target's SentencePiece model or BPE codes; with a shared vocabulary, the source's serve", .path = READS},
    {"src_prefix", FIELD(TransformOptions, prefix[SOURCE]), NULL,
     "what the prefix transform puts before each line to translate"},
    {"src_subword_type", OWN(subword_type[SOURCE]), "none", "for onmt_tokenize: what -src_subword_model holds",
     .choices = SUBWORD_TYPES},
    {"tgt_subword_type", OWN(subword_type[TARGET]), "none", "the same for the target", .choices = SUBWORD_TYPES},
    {"src_onmttok_kwargs", OWN(onmt_kwargs[SOURCE]), NULL,
     "for onmt_tokenize: pyonmttok's settings, such as {mode: aggressive, joiner_annotate: true}"},
    {"tgt_onmttok_kwargs", OWN(onmt_kwargs[TARGET]), NULL, "the same for the target"},
    {"subword_nbest", OWN(both_nbest), "1",
     "in training, SentencePiece samples from this many ways to cut a sentence; -1 for all", NBEST_RANGE},
    {"src_subword_nbest", OWN(subword_nbest[SOURCE]), "1", "the same for the source alone", NBEST_RANGE},
    {"tgt_subword_nbest", OWN(subword_nbest[TARGET]), "1", "the same for the target alone", NBEST_RANGE},
    {"subword_alpha", OWN(both_alpha), "0",
     "in training, BPE's dropout rate, or the exponent of a unigram model's probabilities", .max = 1},
    {"src_subword_alpha", OWN(subword_alpha[SOURCE]), "0", "the same for the source alone", .max = 1},
    {"tgt_subword_alpha", OWN(subword_alpha[TARGET]), "0", "the same for the target alone", .max = 1},
    {"src_subword_vocab", REFUSED(OPT_STRING), NULL, NO_RESTRICTION},
    {"tgt_subword_vocab", REFUSED(OPT_STRING), NULL, NO_RESTRICTION},
    {"src_vocab_threshold", REFUSED(OPT_INT), "0", NO_RESTRICTION},
    {"tgt_vocab_threshold", REFUSED(OPT_INT), "0", NO_RESTRICTION},
    {"n_src_feats", REFUSED(OPT_INT), "0", "ferry has no word features"},
    {0},
};

static const char *const model_options[SIDE_COUNT] = {"-src_subword_model", "-tgt_subword_model"};

bool transform_parse(const char *name, int *transform, Error *err)
{
    *transform = words_find(SUPPORTED, span_of(name));
    AUTO(buffer_free) Buffer names = {0};
    words_enumerate(SUPPORTED, &names);
    return *transform >= 0 || fail_usage(err, "the transform %s is not supported; ferry has %s", name, names.data);
}

int transforms_find(IntList transforms, Transform transform)
{
    int at = 0;
    while (at < transforms.count && transforms.items[at] != (int)transform)
        at++;
    return at;
}

static bool has_transform(IntList transforms, Transform transform)
{
    return transforms_find(transforms, transform) < transforms.count;
}

int transforms_find_subwords(IntList transforms)
{
    const int sentencepiece = transforms_find(transforms, TRANSFORM_SENTENCEPIECE);
    const int bpe = transforms_find(transforms, TRANSFORM_BPE);
    const int onmt = transforms_find(transforms, TRANSFORM_ONMT_TOKENIZE);
    return MIN(MIN(sentencepiece, bpe), onmt);
}

/* `chooser` is what the user chose the kind with: "transform" or "subword type". */
static bool load_subwords(const TransformOptions *options, Side side, bool bpe, const char *chooser,
                          Tokenizer **tokenizer, Error *err)
{
    const char *path = options->subword_model[side];
    if (!path)
        return fail_usage(err, "the %s %s needs %s", bpe ? "bpe" : "sentencepiece", chooser, model_options[side]);
    if (!subwords_load(path, tokenizer, err))
        return false;
    if ((tokenizer_model(*tokenizer).kind == TOKENIZER_BPE) == bpe)
        return true;
    tokenizer_free(*tokenizer);
    *tokenizer = NULL;
    return fail_usage(err, "%s: holds %s; name the %s %s", path, bpe ? "a SentencePiece model" : "BPE codes",
                      bpe ? "sentencepiece" : "bpe", chooser);
}

static bool load_onmt(const TransformOptions *options, Side side, Tokenizer **tokenizer, Error *err)
{
    OnmtOptions onmt;
    if (!onmt_kwargs_read(options->onmt_kwargs[side], options->subword_type[side], &onmt, err))
        return fail_within(err, "-%s_onmttok_kwargs", side_option(side));
    Tokenizer *subwords = NULL;
    if (onmt.subwords != ONMT_NO_SUBWORDS &&
        !load_subwords(options, side, onmt.subwords == ONMT_BPE, "subword type", &subwords, err))
        return false;
    if (!subwords && options->subword_model[side])
        log_warning("%s is not used: -%s_subword_type is none", model_options[side], side_option(side));
    AUTO(buffer_free) Buffer bytes = {0};
    onmt_options_save(&onmt, &bytes);
    buffer_append(&bytes, tokenizer_model(subwords).bytes);
    tokenizer_free(subwords);
    return tokenizer_create((SubwordModel){TOKENIZER_ONMT, buffer_span(&bytes)}, tokenizer, err);
}

bool transforms_load(const TransformOptions *options, IntList transforms, Side side, bool shared, Tokenizer **tokenizer,
                     Error *err)
{
    *tokenizer = NULL;
    const bool sentencepiece = has_transform(transforms, TRANSFORM_SENTENCEPIECE);
    const bool bpe = has_transform(transforms, TRANSFORM_BPE),
               onmt = has_transform(transforms, TRANSFORM_ONMT_TOKENIZE);
    if (sentencepiece + bpe + onmt > 1)
        return fail_usage(err, "the transforms %s and %s exclude each other: a model has one tokenizer",
                          sentencepiece ? "sentencepiece" : "bpe", onmt ? "onmt_tokenize" : "bpe");
    const Side owner = shared ? SOURCE : side;
    if (onmt)
        return load_onmt(options, owner, tokenizer, err);
    return !(sentencepiece || bpe) || load_subwords(options, owner, bpe, "transform", tokenizer, err);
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
    const bool names_onmt = has_transform(transforms, TRANSFORM_ONMT_TOKENIZE) && (path || options->onmt_kwargs[side]);
    bool shared = !path && !names_onmt && vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET));
    bool ok = !has_tokenizer || names_onmt ? transforms_load(options, transforms, side, shared, &tokenizer, err)
              : path                       ? subwords_load(path, &tokenizer, err)
                                           : tokenizer_create(rules.subwords, &tokenizer, err);
    if (ok && has_tokenizer && !subword_model_equal(tokenizer_model(tokenizer), rules.subwords))
        ok = names_onmt
                 ? fail_usage(err, "the model carries another tokenizer; leave out onmt_tokenize and its options")
                 : fail_usage(err, "%s: the model carries another tokenizer; leave out %s", path, model_options[side]);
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
