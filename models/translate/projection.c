/* The parts form a tree under the sentence, which is placed from the root down. Each part takes the range of its
 * parent's translation that has the most text from inside the part and the least from outside it. Text whose origin is
 * certain, as a copy's is, is anchored first, and overrules the alignment. */
#include "models/translate/projection.h"

#include "core/base/memory.h"
#include "tokenizers/ranges.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/words.h"
#include "tokenizers/text.h"
#include "tokenizers/token_ranges.h"

#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

/* A word gains the probability that it came from the part, less this. */
static const float inside_threshold = 0.6F;
/* An anchored byte outweighs all the words of a sentence. */
static const float anchored_gain = 1e4F;
/* A shorter word is often in both languages by chance, as "was" and "also" are of English and German. */
enum { LEAST_COPY_BYTES = 5 };
enum { NOWHERE = -1 };

typedef struct Node {
    SpanPart *part;
    const struct Node *parent;
    ByteRange words; /* the part's source without its margins */
    int depth;
    bool is_placed;
} Node;

/* An owner is the innermost node so far that covers the byte. */
typedef struct SourceByte {
    const Node *owner;
    bool is_anchored;
} SourceByte;

typedef struct TargetByte {
    const Node *owner;
    ptrdiff_t origin; /* the offset in the source that it is anchored to, or NOWHERE */
    int token;        /* or NOWHERE */
    float weight;     /* its share of its word; 0 for white space */
    bool starts_word, starts_character;
} TargetByte;

typedef struct Projection {
    Aligner *aligner;
    const Codec *codec;
    const SentencePair *pair;
    Span source, target;
    SourceByte *source_bytes;
    TargetByte *target_bytes; /* both with one more, for the end */

    /* The alignment, which is found only if a part needs it. */
    bool is_aligned, failed;
    Error *err;
    int width;
    ByteRange *source_tokens; /* [width] */
    float *cumulative;        /* [target tokens, width + 1]: the probability of the source tokens before each */
} Projection;

static void align(Projection *p)
{
    AUTO(encoded_line_free) EncodedLine source = {0}, target = {0};
    p->is_aligned = true;
    p->failed = !codec_encode(p->codec, SOURCE, p->source, &source, p->err) ||
                !codec_encode(p->codec, TARGET, p->target, &target, p->err);
    if (p->failed || source.count == source.prefix_count || target.count == 0)
        return;
    if (p->pair->tag != NO_ID)
        encoded_line_add_tag(&source, p->codec, p->pair->tag);
    encoded_line_add_prompt(&source, p->codec, p->pair->prompt);
    encoded_line_add_prompt(&target, p->codec, p->pair->target_prompt);
    const int width = source.count - source.prefix_count;
    if (aligner_align(p->aligner, &source, target.ids, target.count, p->err))
        p->cumulative = mem_try_alloc((size_t)target.count * (width + 1), sizeof(float), "aligning a line", p->err);
    p->failed = !p->cumulative;
    if (p->failed)
        return;

    p->width = width;
    p->source_tokens = mem_alloc(source.count, sizeof *p->source_tokens);
    token_ranges(&source, p->source, p->source_tokens);
    memmove(p->source_tokens, p->source_tokens + source.prefix_count, width * sizeof *p->source_tokens);
    AUTO_FREE ByteRange *target_tokens = mem_alloc(target.count, sizeof *target_tokens);
    token_ranges(&target, p->target, target_tokens);
    const float *posterior = aligner_posteriors(p->aligner);
    for (int t = 0; t < target.count; t++) {
        float *row = p->cumulative + (size_t)t * (width + 1);
        row[0] = 0;
        for (int s = 0; s < width; s++)
            row[s + 1] = row[s] + *posterior++;
        for (size_t at = target_tokens[t].start; at < target_tokens[t].end; at++)
            p->target_bytes[at].token = t;
    }
}

/* A range of the source, and those of the source's tokens that overlap it. */
typedef struct Sought {
    ByteRange bytes;
    int first_token, end_token;
    bool is_anchored; /* all of it, so that its tokens are not needed */
} Sought;

static Sought seek(Projection *p, ByteRange bytes)
{
    Sought sought = {bytes, .is_anchored = true};
    for (size_t at = bytes.start; at < bytes.end; at++)
        sought.is_anchored &= p->source_bytes[at].is_anchored;
    if (sought.is_anchored)
        return sought;
    if (!p->is_aligned)
        align(p);
    while (sought.first_token < p->width && p->source_tokens[sought.first_token].end <= bytes.start)
        sought.first_token++;
    sought.end_token = sought.first_token;
    while (sought.end_token < p->width && p->source_tokens[sought.end_token].start < bytes.end)
        sought.end_token++;
    return sought;
}

/* Minus infinity for a byte that is anchored to other text. */
static float gain_of(const Projection *p, const Sought *sought, size_t at)
{
    const TargetByte *byte = &p->target_bytes[at];
    if (byte->origin != NOWHERE)
        return (size_t)byte->origin >= sought->bytes.start && (size_t)byte->origin < sought->bytes.end ? anchored_gain
                                                                                                       : -INFINITY;
    if (!p->cumulative || byte->token == NOWHERE)
        return -inside_threshold * byte->weight;
    const float *row = p->cumulative + (size_t)byte->token * (p->width + 1);
    return (row[sought->end_token] - row[sought->first_token] - inside_threshold) * byte->weight;
}

static bool can_cut(const Projection *p, size_t at)
{
    const TargetByte *byte = &p->target_bytes[at];
    return byte->starts_word || (byte->starts_character && (byte->origin != NOWHERE || byte[-1].origin != NOWHERE));
}

/* The range with the highest gain within the parent's, by Kadane's algorithm. It is empty if there is none. For a part,
 * it leaves out what the part's siblings have taken. */
static ByteRange best_range(Projection *p, ByteRange source, const Node *parent, const SpanPart *part)
{
    const Sought sought = seek(p, source);
    const ByteRange within = parent->part->target;
    const bool from_start = part && part->from_start, to_end = part && part->to_end;
    const size_t edge = to_end ? within.end : within.start;
    ByteRange best = {edge, edge};
    double best_gain = sought.is_anchored ? 0 : -INFINITY, gain = from_start ? 0 : -INFINITY;
    for (size_t start = within.start, at = start; at < within.end; at++) {
        const TargetByte *byte = &p->target_bytes[at];
        if (gain <= 0 && !from_start && byte->weight > 0 && can_cut(p, at)) {
            start = at;
            gain = 0;
        }
        gain += part && byte->owner != parent ? -INFINITY : gain_of(p, &sought, at);
        if (gain > best_gain && (to_end ? at + 1 == within.end : byte->weight > 0 && can_cut(p, at + 1))) {
            best = (ByteRange){start, at + 1};
            best_gain = gain;
        }
    }
    return best;
}

static bool is_unanchored(const Projection *p, ByteRange target)
{
    for (size_t at = target.start; at < target.end; at++)
        if (p->target_bytes[at].origin != NOWHERE)
            return false;
    return true;
}

static int count_characters(Span text, ByteRange range)
{
    int count = 0;
    for (size_t at = range.start; at < range.end; at++)
        count += !text_is_continuation(text.data[at]);
    return count;
}

/* Pairs the characters of two ranges: the first half counting from the start, and the rest from the end. A target that
 * is the source's beginning, as "21" is of "21st", counts from the start throughout. */
static void anchor(Projection *p, RangePair ranges)
{
    if (range_is_empty(ranges.target) || !is_unanchored(p, ranges.target))
        return;
    const int sources = count_characters(p->source, ranges.source),
              targets = count_characters(p->target, ranges.target);
    Span rest = span_range(p->source, ranges.source);
    const size_t size = ranges.target.end - ranges.target.start;
    const bool is_prefix = size <= rest.size && memcmp(rest.data, p->target.data + ranges.target.start, size) == 0;
    const int half = is_prefix ? targets : (MIN(sources, targets) + 1) / 2;
    int s = 0, t = -1;
    for (size_t at = ranges.target.start; at < ranges.target.end; at++) {
        t += !text_is_continuation(p->target.data[at]);
        for (; s < (t < half ? t : MAX(MIN(half, sources - 1), sources - targets + t)); s++)
            text_next_character(&rest);
        p->target_bytes[at].origin = rest.data - p->source.data;
    }
    for (size_t at = ranges.source.start; at < ranges.source.end; at++)
        p->source_bytes[at].is_anchored = true;
}

/* Moves `found` to the next occurrence of `wanted`. */
static bool find_next(Span text, Span wanted, bool as_words, ByteRange *found)
{
    for (const char *at; (at = memmem(text.data + found->end, text.size - found->end, wanted.data, wanted.size));) {
        *found = (ByteRange){at - text.data, at - text.data + wanted.size};
        if (!as_words || (is_word_boundary(text, found->start) && is_word_boundary(text, found->end)))
            return true;
    }
    return false;
}

static bool may_match_by_chance(Span text)
{
    for (size_t at = 0; at < MIN(text.size, (size_t)LEAST_COPY_BYTES); at++)
        if (!isalpha((uint8_t)text.data[at]))
            return false;
    return text.size < LEAST_COPY_BYTES;
}

/* Text that occurs equally often on both sides is taken to be copied, in the same order. */
static void anchor_copy(Projection *p, ByteRange source, bool is_protected)
{
    const Span text = span_range(p->source, source);
    if (!is_protected && may_match_by_chance(text))
        return;
    ByteRange own = {0}, other = {0}, copy = {0};
    while (find_next(p->source, text, true, &own)) {
        if (!find_next(p->target, text, true, &other))
            return;
        copy = own.start == source.start ? other : copy;
    }
    if (!find_next(p->target, text, true, &other))
        anchor(p, (RangePair){source, copy});
}

/* Of several candidates, one that is whole words wins, and then the one that aligns best. */
static void anchor_protected(Projection *p, ByteRange source)
{
    const Span text = span_range(p->source, source);
    const Sought sought = seek(p, source);
    ByteRange best = {0};
    double best_gain = -INFINITY;
    for (ByteRange found = {0}; find_next(p->target, text, false, &found);) {
        double gain = anchored_gain * (float)(can_cut(p, found.start) && can_cut(p, found.end));
        for (size_t at = found.start; at < found.end; at++)
            gain += gain_of(p, &sought, at);
        best = gain > best_gain ? found : best;
        best_gain = MAX(best_gain, gain);
    }
    anchor(p, (RangePair){source, best});
}

/* For an edge inside a word: anchors the word's translation, which can then be cut at the same letter. A drop capital
 * stays in the first word, whatever that now is. */
static void anchor_cut_word(Projection *p, size_t edge, const Node *root)
{
    if (is_word_boundary(p->source, edge) || p->source_bytes[edge].is_anchored)
        return;
    const ByteRange word = word_around(p->source, edge), all = root->part->target;
    for (size_t at = word.start; at < word.end; at++)
        if (p->source_bytes[at].is_anchored)
            return;
    anchor_copy(p, word, false);
    if (p->source_bytes[edge].is_anchored)
        return;
    const bool is_initial =
        trim_to_words(p->source, root->words).start == word.start && character_at(p->source, word.start).end == edge;
    const ByteRange found = trim_to_words(p->target, is_initial ? all : best_range(p, word, root, NULL));
    if (!range_is_empty(found))
        anchor(p, (RangePair){word, word_around(p->target, found.start)});
}

static void find_anchors(Projection *p, const Node *nodes, int count)
{
    for (const Node *node = nodes + 1; node < nodes + count; node++)
        anchor(p, (RangePair){node->words, node->part->term});
    for (int pass = 0; pass < 2; pass++) {
        const bool is_protected = pass == 0;
        for (const Node *node = nodes + 1; node < nodes + count; node++) {
            const bool *is_anchored = &p->source_bytes[node->words.start].is_anchored;
            if (node->part->is_protected != is_protected || range_is_empty(node->words) || *is_anchored)
                continue;
            anchor_copy(p, node->words, is_protected);
            if (is_protected && !*is_anchored)
                anchor_protected(p, node->words);
        }
    }
    for (const Node *node = nodes + 1; node < nodes + count; node++) {
        anchor_cut_word(p, node->words.start, nodes);
        anchor_cut_word(p, node->words.end, nodes);
    }
}

/* Gives the node `target`, and a free space on each side where its source has one. */
static void place(Projection *p, Node *node, ByteRange target)
{
    SpanPart *part = node->part;
    const Character before = character_before(p->target, target.start), after = character_at(p->target, target.end);
    if (part->source.start < node->words.start && before.code == ' ' && target.start > 0 &&
        p->target_bytes[before.start].owner == node->parent)
        target.start = before.start;
    if (part->source.end > node->words.end && after.code == ' ' && p->target_bytes[after.start].owner == node->parent)
        target.end = after.end;
    part->target = target;
    node->is_placed = true;
    for (size_t at = target.start; at < target.end; at++)
        p->target_bytes[at].owner = node;
    for (size_t at = part->source.start; at < part->source.end && !range_is_empty(target); at++)
        p->source_bytes[at].owner = node;
}

/* A part for which there is no room is left to become a point. */
static void place_range(Projection *p, Node *node)
{
    const SpanPart *part = node->part;
    const Node *parent = node->parent;
    if (ranges_equal(part->source, parent->part->source)) {
        place(p, node, parent->part->target);
        return;
    }
    const bool is_pinned = part->from_start || part->to_end;
    if (range_is_empty(node->words) && !is_pinned)
        return;
    if (ranges_equal(node->words, parent->words)) {
        place(p, node, trim_spaces(p->target, parent->part->target));
        return;
    }
    ByteRange found = best_range(p, node->words, parent, part);
    const ByteRange own = trim_to_words(p->source, node->words), bare = trim_to_words(p->target, found);
    if (!range_is_empty(own) && !range_is_empty(bare)) { /* punctuation at an end only where the source has some */
        if (own.start == node->words.start && !part->from_start && p->target_bytes[found.start].origin == NOWHERE)
            found.start = bare.start;
        if (own.end == node->words.end && !part->to_end && p->target_bytes[found.end - 1].origin == NOWHERE)
            found.end = bare.end;
    }
    if (!range_is_empty(found) || is_pinned)
        place(p, node, found);
}

static bool is_child(const Node *node, const Node *parent)
{
    return node && node->parent == parent;
}

/* Beside the translation of the nearest word, on the side of the text that the point touches. Before the first word and
 * after the last, it stays there. */
static size_t beside_word(Projection *p, size_t at, const Node *parent)
{
    const ByteRange left = trim_to_words(p->source, (ByteRange){parent->words.start, at}),
                    right = trim_to_words(p->source, (ByteRange){at, parent->words.end}), within = parent->part->target;
    const bool touches_right = character_at(p->source, at).code != ' ' &&
                               (character_before(p->source, at).code == ' ' || (right.start == at && left.end < at));
    const Character before = character_before(p->source, at);
    /* It touches a symbol that stands by itself, such as an emoji. */
    if (!touches_right && before.code != ' ' && punctuation_start(p->source, at) > left.end)
        return best_range(p, (ByteRange){before.start, at}, parent, NULL).end;
    ByteRange found = trim_to_words(p->target, within);
    if (range_is_empty(left) || (touches_right && !range_is_empty(right))) {
        if (!range_is_empty(left))
            found = best_range(p, word_around(p->source, right.start), parent, NULL);
        return right.start == at ? found.start : MAX(punctuation_start(p->target, found.start), within.start);
    }
    if (!range_is_empty(right)) {
        const size_t start = word_around(p->source, character_before(p->source, left.end).start).start;
        found = best_range(p, (ByteRange){start, left.end}, parent, NULL);
    }
    return left.end == at ? found.end : MIN(punctuation_end(p->target, found.end), within.end);
}

static size_t find_point(Projection *p, size_t at, const Node *parent)
{
    if (at <= parent->words.start || range_is_empty(parent->part->target))
        return parent->part->target.start;
    if (at >= parent->words.end)
        return parent->part->target.end;
    const Node *before = p->source_bytes[at - 1].owner, *after = p->source_bytes[at].owner;
    return is_child(before, parent)  ? before->part->target.end
           : is_child(after, parent) ? after->part->target.start
                                     : beside_word(p, at, parent);
}

/* A point that would fall inside a sibling goes to its edge. */
static void place_point(Projection *p, Node *node)
{
    size_t at = find_point(p, node->words.start, node->parent);
    const Node *sibling = p->target_bytes[at - (at > 0 && at == p->target.size)].owner;
    if (is_child(sibling, node->parent)) {
        const SpanPart *other = sibling->part;
        if (at > other->target.start || other->from_start)
            at = other->to_end ? other->target.start : other->target.end;
    }
    place(p, node, (ByteRange){at, at});
}

/* Parents first. Among siblings the shortest chooses first, or a long one would enclose its few words. */
static int compare_turns(const void *left, const void *right)
{
    const Node *a = *(const Node *const *)left, *b = *(const Node *const *)right;
    const size_t a_size = a->words.end - a->words.start, b_size = b->words.end - b->words.start;
    return a->depth != b->depth ? a->depth - b->depth : a_size != b_size ? (a_size < b_size ? -1 : 1) : a < b ? -1 : 1;
}

static void place_all(Projection *p, Node *nodes, int count)
{
    AUTO_FREE Node **turns = (Node **)mem_alloc(count, sizeof(Node *));
    for (int i = 0; i < count; i++)
        turns[i] = &nodes[i];
    qsort((void *)turns, count, sizeof(Node *), compare_turns);
    for (int first = 1, end; first < count; first = end) {
        for (end = first; end < count && turns[end]->depth == turns[first]->depth; end++)
            place_range(p, turns[end]);
        for (int i = first; i < end; i++)
            if (!turns[i]->is_placed)
                place_point(p, turns[i]);
    }
}

/* Fills the nodes after the root. A part that crosses the end of an earlier one is cut there. */
static void build_tree(const Projection *p, Node *nodes, SpanPart *parts, int count)
{
    const Node *parent = nodes;
    for (int i = 0; i < count; parent = &nodes[++i]) {
        SpanPart *part = &parts[i];
        while (parent != nodes && parent->part->source.end <= part->source.start)
            parent = parent->parent;
        part->source.end = MIN(part->source.end, parent->part->source.end);
        part->to_end &= parent->part->to_end;
        nodes[i + 1] = (Node){part, parent, trim_spaces(p->source, part->source), parent->depth + 1};
    }
}

static void read_target(Projection *p, const Node *root)
{
    for (ByteRange word = {0}; word.end < p->target.size;) {
        word = (ByteRange){word.end, word_around(p->target, word.end).end};
        const float weight = character_at(p->target, word.start).code == ' ' ? 0 : 1 / (float)(word.end - word.start);
        for (size_t at = word.start; at < word.end; at++)
            p->target_bytes[at] = (TargetByte){root, NOWHERE, NOWHERE, weight, at == word.start};
        for (size_t at = word.start; at < word.end; at = character_at(p->target, at).end)
            p->target_bytes[at].starts_character = !is_accent(character_at(p->target, at).code);
    }
    p->target_bytes[p->target.size] = (TargetByte){NULL, NOWHERE, NOWHERE, .starts_word = true};
}

bool project_parts(Aligner *aligner, const Codec *codec, const SentencePair *pair, SpanPart *parts, int count,
                   Error *err)
{
    AUTO_FREE SourceByte *source_bytes = mem_alloc(pair->source.size + 1, sizeof *source_bytes);
    AUTO_FREE TargetByte *target_bytes = mem_alloc(pair->target.size + 1, sizeof *target_bytes);
    AUTO_FREE Node *nodes = mem_alloc((size_t)count + 1, sizeof *nodes);
    Projection p = {aligner, codec, pair, pair->source, pair->target, source_bytes, target_bytes, .err = err};
    SpanPart whole = {{0, p.source.size}, {0, p.target.size}, true, true};
    nodes[0] = (Node){&whole, .words = whole.source, .is_placed = true};
    read_target(&p, nodes);
    build_tree(&p, nodes, parts, count);
    if (span_equal(p.source, p.target)) {
        for (int i = 0; i < count; i++)
            parts[i].target = parts[i].source;
        return true;
    }
    find_anchors(&p, nodes, count + 1);
    place_all(&p, nodes, count + 1);
    free(p.source_tokens);
    free(p.cumulative);
    return !p.failed;
}
