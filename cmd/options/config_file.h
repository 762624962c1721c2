/* Reads a YAML configuration file into a plain tree, with anchors and merge keys resolved. */
#pragma once

#include "core/base/error.h"

typedef enum ConfigKind { CONFIG_NULL, CONFIG_SCALAR, CONFIG_LIST, CONFIG_MAPPING } ConfigKind;

typedef struct ConfigNode {
    ConfigKind kind;
    char *key;   /* within a mapping, where keys are unique; otherwise NULL */
    char *text;  /* of a scalar; otherwise NULL */
    char *place; /* for messages: "FILE:LINE" */
    int count;
    struct ConfigNode *children; /* in the file's order */
} ConfigNode;

ConfigNode *config_read_file(const char *path, Error *err);
/* `name` stands for the file in messages. */
ConfigNode *config_read_text(const char *text, const char *name, Error *err);
ConfigNode *config_scalar(const char *text, const char *place);
void config_free(ConfigNode *root);

/* The value of `key`, or NULL where it is absent or null. */
const ConfigNode *config_find(const ConfigNode *mapping, const char *key);
