#include "data/dictionary/loading.h"

static bool check_options(const DictionaryOptions *options, Error *err)
{
    const TableName *name = &options->name;
    if (!name->path && !options->glossary && name->table)
        return fail_usage(err, "-table describes a dictionary; name its file with -dict");
    if (!name->path)
        return !(options->editor.transliterate || options->editor.bracket || options->report) ||
               fail_usage(err, "-translit, -mark and -report are part of the dictionary pass, and need -dict");
    return (name->source_language && name->target_language) ||
           fail_usage(err, "-dict needs -src_lang and -tgt_lang, the names of its two columns");
}

bool dictionary_load(LoadedDictionary *loaded, const DictionaryOptions *options, bool has_source, Error *err)
{
    *loaded = (LoadedDictionary){.editor = options->editor};
    if (!check_options(options, err))
        return false;
    if (!options->name.path)
        return true;
    loaded->editor.list_misses = options->report != NULL;
    loaded->misses = options->report ? word_counts_create() : NULL;
    loaded->dictionary = dictionary_open(&options->name, has_source, err);
    if (loaded->dictionary && !has_source && dictionary_needs_source(loaded->dictionary))
        return fail_usage(err,
                          "%s and %s are written in one script, so a correct word can look like one that was left "
                          "untranslated; give the text that was translated with -src",
                          options->name.source_language, options->name.target_language);
    return loaded->dictionary != NULL;
}

bool dictionary_load_glossary(Glossary **glossary, const DictionaryOptions *options, const char *encoding, Error *err)
{
    *glossary = NULL;
    if (!options->glossary)
        return true;
    TableName name = options->name;
    if (!name.source_language || !name.target_language)
        return fail_usage(err, "-glossary needs -src_lang and -tgt_lang, the languages of its two columns");
    if (name.path && strcmp(name.path, options->glossary) != 0) /* -table is for that file */
        name.table = NULL;
    name.path = options->glossary;
    *glossary = glossary_open(&name, &(ReadOptions){encoding}, err);
    return *glossary != NULL;
}

void dictionary_unload(LoadedDictionary *loaded)
{
    dictionary_free(loaded->dictionary);
    word_counts_free(loaded->misses);
    *loaded = (LoadedDictionary){0};
}
