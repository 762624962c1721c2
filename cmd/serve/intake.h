/* The translation routes that choose a model by its id: OpenNMT-py's, and ferry's own for lines, paragraphs and
 * documents. */
#pragma once

#include "cmd/serve/state.h"

/* Reads the request, and hands it to admission. */
void intake_translate(Server *server, HttpRequest *http, RequestFormat format);
/* The model whose id the text is, or NULL. */
ServedModel *intake_find_model(Server *server, const char *id);
