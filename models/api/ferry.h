/* ferry: neural machine translation. This header is the whole API of libferry; link with `pkg-config --libs ferry`.
 *
 * Open a translator, start a job on it, add texts or a document to the job, and read the translations in order. They
 * are those of `ferry translate` with the same options.
 *
 * Threads   A translator works on threads of its own, which block all signals. Any number of threads may run jobs on
 *           it, and their texts share batches. A translation never depends on what else is running.
 * Errors    A function that fails returns a status other than FERRY_OK, and fills `error` unless that is NULL. The
 *           library does not print, exit or install signal handlers, and the program's locale does not affect it.
 * Text      All strings are UTF-8. What you pass in is copied, and need only last for the call.
 * Options   Zero the struct, and set `size` to its sizeof. Zero is each member's default, and NULL in place of the
 *           struct gives them all. Later versions add members at the end, of these structs and of ferry_translation.
 * fork      The child of a fork has none of the library's threads. There, the parent's handles give FERRY_MISUSE, and
 *           freeing them does nothing. The child may open translators of its own. */
#ifndef FERRY_H
#define FERRY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_translator ferry_translator;
typedef struct ferry_job ferry_job;

typedef enum ferry_status {
    FERRY_OK = 0,
    FERRY_DONE = 1,      /* from ferry_next: all that was added has been read */
    FERRY_TIMEOUT = 2,   /* from ferry_next: the next translation is not ready yet */
    FERRY_ERROR = 3,     /* a bad model, file or text, or too little memory for it */
    FERRY_MISUSE = 4,    /* a bad argument or option */
    FERRY_CANCELLED = 5, /* by ferry_cancel, ferry_close or the progress callback */
    /* Memory ran out in the middle of a step, or ferry has a bug. The translator or the job can only be freed, and some
     * of its memory is lost. */
    FERRY_BROKEN = 6
} ferry_status;

typedef struct ferry_error {
    char message[1024]; /* one line, with the cause and, where there is one, the cure */
} ferry_error;

/* Such as "0.1.0". */
const char *ferry_version(void);

/* Translators */

enum { FERRY_LOG_INFO = 20, FERRY_LOG_WARNING = 30, FERRY_LOG_ERROR = 40 };

/* A member without a comment is the option of `ferry translate` that has its name. */
typedef struct ferry_options {
    size_t size;
    const char *src_lang, *tgt_lang;
    const char *glossary, *dict, *table;

    const char *device; /* "cpu", or "cuda" for the first GPU, or "cuda:1" and so on */
    const char *precision;
    int threads, batch_size;

    int beam_size, n_best, max_length;
    int random_sampling_topk;
    double random_sampling_topp, random_sampling_temp;
    long long seed; /* -1 draws a new one */
    const char *length_penalty;
    double alpha;

    const char *split, *on_unreadable;
    const char *protect;                /* the kinds, separated by spaces */
    const char *const *protect_pattern; /* ends with NULL */
    int replace_unk, report_align;      /* 0 or 1 */

    /* Gets each line of the log, on any thread, until the translator is closed and its jobs are freed. It must not use
     * them. */
    void (*log)(void *context, int level, const char *message);
    /* Called about ten times a second during ferry_open, on its thread, with the fraction of the current download that
     * has arrived. Anything but 0 cancels: a download at once, and otherwise as soon as the model has been read. */
    int (*progress)(void *context, double fraction);
    void *context;
} ferry_options;

/* `model` is a checkpoint, an int8 release, a transformers folder or "hf:OWNER/MODEL". It is read whole, so its files
 * may change afterwards. On failure `*translator` is NULL. */
ferry_status ferry_open(const char *model, const ferry_options *options, ferry_translator **translator,
                        ferry_error *error);
/* Frees the model, and cancels the jobs, which must still be freed. NULL does nothing. */
void ferry_close(ferry_translator *translator);
/* How many texts a job must have added and not yet read, to keep the batches full. */
size_t ferry_read_ahead(const ferry_translator *translator);

/* Jobs. One thread at a time may use a job, but any may call ferry_cancel and ferry_progress until it is freed. */

typedef struct ferry_term {
    const char *source, *target;
} ferry_term;

typedef struct ferry_job_options {
    size_t size;
    const char *src_lang, *tgt_lang; /* each that is given takes the place of the translator's */
    const ferry_term *terms;         /* a glossary, which goes before the translator's */
    size_t term_count;
    int bilingual;        /* for a document: keep each paragraph beside its translation */
    const char *encoding; /* for a document that is not UTF-8, and does not say so */
} ferry_job_options;

/* On failure `*job` is NULL. */
ferry_status ferry_start(ferry_translator *translator, const ferry_job_options *options, ferry_job **job,
                         ferry_error *error);
/* Queues a text of up to 1 MB, with any number of sentences and lines, and returns at once. If it refuses the text, the
 * job goes on without it. */
ferry_status ferry_add(ferry_job *job, const char *text, size_t size, ferry_error *error);
/* Queues the contents of a file, which must be all that the job gets. `format` is "html", "epub", "docx", "srt", "vtt",
 * "markdown" or "po". Its one translation has the translated file as `text`. The file is parsed and written in a child
 * process: the `ferry` program that was installed with the library. */
ferry_status ferry_add_document(ferry_job *job, const char *format, const void *bytes, size_t size, ferry_error *error);

/* Why a person should read a translation. */
enum {
    FERRY_REVIEW_UNREADABLE = 1,    /* the model cannot read some of the text, which was copied */
    FERRY_REVIEW_FALLBACK = 2,      /* it took a second search or a repair to keep a term, a number or the like */
    FERRY_REVIEW_LOOP = 4,          /* a repetition was cut out */
    FERRY_REVIEW_CUT_OFF = 8,       /* a sentence ran to the length limit */
    FERRY_REVIEW_LENGTH = 16,       /* it is much longer or shorter than its source */
    FERRY_REVIEW_UNTRANSLATED = 32, /* it has <unk>, or a stretch of the source */
    FERRY_REVIEW_LOW_CONFIDENCE = 64
};

/* A word of the source, and a word of the translation that it gave. Words are separated by spaces, and count from 0. */
typedef struct ferry_link {
    int source, target;
} ferry_link;

typedef struct ferry_translation {
    const char *text; /* a NUL follows it */
    size_t size;
    double score;                /* the log-probability, after any length penalty; 0 for a document */
    const ferry_link *alignment; /* with report_align, in the translation's order */
    size_t link_count;
    /* These two are set for the best translation only. A document has all of its paragraphs' flags, and their worst
     * risk. */
    unsigned review;                           /* FERRY_REVIEW_ flags */
    double risk;                               /* 0 or more. It only ranks translations: higher is worse. */
    const struct ferry_translation *next_best; /* with n_best; otherwise NULL */
} ferry_translation;

enum { FERRY_FOREVER = -1 };

/* Waits up to `milliseconds` for the next translation, which lasts until the job's next call of this or its end. After
 * FERRY_DONE, more texts may be added. After an error the job is over.
 *
 * Sentences that the model cannot read are copied. If they are most of the job, FERRY_ERROR comes in place of
 * FERRY_DONE, unless on_unreadable says otherwise. */
ferry_status ferry_next(ferry_job *job, int milliseconds, const ferry_translation **translation, ferry_error *error);
/* The fraction of the job's text that has been translated, from 0 to 1. */
double ferry_progress(ferry_job *job);
/* Ends the job's work, and wakes a ferry_next that is waiting. Other jobs go on. Not for a signal handler. */
void ferry_cancel(ferry_job *job);
/* Cancels what is left. NULL does nothing. */
void ferry_job_free(ferry_job *job);

/* Such as "low_confidence" for one FERRY_REVIEW_ flag, or NULL for any other number. */
const char *ferry_review_name(unsigned flag);

#ifdef __cplusplus
}
#endif

#endif
