#include "tests/data/documents/book.h"

#define ENCRYPTED(algorithm)                                                                                           \
    ENGLISH_BOOK NEXT_MEMBER "META-INF/encryption.xml\n<encryption><e:EncryptionMethod Algorithm='" algorithm          \
                             "'/></encryption>"

static bool translate_book(Span zip, const DocumentOptions *options, Buffer *listing, Error *err)
{
    AUTO(buffer_free) Buffer output = {0};
    if (!translate_with(stand_in_upper, "epub", options, zip, &output, err))
        return false;
    buffer_truncate(listing, 0);
    zip_to_listing(buffer_span(&output), listing);
    /* Readers look for the type at a fixed offset. */
    assert_memory_equal(output.data + 30, "mimetypeapplication/epub+zip", 28);
    return true;
}

static void all_parts_are_translated(void **state)
{
    (void)state;
    Error err;
    AUTO(buffer_free) Buffer zip = {0}, listing = {0};
    zip_from_listing(span_of(ENGLISH_BOOK), &zip);
    expect_ok(translate_book(buffer_span(&zip), &(DocumentOptions){"en", "de"}, &listing, &err), &err);
    assert_string_equal(listing.data, BOOK("de", "A BOOK", "THE START", "<p>IT <i>WAS</i>\u00a0DARK &amp; COLD.</p>"));
    expect_ok(translate_book(buffer_span(&zip), &(DocumentOptions){"en", "he"}, &listing, &err), &err);
    assert_non_null(strstr(listing.data, "<spine page-progression-direction=\"rtl\"/>"));
    zip_from_listing(span_of(ENCRYPTED("http://www.idpf.org/2008/embedding")), &zip);
    expect_ok(translate_book(buffer_span(&zip), NULL, &listing, &err), &err);
}

static void a_description_may_be_html(void **state)
{
    (void)state;
    Error err;
    AUTO(buffer_free) Buffer zip = {0}, listing = {0};
    zip_from_listing(span_of(BOOK("en", "<dc:description>&lt;p>b &amp;amp; c&lt;/p></dc:description>", "e", "")), &zip);
    expect_ok(translate_book(buffer_span(&zip), NULL, &listing, &err), &err);
    assert_non_null(strstr(listing.data, "<dc:description>&lt;p&gt;B &amp;amp; C&lt;/p&gt;</dc:description>"));
}

static void a_bad_book_is_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {ENCRYPTED("http://www.w3.org/2001/04/xmlenc#aes128-cbc"), "is encrypted (DRM)"},
        {BOOK("en", "a", "b", "\n<p>c"), "text/one two.xhtml: line 2: the XML is damaged: mismatched tag"},
        {"mimetype\napplication/epub+zip", "lacks META-INF/container.xml"},
    };
    Error err;
    AUTO(buffer_free) Buffer zip = {0}, listing = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        zip_from_listing(span_of(cases[i][0]), &zip);
        expect_error(translate_book(buffer_span(&zip), NULL, &listing, &err), &err, cases[i][1]);
    }
    zip_from_listing(span_of(ENGLISH_BOOK), &zip);
    expect_error(translate_book((Span){zip.data, zip.size - 30}, NULL, &listing, &err), &err, "cut short");
    expect_error(translate_book(span_of("<html>"), NULL, &listing, &err), &err, "not a zip archive");
    expect_error(translate_book(buffer_span(&zip), &(DocumentOptions){.max_unpacked = 600}, &listing, &err), &err,
                 "which is the limit");

    /* The chapter's entry in the directory: its flags, and the size that it claims to unpack to. */
    char *text = memmem(zip.data, zip.size, "dark", 4),
         *entry = (char *)memmem(text, zip.size - (text - zip.data), "text/one", 8) - 46;
    *text = 'D';
    expect_error(translate_book(buffer_span(&zip), NULL, &listing, &err), &err, "checksum is wrong");
    entry[27] = 0x7f;
    expect_error(translate_book(buffer_span(&zip), NULL, &listing, &err), &err, "unpacks to more than 64 MB");
    entry[8] = 1;
    expect_error(translate_book(buffer_span(&zip), NULL, &listing, &err), &err, "is encrypted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_parts_are_translated),
        cmocka_unit_test(a_description_may_be_html),
        cmocka_unit_test(a_bad_book_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
