/* LibreTranslate's routes that translate. They choose a model by the languages, and leave the rest to admission. Each
 * request's form has been read. */
#pragma once

#include "cmd/serve/state.h"

#define DOWNLOAD_PATH "/download_file/"

void libre_translate(Server *server, HttpRequest *http);
void libre_translate_file(Server *server, HttpRequest *http);
