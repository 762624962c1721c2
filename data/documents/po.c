#include "data/documents/po.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/message.h"
#include "data/documents/po_catalog.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <inttypes.h>

#define NUMBERED_FORMATS                                                                                               \
    "c-format objc-format php-format perl-format awk-format tcl-format java-printf-format javascript-format "          \
    "ruby-format gcc-internal-format boost-format"
#define PRINTF_FORMATS NUMBERED_FORMATS " python-format lua-format elisp-format librep-format object-pascal-format"
#define FEW "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"

enum { LINE_WIDTH = 79 };

static const struct {
    const char *languages, *rule;
} plural_rules[] = {
    {"id ja km ko lo ms my th vi zh ", "nplurals=1; plural=0;"},
    {"af az bg bn ca da de el en eo es et eu fi fo fy gl gu he hi hu it ka kk kn ky lb ml mn mr nb ne nl nn no pa pt "
     "sq sv sw ta te tr ur uz ",
     "nplurals=2; plural=(n != 1);"},
    {"am fa fr hy oc pt-BR ", "nplurals=2; plural=(n > 1);"},
    {"is mk ", "nplurals=2; plural=(n%10!=1 || n%100==11);"},
    {"be bs hr ru sr uk ", "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : " FEW " ? 1 : 2);"},
    {"pl ", "nplurals=3; plural=(n==1 ? 0 : " FEW " ? 1 : 2);"},
    {"cs sk ", "nplurals=3; plural=(n==1 ? 0 : n>=2 && n<=4 ? 1 : 2);"},
    {"lt ", "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2);"},
    {"lv ", "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2);"},
    {"ro ", "nplurals=3; plural=(n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2);"},
    {"ga ", "nplurals=3; plural=(n==1 ? 0 : n==2 ? 1 : 2);"},
    {"sl ", "nplurals=4; plural=(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3);"},
    {"ar ", "nplurals=6; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5);"},
};

typedef struct Job {
    Document *document;
    PoCatalog catalog;
    char *header;       /* its new text */
    char *plural_forms; /* valid, or "" */
    char accelerators[3];
    char **fills; /* for each entry: its new msgstr lines, or NULL */
} Job;

static void job_free(Job *job)
{
    for (size_t i = 0; job->fills && i < job->catalog.count; i++)
        free(job->fills[i]);
    free((void *)job->fills);
    free(job->header);
    free(job->plural_forms);
    po_catalog_free(&job->catalog);
}

static const char *find_plural_rule(const char *tag)
{
    const Span names[] = {span_of(tag), {tag, strcspn(tag, "-_@")}};
    for (size_t name = 0; name < COUNT_OF(names); name++)
        for (size_t i = 0; i < COUNT_OF(plural_rules); i++)
            if (words_contain(plural_rules[i].languages, names[name]))
                return plural_rules[i].rule;
    return "";
}

static int count_forms(const char *plural_forms)
{
    return plural_forms[0] ? (int)strtol(strstr(plural_forms, "nplurals=") + strlen("nplurals="), NULL, 10) : 0;
}

/* The form that a rule gives after testing for one. That is nearly always the first, but in Arabic the second. */
static int singular_form(const char *plural_forms)
{
    for (const char *at = plural_forms; (at = strstr(at, "==")); at++) {
        const char *choice = strchr(at, '?');
        if (choice && strtol(at + 2, NULL, 10) == 1)
            return (int)strtol(choice + 1, NULL, 10);
    }
    return count_forms(plural_forms) > 1 ? 0 : -1;
}

static bool lacks_translation(const PoEntry *entry)
{
    const char *text;
    for (int i = 0; entry->id[0] && (text = po_catalog_translation(entry, i)); i++)
        if (!text[0])
            return true;
    return false;
}

/* Sets the language, the charset and, if there are plurals, their rule. */
static bool prepare_header(Job *job, Error *err)
{
    const PoCatalog *catalog = &job->catalog;
    bool has_translations = false, has_gaps = false, has_plurals = false;
    for (const PoEntry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++) {
        has_translations |= entry->id[0] && po_catalog_translation(entry, 0)[0];
        has_gaps |= lacks_translation(entry);
        has_plurals |= entry->plural != NULL;
    }
    job->header = mem_strdup(catalog->header ? po_catalog_translation(catalog->header, 0) : "");
    AUTO_FREE char *language = po_catalog_field(job->header, "Language"), *target = mem_strdup(job->document->language);
    const char *own = language_code((Span){language, strcspn(language, "_-@")}),
               *wanted = language_code((Span){target, strcspn(target, "-")});
    const bool is_other = own && wanted && strcmp(own, wanted) != 0 && !(own[0] == 'n' && strcmp(wanted, "no") == 0);
    if (is_other && has_translations && has_gaps)
        return fail_usage(err, "holds translations into %s, not %s; give its template, or -tgt_lang %s", language,
                          target, language);
    job->plural_forms = po_catalog_field(job->header, "Plural-Forms");
    Error cause;
    if (is_other || !po_catalog_check_plural_forms(job->plural_forms, &cause)) {
        const bool has_field = job->plural_forms[0];
        free(job->plural_forms);
        job->plural_forms = mem_strdup(find_plural_rule(target[0] ? target : language));
        if (has_field || (has_plurals && job->plural_forms[0]))
            po_catalog_set_field(&job->header, "Plural-Forms", job->plural_forms);
    }
    for (char *at = target; (at = strchr(at, '-'));)
        *at = '_';
    if (target[0] && (is_other || !language[0]))
        po_catalog_set_field(&job->header, "Language", target);
    if (!catalog->says_utf8)
        po_catalog_set_field(&job->header, "Content-Type", "text/plain; charset=UTF-8");
    return true;
}

/* Inside a word, & and _ are taken for accelerators only if some other message shows that the program has them. */
static void find_accelerators(Job *job)
{
    char *found = job->accelerators;
    for (const char *mark = "_&"; *mark; mark++) {
        bool is_used = false;
        for (size_t i = 0; i < job->catalog.count && !is_used; i++) {
            const Span id = span_of(job->catalog.entries[i].id);
            is_used = text_valid_prefix(id) == id.size && message_shows_accelerator(id, *mark);
        }
        if (is_used)
            *found++ = *mark;
    }
}

/* As gettext does: in lines that end after a line break, or after the last space that fits. */
static void write_string(const char *keyword, const char *text, const char *newline, Buffer *output)
{
    static const char special[] = "\n\t\r\a\b\f\v\"\\", letters[] = "ntrabfv\"\\";
    AUTO(buffer_free) Buffer lines = {0};
    int count = 0;
    size_t width = 0;
    for (const char *at = text; *at;) {
        size_t size = strcspn(at, " \n"), columns = 0;
        size += at[size] != 0;
        for (size_t i = 0; i < size; i++)
            columns += !text_is_continuation(at[i]) + (strchr(special, at[i]) != NULL);
        if (at > text && (at[-1] == '\n' || width + columns > LINE_WIDTH - 2)) {
            buffer_printf(&lines, "\"%s\"", newline);
            width = 0;
            count++;
        }
        for (width += columns; size--; at++) {
            const char *escape = strchr(special, *at);
            buffer_append(&lines, escape ? (Span){(char[]){'\\', letters[escape - special]}, 2} : (Span){at, 1});
        }
    }
    const bool is_long = count || strlen(keyword) + width + strlen(" \"\"") > LINE_WIDTH;
    buffer_printf(output, "%s %s%s\"%.*s\"", keyword, is_long ? "\"\"" : "", is_long ? newline : "",
                  SPAN_ARGS(buffer_span(&lines)));
}

/* The entry's msgstr lines, with the translations that it has and `texts`, the singular and the plural, for the rest.
 * NULL if msgfmt would refuse them. */
static char *fill_forms(const Job *job, const PoEntry *entry, char *const *kept, const Buffer texts[2], int singular,
                        Error *err)
{
    const int count = entry->plural ? count_forms(job->plural_forms) : 1;
    char *forms[PO_MAX_FORMS] = {0};
    for (int i = 0; i < count; i++)
        forms[i] = kept[i] ? kept[i] : texts[entry->plural && i != singular].data;
    if (!po_catalog_check_entry(entry, forms, count, job->plural_forms, err))
        return NULL;
    Buffer lines = {0};
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *keyword = entry->plural ? mem_format("msgstr[%d]", i) : mem_strdup("msgstr");
        buffer_append(&lines, span_of(i ? job->catalog.file.newline : ""));
        write_string(keyword, forms[i], job->catalog.file.newline, &lines);
    }
    return lines.data;
}

static char *fill_entry(const Job *job, const PoEntry *entry, const Buffer texts[2], Error *err)
{
    char *kept[PO_MAX_FORMS] = {0};
    for (int i = 0; i < PO_MAX_FORMS && po_catalog_translation(entry, i); i++)
        kept[i] = po_catalog_translation(entry, i)[0] ? mem_strdup(po_catalog_translation(entry, i)) : NULL;
    char *lines = fill_forms(job, entry, kept, texts, singular_form(job->plural_forms), err);
    if (!lines && entry->plural) /* "One file" will not do for a form that serves 21 too */
        lines = fill_forms(job, entry, kept, texts, -1, err);
    for (int i = 0; i < PO_MAX_FORMS; i++)
        free(kept[i]);
    return lines;
}

/* An entry whose translation is the same text stays empty, which means just that to gettext. */
static char *translate_entry(const Job *job, const PoEntry *entry)
{
    const MessageSyntax syntax = {
        po_catalog_has_format(entry, PRINTF_FORMATS),
        po_catalog_has_format(entry, NUMBERED_FORMATS),
        po_catalog_has_format(entry, "python-brace-format csharp-format"),
        po_catalog_has_format(entry, "java-format"),
        po_catalog_has_format(entry, "sh-format"),
        po_catalog_has_format(entry, "lisp-format scheme-format"),
        job->accelerators,
    };
    Buffer texts[2] = {0};
    MessageResult result = MESSAGE_SAME;
    for (int i = 0; i < (entry->plural ? 2 : 1); i++) {
        const MessageResult own = message_translate(job->document, i ? entry->plural : entry->id, &syntax,
                                                    (Place){"line", entry->line}, &texts[i]);
        result = MAX(result, own);
    }
    char *lines = NULL;
    Error cause;
    if (result == MESSAGE_REORDERED)
        error_set(&cause, ERROR_FAILED,
                  "line %" PRId64 ": the translation changes the order of arguments that cannot be numbered",
                  entry->line);
    else if (entry->plural && !job->plural_forms[0])
        error_set(&cause, ERROR_FAILED, "line %" PRId64 ": the header needs Plural-Forms for this language",
                  entry->line);
    else if (result == MESSAGE_TRANSLATED)
        lines = fill_entry(job, entry, texts, &cause);
    if (result != MESSAGE_SAME && !lines)
        log_warning("An entry stays untranslated, at %s%s", cause.message,
                    span_ends_with(span_of(cause.message), ".") ? "" : ".");
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return lines;
}

/* Only the filled entries and the header are written again. libgettextpo's writer would drop the flags that it does not
 * know, and wrap every line anew. The result is UTF-8 without a byte order mark, which msgfmt refuses. */
static void write_catalog(const Job *job, Buffer *output)
{
    const PoCatalog *catalog = &job->catalog;
    const char *newline = catalog->file.newline;
    Splice splice = {catalog->file.text, output};
    if (!catalog->header) {
        buffer_printf(output, "msgid \"\"%s", newline);
        write_string("msgstr", job->header, newline, output);
        buffer_printf(output, "%s%s", newline, newline);
    }
    for (size_t i = 0; i < catalog->count; i++) {
        const PoEntry *entry = &catalog->entries[i];
        if (catalog->header && entry == catalog->header &&
            (!catalog->says_utf8 || strcmp(job->header, po_catalog_translation(entry, 0)) != 0))
            write_string("msgstr", job->header, newline, splice_replace(&splice, entry->translations));
        if (!job->fills[i])
            continue;
        if (!entry->is_fuzzy)
            buffer_printf(splice_insert(&splice, entry->flags.start), entry->has_flags ? " fuzzy,%s" : "#, fuzzy%s",
                          entry->has_flags ? "" : newline);
        buffer_append(splice_replace(&splice, entry->translations), span_of(job->fills[i]));
    }
    splice_finish(&splice);
}

static bool rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(job_free) Job job = {document};
    if (!po_catalog_read(&job.catalog, input, document->options.encoding, err) || !prepare_header(&job, err))
        return false;
    find_accelerators(&job);
    job.fills = (char **)mem_alloc(job.catalog.count + 1, sizeof(char *));
    bool changed = false;
    for (size_t i = 0; i < job.catalog.count; i++) {
        if (lacks_translation(&job.catalog.entries[i]))
            job.fills[i] = translate_entry(&job, &job.catalog.entries[i]);
        changed |= job.fills[i] != NULL;
    }
    if (changed)
        write_catalog(&job, output);
    else
        buffer_append(output, input);
    return true;
}

const DocumentFormat po_format = {"po", "po pot", "text/x-gettext-translation", rewrite, .is_bilingual = true};
