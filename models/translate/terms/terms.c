#include "models/translate/terms/terms.h"

#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"

typedef struct Search {
    const Glossary *glossary;
    WordForms *forms;
} Search;

static void add_terms(void *context, Span text, ByteRange gap, Requirements *found)
{
    const Search *search = context;
    for (TermMatch match; glossary_find(search->glossary, search->forms, (Span){text.data, gap.end}, gap.start, &match);
         gap.start = match.range.end) {
        Requirement *own = requirements_add(found, REQUIRED_TERM, text, match.range);
        own->senses = match.translations;
        senses_next(&match.translations, &own->target);
        own->language = glossary_language(search->glossary, TARGET);
        own->is_name = spelling_has_capital(match.term) && spelling_has_capital(own->target);
    }
}

void terms_find(const Glossary *glossary, WordForms *forms, Span text, ByteRange within, Requirements *list)
{
    requirements_find(list, text, within, add_terms, &(Search){glossary, forms});
}

/* Takes the sense's units off `rest`, if it begins with them. */
static bool take_sense(const Requirement *term, WordForms *forms, Span *rest, Span sense)
{
    for (Span wanted, own; word_forms_next_unit(&sense, &wanted);)
        if (!word_forms_next_unit(rest, &own) || !word_forms_uses(forms, own, wanted, !term->is_name))
            return false;
    return true;
}

ByteRange terms_locate(const Requirement *term, WordForms *forms, Span text, const char *is_taken)
{
    enum { MAX_SENSES = 64 };
    word_forms_set_language(forms, term->language);
    Span senses = term->senses, sense;
    for (int i = 0; i < MAX_SENSES && senses_next(&senses, &sense); i++) {
        for (Span later = text, first; word_forms_next_unit(&later, &first);) {
            const size_t start = first.data - text.data;
            Span rest = {first.data, text.size - start};
            if (take_sense(term, forms, &rest, sense) && !memchr(is_taken + start, true, rest.data - first.data))
                return (ByteRange){start, rest.data - text.data};
        }
    }
    return (ByteRange){0};
}
