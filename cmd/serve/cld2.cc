#include <cstdio> // CLD2's header needs it
#include <cstdlib>
#include <cstring>

#include <cld2/public/compact_lang_det.h>
#include <cld2/public/encodings.h>

extern "C" {
#include "cmd/serve/cld2.h"
#include "data/documents/library.h"
}

bool cld2_detect(Span text, bool is_html, const char *hints, Cld2Result *result, Error *err)
{
    /* The two functions, and their names in the Itanium C++ ABI. */
    static struct {
        decltype(&CLD2::ExtDetectLanguageSummaryCheckUTF8) detect;
        decltype(&CLD2::LanguageCode) code;
    } cld2;
    static const char *const symbols[] = {"_ZN4CLD233ExtDetectLanguageSummaryCheckUTF8EPKcibPKNS_8CLDHintsEiPNS_"
                                          "8LanguageEPiPdPSt6vectorINS_11ResultChunkESaISA_EES7_PbS7_",
                                          "_ZN4CLD212LanguageCodeENS_8LanguageE", nullptr};
    static bool loaded;
    if (!library_load(SONAME_CLD2, symbols, &cld2, &loaded, err))
        return false;

    const CLD2::CLDHints given = {hints, nullptr, CLD2::UNKNOWN_ENCODING, CLD2::UNKNOWN_LANGUAGE};
    CLD2::Language languages[CLD2_RESULTS] = {CLD2::UNKNOWN_LANGUAGE}; // invalid UTF-8 leaves them as they are
    double scores[CLD2_RESULTS];
    int valid_bytes;
    *result = {};
    cld2.detect(text.data, static_cast<int>(text.size), !is_html, &given, CLD2::kCLDFlagBestEffort, languages,
                result->percents, scores, nullptr, &result->text_bytes, &result->is_reliable, &valid_bytes);
    for (int i = 0; i < CLD2_RESULTS && languages[i] != CLD2::UNKNOWN_LANGUAGE; i++)
        result->codes[i] = cld2.code(languages[i]);
    return true;
}
