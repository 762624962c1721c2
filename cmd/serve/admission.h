/* Requests for translation: which are let in, and what becomes of them. */
#pragma once

#include "cmd/serve/state.h"

/* Answers at once with an error or a refusal, or leaves the exchange held while an engine has its order. */
void admission_open(Server *server, HttpRequest *http, RequestFormat format);
void admission_abandon(HttpRequest *http);
/* Answers those whose orders the engines have given back. */
void admission_collect(Server *server);

/* The model whose id the text is, or NULL. */
ServedModel *admission_find_model(Server *server, const char *id);
