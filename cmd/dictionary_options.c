#include "cmd/dictionary_options.h"

#include "data/file.h"

const Option dictionary_options[] = {
    {"dict", FIELD(DictionaryOptions, path), NULL, "SQLite file that translates the words left in the source language"},
    {"src_lang", FIELD(DictionaryOptions, source_language), NULL, "the column to look words up in, such as ru"},
    {"tgt_lang", FIELD(DictionaryOptions, target_language), NULL, "the column that holds translations, such as en"},
    {"table", FIELD(DictionaryOptions, table), NULL, "the table to use, where several have both columns"},
    {0},
};

bool open_dictionary(const DictionaryOptions *options, const char *output, Dictionary **dictionary, Error *err)
{
    *dictionary = NULL;
    if (!options->path)
        return !(options->source_language || options->target_language || options->table) ||
               fail_usage(err, "-src_lang, -tgt_lang and -table describe a dictionary; name its file with -dict");
    if (!options->source_language || !options->target_language)
        return fail_usage(err, "-dict needs -src_lang and -tgt_lang, the names of its two columns");
    if (path_same_file(options->path, output))
        return fail_usage(err, "-output and -dict are the same file, %s", output);
    *dictionary = dictionary_open(options, err);
    return *dictionary != NULL;
}
