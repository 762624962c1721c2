openapi: 3.0.3
info:
  title: ferry serve
  version: "1"
  description: >-
    The APIs of OpenNMT-py and LibreTranslate, with routes for paragraphs, documents, metrics and SageMaker. Every route
    answers both under -url_root, which is /translator by default, and without it. Bodies are UTF-8. LibreTranslate's
    parameters, api_key among them, may come as a JSON object, as a form, or in the query.
  license: {name: MIT}
servers:
  - url: /
security:
  - {}
  - token: []
paths:
  /translate:
    post:
      summary: Translate sentences or texts
      description: >-
        A JSON list is OpenNMT-py's request, whatever its Content-Type. id and n_best hold for the whole request, and
        with several models the items' ids must agree. Other keys are ignored. Anything with q is LibreTranslate's.
      security: &keyed [{}, {token: []}, {key: []}]
      parameters: [{$ref: "#/components/parameters/SrcLang"}, {$ref: "#/components/parameters/TgtLang"}]
      requestBody:
        content:
          application/json:
            schema: {oneOf: [{$ref: "#/components/schemas/Items"}, {$ref: "#/components/schemas/Texts"}]}
          application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Texts"}}
          multipart/form-data: {schema: {$ref: "#/components/schemas/Texts"}}
      responses:
        "200":
          description: The translations, in the API of the request. LibreTranslate's come with Review-Count.
          headers:
            Review-Count: {$ref: "#/components/headers/ReviewCount"}
          content:
            application/json:
              schema: {oneOf: [{$ref: "#/components/schemas/Ranks"}, {$ref: "#/components/schemas/Translated"}]}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /translate_file:
    post:
      summary: Translate a file, and keep the result for downloading
      description: >-
        The reply comes once all is translated, or is 503 if the server stops first. The limits are -max_upload,
        -max_files and -max_downloads.
      security: *keyed
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file, source, target]
              properties:
                file: {type: string, format: binary, description: The extension of its name gives the format}
                source: {$ref: "#/components/schemas/Source"}
                target: {$ref: "#/components/schemas/Code"}
                glossary: {$ref: "#/components/schemas/Glossary"}
                api_key: {type: string}
      responses:
        "200":
          description: Where the translation is
          headers:
            Review-Count: {$ref: "#/components/headers/ReviewCount"}
          content:
            application/json:
              schema:
                type: object
                required: [translatedFileUrl]
                properties:
                  translatedFileUrl:
                    description: Under -public_url, or else by the request's Host and X-Forwarded-Proto
                    type: string
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /download_file/{name}:
    parameters: [{name: name, in: path, required: true, description: It has 128 random bits, schema: {type: string}}]
    get:
      summary: Fetch a translated file
      description: It is kept for -download_lifetime, but once it has been fetched, only while there is room.
      security: []
      responses:
        "200":
          description: The file, as an attachment
          content:
            "*/*": {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Error"}
  /detect:
    post:
      summary: Tell which of the served languages a text is in
      security: *keyed
      requestBody:
        content:
          application/json: &detect
            schema: {type: object, required: [q], properties: {q: {$ref: "#/components/schemas/Text"}}}
          application/x-www-form-urlencoded: *detect
      responses:
        "200":
          description: Up to three, the likeliest first
          content:
            application/json: {schema: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Detected"}}}
        default: {$ref: "#/components/responses/Error"}
  /languages:
    get:
      summary: List the languages, and what each can be translated into
      description: With -open_languages, this and /frontend/settings need no token.
      security: *keyed
      parameters: [{$ref: "#/components/parameters/OneModel"}]
      responses:
        "200":
          description: The languages
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                    - {$ref: "#/components/schemas/NamedLanguage"}
                    - {required: [targets], properties: {targets: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /frontend/settings:
    get:
      summary: What a client's interface should offer
      security: *keyed
      parameters: [{$ref: "#/components/parameters/OneModel"}]
      responses:
        "200":
          description: The settings
          content:
            application/json:
              schema:
                type: object
                required: [charLimit, keyRequired, filesTranslation, supportedFilesFormat]
                properties:
                  apiKeys: {type: boolean}
                  keyRequired: {type: boolean}
                  charLimit: {type: integer, description: "-1, since -max_body counts bytes"}
                  frontendTimeout: {type: integer, description: Milliseconds to wait after typing}
                  suggestions: {type: boolean, enum: [false]}
                  filesTranslation: {type: boolean}
                  supportedFilesFormat: {type: array, items: {type: string}}
                  language:
                    description: The default pair, if the server knows any
                    type: object
                    properties:
                      source: {$ref: "#/components/schemas/NamedLanguage"}
                      target: {$ref: "#/components/schemas/NamedLanguage"}
        default: {$ref: "#/components/responses/Error"}
  /paragraphs:
    post:
      summary: Translate paragraphs, and mark the words that the model did not write
      description: Hard-wrapped lines are joined. A blank line comes back as a paragraph with no runs.
      parameters: [{$ref: "#/components/parameters/SrcLang"}, {$ref: "#/components/parameters/TgtLang"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string}
                glossary: {$ref: "#/components/schemas/Glossary"}
                id: {$ref: "#/components/schemas/Id"}
                src_lang: {$ref: "#/components/schemas/Language"}
                tgt_lang: {$ref: "#/components/schemas/Language"}
      responses:
        "200":
          description: Each paragraph as runs, whose texts joined are its best translation
          content:
            application/json:
              schema:
                type: object
                required: [paragraphs, reviews]
                properties:
                  paragraphs: {type: array, items: {type: array, items: {$ref: "#/components/schemas/Run"}}}
                  reviews:
                    description: One for each paragraph
                    type: array
                    items: {$ref: "#/components/schemas/Review"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /document:
    post:
      summary: Translate a file, such as a book or a web page, into a file of the same format
      description: The reply comes once all is translated. The limits are -max_upload and -max_files.
      parameters:
        - {name: name, in: query, description: The file's name. Only its extension is used., schema: {type: string}}
        - {name: format, in: query, description: As translate's -format; in place of name, schema: {type: string}}
        - {name: bilingual, in: query, description: Keep the source beside its translation, schema: {type: boolean}}
        - {name: encoding, in: query, description: As translate's -encoding, schema: {type: string}}
        - {name: id, in: query, description: The model, schema: {type: integer}}
        - {$ref: "#/components/parameters/SrcLang"}
        - {$ref: "#/components/parameters/TgtLang"}
      requestBody:
        required: true
        content:
          "*/*": {schema: {type: string, format: binary}}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary}
                glossary: {$ref: "#/components/schemas/Glossary"}
      responses:
        "200":
          description: The translated file, with its format's media type
          headers:
            Review-Count: {$ref: "#/components/headers/ReviewCount"}
          content:
            "*/*": {schema: {type: string, format: binary}}
        "415": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /invocations:
    post:
      summary: Translate plain lines, or JSON as /translate does
      parameters:
        - {name: id, in: query, description: The model, schema: {type: integer}}
        - {$ref: "#/components/parameters/SrcLang"}
        - {$ref: "#/components/parameters/TgtLang"}
      requestBody:
        required: true
        content:
          text/plain: {schema: {type: string}}
          application/json: {schema: {$ref: "#/components/schemas/Items"}}
      responses:
        "200":
          description: In the form of the request. Each line gives n_best lines.
          content:
            text/plain: {schema: {type: string}}
            application/json: {schema: {$ref: "#/components/schemas/Ranks"}}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
  /models:
    get:
      summary: List the models
      responses:
        "200":
          description: The models
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/Error"}
  /unload_model/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: Free a model's memory, once it is idle. The next request loads it again.
      responses:
        "200": {$ref: "#/components/responses/ModelStatus"}
        default: {$ref: "#/components/responses/Error"}
  /to_cpu/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: Unload the model if it is on a GPU
      responses:
        "200": {$ref: "#/components/responses/ModelStatus"}
        default: {$ref: "#/components/responses/Error"}
  /to_gpu/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: Begin loading a model that has the option gpu
      responses:
        "200": {$ref: "#/components/responses/ModelStatus"}
        default: {$ref: "#/components/responses/Error"}
  /clone_model/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Not supported
      responses:
        "501": {$ref: "#/components/responses/Error"}
  /health:
    get: &health
      summary: Whether the server takes requests. A full queue is still healthy.
      security: []
      responses:
        "200":
          description: It does
          content:
            application/json: {schema: {type: object, properties: {status: {type: string, enum: [ok]}}}}
        "503": {$ref: "#/components/responses/Unavailable"}
  /ping:
    get: *health
    post: *health
  /metrics:
    get:
      summary: Metrics in Prometheus's text format
      responses:
        "200":
          description: The metrics
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /execution-parameters:
    get:
      summary: Settings for SageMaker's Batch Transform
      security: []
      responses:
        "200":
          description: MaxConcurrentTransforms, BatchStrategy and MaxPayloadInMB
          content:
            application/json: {schema: {type: object}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server was given one}
    key: {type: apiKey, in: query, name: api_key, description: "The same token, which may also be in the body"}
  headers:
    ReviewCount: {description: How many texts or paragraphs a person should read, schema: {type: integer}}
  parameters:
    OneModel: {name: id, in: query, description: Only this model's languages, schema: {type: integer}}
    Id: {name: id, in: path, required: true, schema: {type: integer, minimum: 0}}
    SrcLang: {name: src_lang, in: query, schema: {$ref: "#/components/schemas/Language"}}
    TgtLang: {name: tgt_lang, in: query, schema: {$ref: "#/components/schemas/Language"}}
  responses:
    Error:
      description: >-
        400 for a wrong body, a wrong or missing language or text that the model cannot read, 401 without the token,
        403 for a wrong api_key or a foreign page or host name, 404 for an unknown model or file, 409 for /to_gpu of a
        model on the CPU, 413 for too much text, 500 if the model fails
      content:
        application/json: {schema: {$ref: "#/components/schemas/Error"}}
    Unavailable:
      description: The server is full, starting or stopping; for /health, also a model that keeps failing
      headers:
        Retry-After: {description: Seconds, schema: {type: integer}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Error"}}
    ModelStatus:
      description: The outcome is in status
      content:
        application/json:
          schema:
            type: object
            required: [model_id, status]
            properties:
              model_id: {type: integer}
              status: {type: string, enum: [ok, error]}
              error: {type: string}
  schemas:
    Id:
      description: The model. It may be left out where there is only one.
      oneOf: [{type: integer}, {type: string, pattern: "^[0-9]+$"}]
    Language:
      description: >-
        For a multilingual model: a code such as de, deu, deu_Latn or de_DE, or an English name. The body overrules the
        query, and that the server's option. A model that names no languages accepts any.
      type: string
      nullable: true
    Items:
      type: array
      minItems: 1
      items:
        type: object
        required: [src]
        properties:
          src: {type: string}
          id: {$ref: "#/components/schemas/Id"}
          n_best: {type: integer, minimum: 1, description: At most the beam size}
          src_lang: {$ref: "#/components/schemas/Language"}
          tgt_lang: {$ref: "#/components/schemas/Language"}
          ref: {type: string, nullable: true, description: "With -tgt_prefix, how the translation begins"}
    Ranks:
      description: Indexed by rank, best first, and then by item
      type: array
      items:
        type: array
        items:
          type: object
          required: [src, tgt, n_best, pred_score]
          properties:
            src: {type: string}
            tgt: {type: string, description: With the line breaks of src and the white space around it}
            n_best: {type: integer}
            pred_score: {type: number, nullable: true, description: Null where the search found no such hypothesis}
            align: {type: array, items: {type: string}, description: "With -report_align: one string, such as 0-0 1-2"}
            review: {$ref: "#/components/schemas/Review"}
    Code:
      description: One that /languages lists, or another name for that language, such as zh, pb or deu_Latn
      type: string
    Source:
      description: >-
        A code, or auto. One language is detected for the whole request. Text in the target's language comes back
        unchanged, and a long text in a language that is not served gets 400.
      type: string
    NamedLanguage: {type: object, required: [code, name], properties: {code: {type: string}, name: {type: string}}}
    Glossary:
      description: Terms and their translations, which go before those of -glossary. In a form, this is JSON text.
      type: object
      additionalProperties: {type: string}
    Text:
      description: Only JSON can hold a list
      oneOf: [{type: string}, {type: array, items: {type: string}}]
    Texts:
      type: object
      required: [q, source, target]
      properties:
        q: {$ref: "#/components/schemas/Text"}
        source: {$ref: "#/components/schemas/Source"}
        target: {$ref: "#/components/schemas/Code"}
        format: {type: string, enum: [text, html], default: text}
        alternatives: {type: integer, default: 0, description: "The beam size limits them, and HTML has none"}
        glossary: {$ref: "#/components/schemas/Glossary"}
        api_key: {type: string}
    Translated:
      description: If q is a list, so is each member, with an item for each text
      type: object
      required: [translatedText]
      additionalProperties: false
      properties:
        translatedText: {$ref: "#/components/schemas/Text"}
        detectedLanguage:
          description: With the source auto
          oneOf: [{$ref: "#/components/schemas/Detected"}, {type: array, items: {$ref: "#/components/schemas/Detected"}}]
        alternatives: {description: If they were asked for, type: array, items: {$ref: "#/components/schemas/Text"}}
    Detected:
      type: object
      required: [confidence, language]
      properties:
        language: {type: string}
        confidence:
          description: The language's share of the text, halved where the detector is unsure. With 0 it is a default.
          type: number
          minimum: 0
          maximum: 100
    Review:
      description: >-
        Why a person should read a translation, as -review gives it. Only the best rank has one. Where there is no
        reason it is absent, or null in a list.
      type: object
      nullable: true
      required: [reasons, risk]
      properties:
        reasons:
          type: array
          items: {type: string, enum: [unreadable, fallback, loop, cut_off, length, untranslated, low_confidence]}
        risk: {type: number, description: It ranks translations; the higher is the likelier to be wrong}
    Run:
      type: object
      required: [text]
      properties:
        text: {type: string}
        mark: {type: string, enum: [copied, dictionary, glossary]}
        source: {type: string, description: The source word that a marked run stands for}
    Model:
      type: object
      required: [model_id, models, opt, loaded, timeout]
      properties:
        model_id: {type: integer}
        name: {type: string}
        models: {type: array, items: {type: string}}
        opt: {type: object}
        tokenizer: {type: object}
        loaded: {type: boolean}
        timeout: {type: number}
    Error:
      type: object
      required: [status, error]
      properties:
        status: {type: string, enum: [error]}
        error: {type: string}
