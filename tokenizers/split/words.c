#include "tokenizers/split/words.h"

#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"

static bool is_word_character(int32_t code)
{
    return is_alphanumeric(code) || is_accent(code);
}

/* Thai and Lao, Burmese, and Khmer have no spaces either. */
static bool joins_neighbours(int32_t code)
{
    return is_word_character(code) && !is_unspaced(code) && !is_southeast_asian(code);
}

bool is_word_boundary(Span text, size_t at)
{
    const int32_t before = character_before(text, at).code, after = character_at(text, at).code;
    return before == ' ' || (!is_accent(after) && !(joins_neighbours(before) && joins_neighbours(after)));
}

ByteRange word_around(Span text, size_t at)
{
    ByteRange word = {at, character_at(text, at).end};
    while (!is_word_boundary(text, word.start))
        word.start = character_before(text, word.start).start;
    while (!is_word_boundary(text, word.end))
        word.end = character_at(text, word.end).end;
    return word;
}

static ByteRange trim(Span text, ByteRange range, bool (*is_kept)(int32_t))
{
    const Span part = text_between(text, range.start, range.end);
    size_t start = 0, end = part.size;
    while (start < end && !is_kept(character_at(part, start).code))
        start = character_at(part, start).end;
    while (start < end && !is_kept(character_before(part, end).code))
        end = character_before(part, end).start;
    return start < end ? (ByteRange){range.start + start, range.start + end} : (ByteRange){range.start, range.start};
}

ByteRange trim_to_words(Span text, ByteRange range)
{
    return trim(text, range, is_word_character);
}

static bool is_visible(int32_t code)
{
    return code != ' ';
}

ByteRange trim_spaces(Span text, ByteRange range)
{
    return trim(text, range, is_visible);
}

static bool is_punctuation(int32_t code)
{
    return is_visible(code) && !is_word_character(code);
}

size_t punctuation_start(Span text, size_t end)
{
    while (is_punctuation(character_before(text, end).code))
        end = character_before(text, end).start;
    return end;
}

size_t punctuation_end(Span text, size_t start)
{
    while (is_punctuation(character_at(text, start).code))
        start = character_at(text, start).end;
    return start;
}
