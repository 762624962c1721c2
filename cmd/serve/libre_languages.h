/* Languages in LibreTranslate's API: a request's `source` and `target`, and the routes that list and detect them. */
#pragma once

#include "cmd/serve/state.h"

/* Where libre_choose_pair leaves what it has detected among a form's fields, as {"confidence", "language"}. */
#define DETECTED_FIELD "detectedLanguage"

/* Gives NO_LANGUAGE for the source `auto`. */
bool libre_read_languages(const Server *server, const Form *form, int languages[SIDE_COUNT], Error *err);
/* With `auto`, the request's items decide. A text that is in the target's language already gets that on both sides,
 * with the names and the model of some other pair. Returns an HTTP status. */
unsigned libre_choose_pair(const Server *server, Form *form, const TranslateRequest *request, bool is_html,
                           ServedPair *pair, Error *err);

/* The request's form has been read. The first two take ?id=, for one model's languages alone. */
void libre_list_languages(Server *server, HttpRequest *http);
void libre_settings(Server *server, HttpRequest *http);
void libre_detect(Server *server, HttpRequest *http);
