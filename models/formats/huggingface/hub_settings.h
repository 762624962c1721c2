/* What the environment tells huggingface_hub, the hub's Python client, read as that reads it. */
#pragma once

#include "core/cloud/download.h"

typedef struct HubSettings {
    char *endpoint; /* with no slash at its end */
    char *cache;
    bool offline;
    DownloadConfig connection;
} HubSettings;

HubSettings hub_settings_read(void);
void hub_settings_free(HubSettings *settings);
