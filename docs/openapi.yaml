openapi: 3.0.3
info:
  title: ferry serve
  version: "1"
  description: >-
    OpenNMT-py's REST API, with routes for paragraphs, metrics and SageMaker. Every route answers both under
    -url_root, which is /translator by default, and without it. Bodies are UTF-8.
  license: {name: MIT}
servers:
  - url: /
security:
  - {}
  - token: []
paths:
  /translate:
    post:
      summary: Translate sentences
      description: >-
        The body is read as JSON whatever its Content-Type. id and n_best hold for the whole request, and with several
        models the items' ids must agree. Other keys are ignored.
      parameters: [{$ref: "#/components/parameters/SrcLang"}, {$ref: "#/components/parameters/TgtLang"}]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Items"}}
      responses:
        "200":
          description: The translations
          content:
            application/json: {schema: {$ref: "#/components/schemas/Ranks"}}
        "503": {$ref: "#/components/responses/Unavailable"}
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
      responses:
        "200":
          description: The translated file, with its format's media type
          headers:
            Review-Count: {description: How many of its paragraphs a person should read, schema: {type: integer}}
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
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer, minimum: 0}}
    SrcLang: {name: src_lang, in: query, schema: {$ref: "#/components/schemas/Language"}}
    TgtLang: {name: tgt_lang, in: query, schema: {$ref: "#/components/schemas/Language"}}
  responses:
    Error:
      description: >-
        400 for a wrong body, a wrong or missing language or text that the model cannot read, 401 without the token,
        403 for a foreign page or host name, 404 for an unknown model, 409 for /to_gpu of a model on the CPU, 413 for
        too much text, 500 if the model fails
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
