#include "cmd/options/groups/onmt_tokenize.h"

#include "cmd/options/value.h"
#include "core/base/words.h"

/* pyonmttok's other settings. They are accepted at their defaults, which are false or empty. */
#define UNSUPPORTED                                                                                                    \
    "case_feature soft_case_regions with_separators allow_isolated_marks support_prior_joiners "                       \
    "segment_alphabet segment_alphabet_change bpe_model_path bpe_dropout sp_model_path sp_nbest_size sp_alpha "        \
    "vocabulary vocabulary_path vocabulary_threshold"

static bool is_unset(const ConfigNode *node)
{
    bool flag;
    if (!node->text)
        return node->count == 0;
    return !node->text[0] || strcmp(node->text, "None") == 0 || (flag_parse(node->text, &flag) && !flag);
}

static bool read_setting(const ConfigNode *node, OnmtOptions *options, Error *err)
{
    const Span key = span_of(node->key), value = span_of(node->text ? node->text : "");
    const int flag = words_find(ONMT_FLAG_NAMES, key);
    if (flag >= 0)
        return is_unset(node) || flag_parse(value.data, &options->flags[flag]) ||
               fail_usage(err, "%s must be true or false", node->key);
    if (strcmp(node->key, "mode") == 0) {
        const int mode = words_find(ONMT_MODE_NAMES, value);
        options->mode = MAX(mode, 0);
        return mode >= 0 ||
               fail_usage(err, "mode is '%s', but must be conservative, aggressive, char, space or none", value.data);
    }
    if (strcmp(node->key, "joiner") == 0)
        return strchr(value.data, '\\') ? fail_usage(err, "write the joiner as it is, without Python's escapes")
                                        : is_unset(node) || onmt_options_set_joiner(options, value, err);
    if (strcmp(node->key, "lang") == 0) /* it only chooses the rules for capitals; see below */
        return true;
    if (words_find(UNSUPPORTED, key) >= 0)
        return is_unset(node) || fail_usage(err, "pyonmttok's %s is not supported", node->key);
    const Span nearest = words_nearest("mode joiner " ONMT_FLAG_NAMES, key);
    return fail_usage(err, "pyonmttok has no setting %s%s%.*s%s", node->key, nearest.size ? "; did you mean " : "",
                      SPAN_ARGS(nearest), nearest.size ? "?" : "");
}

bool onmt_kwargs_read(const ConfigNode *kwargs, OnmtSubwords subwords, OnmtOptions *options, Error *err)
{
    *options = (OnmtOptions){ONMT_NONE, .joiner = ONMT_JOINER, .subwords = subwords};
    if (kwargs && !config_find(kwargs, "mode"))
        return fail_usage(err, "expected a mapping with a mode, such as {mode: aggressive, joiner_annotate: true}");
    for (int i = 0; kwargs && i < kwargs->count; i++)
        if (!read_setting(&kwargs->children[i], options, err))
            return false;
    const ConfigNode *language = kwargs ? config_find(kwargs, "lang") : NULL;
    if (language && !is_unset(language) && options->flags[ONMT_CASE_MARKUP])
        return fail_usage(err, "pyonmttok's lang is not supported with case_markup");
    return onmt_options_complete(options, err);
}
