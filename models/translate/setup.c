#include "models/translate/setup.h"

#include "core/base/log.h"
#include "core/base/random.h"
#include "models/formats/open.h"

/* The first bits of a setup's `protect`. */
enum { CHOSE_ALL = 1, CHOSE_NONE = 2, FIRST_KIND = 2 };

/* In the order of SPLIT_CHOICES. */
static const SplitMode split_modes[] = {SPLIT_NEVER, SPLIT_AUTO, SPLIT_ALWAYS};

static void warn_of_unused_options(const TranslatorSetup *setup)
{
    const SearchConfig *search = &setup->config.search;
    if (search->temperature != 1 && !search_samples(search))
        log_warning("-random_sampling_temp has no effect without sampling; add -random_sampling_topk -1");
    if (search->ratio > 0 && search_samples(search))
        log_warning("-ratio has no effect on sampling");
    if (search->exempt_count > 0 && search->blocked_ngram == 0)
        log_warning("-ignore_when_blocking has no effect without -block_ngram_repeat");
    if (setup->phrase_table && !setup->config.replace_unknown && !setup->dictionary.name.path)
        log_warning("-phrase_table has no effect without -replace_unk");
}

static unsigned protected_kinds(const TranslatorSetup *setup)
{
    return setup->protect & CHOSE_ALL ? PROTECT_ALL : setup->protect >> FIRST_KIND;
}

static UserPatterns *compile_patterns(const TranslatorSetup *setup, Error *err)
{
    UserPatterns *patterns = user_patterns_compile(setup->patterns, setup->pattern_count, err);
    if (!patterns)
        error_prefix(err, "-protect_pattern");
    return patterns;
}

bool translator_setup_check(const TranslatorSetup *setup, Error *err)
{
    if (!search_config_check(&setup->config.search, err))
        return false;
    if (setup->protect & CHOSE_NONE && protected_kinds(setup))
        return fail_usage(err, "-protect none contradicts the other kinds; give it alone");
    AUTO_PTR(user_patterns_free) UserPatterns *patterns = compile_patterns(setup, err);
    if (!patterns)
        return false;
    for (int i = 0; i < setup->model.count; i++)
        if (!model_file_check_path(setup->model.paths[i], err))
            return false;
    warn_of_unused_options(setup);
    return true;
}

LanguagePair given_languages(const DictionaryOptions *options)
{
    const char *source = options->name.source_language, *target = options->name.target_language;
    return (LanguagePair){{span_of(source ? source : ""), span_of(target ? target : "")}};
}

LanguagePair languages_for_model(const DictionaryOptions *options, const Languages *languages)
{
    const LanguagePair given = given_languages(options);
    return options->name.path || options->glossary ? languages_among_columns(languages, given) : given;
}

static bool load_files(const TranslatorSetup *setup, LoadedTranslator *loaded, Error *err)
{
    *loaded = (LoadedTranslator){.patterns = compile_patterns(setup, err)};
    if (!loaded->patterns)
        return false;
    if (setup->phrase_table)
        loaded->phrases = phrase_table_load(setup->phrase_table, setup->encoding, err);
    if ((setup->phrase_table && !loaded->phrases) ||
        !dictionary_load_glossary(&loaded->glossary, &setup->dictionary, setup->encoding, err) ||
        !dictionary_load(&loaded->dictionary, &setup->dictionary, true, err))
        return false;
    LoaderConfig model = setup->model;
    model.device = setup->open_device(model.context, err);
    loaded->model = model.device ? loader_open(&model, err) : NULL;
    return loaded->model != NULL;
}

bool translator_setup_load(const TranslatorSetup *setup, LoadedTranslator *loaded, Error *err)
{
    if (!load_files(setup, loaded, err))
        return false;
    TranslatorConfig config = setup->config;
    AUTO(languages_free) Languages languages = languages_of(loaded->model->codec);
    config.languages = languages_for_model(&setup->dictionary, &languages);
    /* A server may leave its languages to the requests, but those that it is given must be the model's. */
    if (!languages_check(&languages, config.languages, err))
        return false;
    config.split = split_modes[setup->split];
    config.search.seed = setup->seed > 0 ? (uint64_t)setup->seed : random_fresh_seed();
    config.protect = (ProtectConfig){protected_kinds(setup), loaded->patterns};
    config.phrases = loaded->phrases;
    config.dictionary = loaded->dictionary.dictionary;
    config.glossary = loaded->glossary;
    config.post_edit = loaded->dictionary.editor;
    loaded->translator = translator_create(&config, loaded->model);

    /* OpenNMT-py 3.5 says avg with an alpha of 1 for what 1.2 calls avg. */
    const SearchConfig *search = &translator_config(loaded->translator)->search;
    const bool plain_average = search->length_penalty == PENALTY_AVERAGE && search->alpha == 1;
    if (search->alpha != 0 && search->length_penalty != PENALTY_WU && !plain_average)
        log_warning("-alpha has no effect without -length_penalty wu");
    return true;
}

void translator_unload(LoadedTranslator *loaded)
{
    translator_free(loaded->translator);
    loader_close(loaded->model);
    dictionary_unload(&loaded->dictionary);
    glossary_free(loaded->glossary);
    phrase_table_free(loaded->phrases);
    user_patterns_free(loaded->patterns);
    *loaded = (LoadedTranslator){0};
}
