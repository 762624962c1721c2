/* The models that a server offers: the one of -model, or those of OpenNMT-py's conf.json. */
#pragma once

#include "cmd/options/groups/translator.h"

#include <jansson.h>

typedef struct ModelOptions {
    TranslatorOptions translator;
    bool force_target;
} ModelOptions;

extern const Option reply_options[];

#define MODEL_GROUPS(offset) {"Replies", reply_options, offset}, TRANSLATOR_GROUPS(offset)

typedef struct ModelEntry {
    json_int_t id;
    const ModelOptions *options;
    bool preload;
    double timeout;             /* idle seconds before it is unloaded; negative for never */
    json_t *description;        /* what /models says of it, but for "loaded" */
    const Arguments *arguments; /* that filled `options` */
    Arguments *own_arguments;   /* the same, unless they are the server's */
} ModelEntry;

typedef struct Catalog {
    ModelEntry *items;
    int count;
    bool ignores_ids; /* with -model, since clients send whichever id their last server had */
} Catalog;

/* `path` is NULL for the one model of `own`, which `arguments` filled. Otherwise what was given there holds for every
 * model whose "opt" does not say else. Call catalog_free whatever the outcome. */
bool catalog_read(Catalog *catalog, const char *path, const ModelOptions *own, const Arguments *arguments, Error *err);
void catalog_free(Catalog *catalog);

/* The index, or -1. */
int catalog_find(const Catalog *catalog, json_int_t id);
bool entry_is_on_gpu(const ModelEntry *entry);
/* The language that a request names, or else that of the model's options, or "". */
Span entry_language(const ModelEntry *entry, LanguagePair named, Side side);
