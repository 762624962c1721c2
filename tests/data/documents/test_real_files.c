/* Other people's documents, from ../shared. */
#include "core/io/file.h"
#include "tests/data/documents/stand_ins.h"

#include <glob.h>

static void contents_of(const DocumentFormat *format, const Buffer *bytes, Buffer *contents)
{
    if (format->is_archive)
        zip_to_listing(buffer_span(bytes), contents);
    else
        buffer_append(contents, buffer_span(bytes));
}

static void check_file(const char *path, const DocumentFormat *format)
{
    Error err;
    AUTO(buffer_free) Buffer input = {0}, output = {0}, again = {0}, before = {0}, after = {0};
    expect_ok(file_read_whole(path, DOCUMENT_MAX_BYTES, &input, &err), &err);
    expect(translate_with(stand_in_identity, format->name, NULL, buffer_span(&input), &output, &err), "%s: %s", path,
           err.message);
    contents_of(format, &input, &before);
    contents_of(format, &output, &after);
    expect(span_equal(buffer_span(&before), buffer_span(&after)), "%s has changed", path);

    if (format->is_bilingual) { /* a catalogue may be full already, and has only one language */
        expect_ok(translate_with(stand_in_hostile, format->name, NULL, buffer_span(&input), &output, &err), &err);
        expect_translation(format->name, stand_in_upper, NULL, buffer_span(&output), buffer_span(&output));
        return;
    }
    /* Once all its text is in upper case, there is nothing left to change. */
    expect_ok(translate_with(stand_in_upper, format->name, NULL, buffer_span(&input), &output, &err), &err);
    const bool has_text = !strstr(path, "tiny-picture");
    expect(span_equal(buffer_span(&input), buffer_span(&output)) != has_text, "%s was not translated", path);
    expect_ok(translate_with(stand_in_upper, format->name, NULL, buffer_span(&output), &again, &err), &err);
    expect(span_equal(buffer_span(&output), buffer_span(&again)), "%s was translated in part", path);

    for (int is_bilingual = 0; is_bilingual < 2; is_bilingual++) {
        const DocumentOptions options = {"en", "de", .bilingual = is_bilingual};
        expect_ok(translate_with(stand_in_hostile, format->name, &options, buffer_span(&input), &output, &err), &err);
        expect(translate_with(stand_in_identity, format->name, NULL, buffer_span(&output), &again, &err),
               "the translation of %s is damaged: %s", path, err.message);
    }
}

static void files_come_back_whole(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob(shared_path("data/documents/*/*.*"), 0, NULL, &found), 0);
    int checked = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Error err;
        const DocumentFormat *format;
        expect_ok(document_format_find(found.gl_pathv[i], true, &format, &err), &err);
        if (format) {
            check_file(found.gl_pathv[i], format);
            checked++;
        }
    }
    globfree(&found);
    assert_true(checked > 0);
}

int main(void)
{
    shared_path("data/documents");
    const struct CMUnitTest tests[] = {cmocka_unit_test(files_come_back_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
