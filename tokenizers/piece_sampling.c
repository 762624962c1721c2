#include "tokenizers/piece_sampling.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

#include <math.h>

/* Longer pieces are not drawn, and longer runs of pieces are left as they are. That bounds time and memory. */
enum { MAX_PIECE_CHARACTERS = 24, MAX_UNIGRAM_BYTES = 4096, MAX_BPE_BYTES = 512 };

/* A text to be cut. Position i lies before its character i, and position `length` at its end. */
typedef struct Run {
    const SubwordSampling *sampling;
    Span text;
    int length;
    int *offsets; /* of each position, in bytes */
    bool *cuts;   /* the result: whether a piece ends at each position */
} Run;

static Span text_between(const Run *run, int start, int end)
{
    return (Span){run->text.data + run->offsets[start], run->offsets[end] - run->offsets[start]};
}

/* NULL unless the text is an ordinary piece that may be drawn. */
static const Piece *usable_piece(const SubwordSampling *sampling, Span text)
{
    const int32_t id = vocab_find(sampling->pieces->texts, text);
    const bool usable = id != NO_ID && sampling->pieces->pieces[id].type == PIECE_NORMAL &&
                        (!sampling->vocab || vocab_find(sampling->vocab, text) != NO_ID);
    return usable ? &sampling->pieces->pieces[id] : NULL;
}

typedef struct Edge {
    int start;
    float score;
} Edge;

/* Finds the pieces that end at a position, and returns their number. No piece has a word mark inside. */
static int edges_into(const Run *run, int end, Edge edges[MAX_PIECE_CHARACTERS])
{
    int count = 0;
    for (int start = end - 1; start >= MAX(end - MAX_PIECE_CHARACTERS, 0); start--) {
        const Span text = text_between(run, start, end);
        const Piece *piece = usable_piece(run->sampling, text);
        if (piece)
            edges[count++] = (Edge){start, piece->score};
        if (span_starts_with(text, WORD_MARK))
            break;
    }
    return count;
}

static double log_add(double a, double b)
{
    return isinf(MIN(a, b)) ? MAX(a, b) : MAX(a, b) + log1p(exp(-fabs(a - b)));
}

/* Sums over all paths to each position, then draws the pieces from the last to the first. */
static bool sample_all_paths(const Run *run)
{
    const double alpha = run->sampling->alpha;
    AUTO_FREE double *totals = mem_alloc(run->length + 1, sizeof *totals);
    Edge edges[MAX_PIECE_CHARACTERS];
    for (int end = 1; end <= run->length; end++) {
        totals[end] = -INFINITY;
        for (int i = edges_into(run, end, edges) - 1; i >= 0; i--)
            totals[end] = log_add(totals[end], totals[edges[i].start] + alpha * edges[i].score);
    }
    if (!isfinite(totals[run->length]))
        return false;
    for (int end = run->length, start = 0; end > 0; end = start) {
        run->cuts[end] = true;
        double left = random_unit(run->sampling->random);
        for (int i = edges_into(run, end, edges) - 1; i >= 0 && left >= 0; i--) {
            if (isinf(totals[edges[i].start]))
                continue;
            start = edges[i].start;
            left -= exp(totals[start] + alpha * edges[i].score - totals[end]);
        }
    }
    return true;
}

/* One of the best paths to a position: its last piece begins at `start`, after the path of that rank there. */
typedef struct Path {
    float score;
    int start, rank;
} Path;

/* Merges the sorted paths that the edges extend. `paths` is [positions, nbest]. */
static void find_best_paths(const Run *run, int end, Path *paths, int *counts)
{
    const size_t nbest = run->sampling->nbest;
    Edge edges[MAX_PIECE_CHARACTERS];
    int ranks[MAX_PIECE_CHARACTERS] = {0};
    const int edge_count = edges_into(run, end, edges);
    while ((size_t)counts[end] < nbest) {
        int best = -1;
        float best_score = 0;
        for (int i = 0; i < edge_count; i++) {
            if (ranks[i] == counts[edges[i].start])
                continue;
            const float score = paths[edges[i].start * nbest + ranks[i]].score + edges[i].score;
            if (best < 0 || score > best_score) {
                best = i;
                best_score = score;
            }
        }
        if (best < 0)
            return;
        paths[end * nbest + counts[end]++] = (Path){best_score, edges[best].start, ranks[best]++};
    }
}

static bool sample_best_paths(const Run *run)
{
    const SubwordSampling *sampling = run->sampling;
    const size_t nbest = sampling->nbest;
    AUTO_FREE Path *paths = mem_alloc((run->length + 1) * nbest, sizeof *paths);
    AUTO_FREE int *counts = mem_alloc(run->length + 1, sizeof *counts);
    counts[0] = 1;
    for (int end = 1; end <= run->length; end++)
        find_best_paths(run, end, paths, counts);
    const Path *whole = paths + run->length * nbest;
    const int count = counts[run->length];
    double left = 0;
    for (int i = 0; i < count; i++)
        left += exp(sampling->alpha * (whole[i].score - whole->score));
    left *= random_unit(sampling->random);
    int rank = 0;
    for (; rank + 1 < count; rank++) {
        left -= exp(sampling->alpha * (whole[rank].score - whole->score));
        if (left < 0)
            break;
    }
    for (int end = run->length; end > 0 && count > 0;) {
        run->cuts[end] = true;
        const Path path = paths[end * nbest + rank];
        end = path.start;
        rank = path.rank;
    }
    return count > 0;
}

/* The boundary between two of BPE's symbols. */
typedef struct Boundary {
    int previous, next; /* the other ends of the two */
    float score;        /* of merging them, or -INFINITY */
    int merged_at;      /* the number of the merge that removed it, from 1 */
} Boundary;

static void score_boundary(const Run *run, Boundary *boundaries, int at)
{
    if (at == 0 || at == run->length)
        return;
    const PieceList *list = run->sampling->pieces;
    const int32_t id = vocab_find(list->texts, text_between(run, boundaries[at].previous, boundaries[at].next));
    const bool merges = id != NO_ID && (list->pieces[id].type == PIECE_NORMAL || list->pieces[id].type == PIECE_UNUSED);
    boundaries[at].score = merges ? list->pieces[id].score : -INFINITY;
}

/* A symbol that may not be drawn is cut again where it was last merged. */
static bool cut_symbol(const Run *run, const Boundary *boundaries, int start, int end)
{
    run->cuts[end] = true;
    if (usable_piece(run->sampling, text_between(run, start, end)))
        return true;
    int latest = start + 1;
    for (int at = start + 2; at < end; at++)
        latest = boundaries[at].merged_at > boundaries[latest].merged_at ? at : latest;
    return latest < end && cut_symbol(run, boundaries, start, latest) && cut_symbol(run, boundaries, latest, end);
}

static bool sample_merges(const Run *run)
{
    AUTO_FREE Boundary *boundaries = mem_alloc(run->length + 1, sizeof *boundaries);
    for (int at = 0; at <= run->length; at++) {
        boundaries[at] = (Boundary){at - 1, at + 1, -INFINITY};
        score_boundary(run, boundaries, at);
    }
    for (int merges = 1;; merges++) {
        Boundary *best = boundaries;
        for (int at = 1; at < run->length; at++)
            best = boundaries[at].score > best->score ? &boundaries[at] : best;
        if (best == boundaries)
            break;
        best->score = -INFINITY;
        if (random_unit(run->sampling->random) < run->sampling->alpha)
            continue;
        best->merged_at = merges;
        boundaries[best->previous].next = best->next;
        boundaries[best->next].previous = best->previous;
        score_boundary(run, boundaries, best->previous);
        score_boundary(run, boundaries, best->next);
    }
    bool ok = true;
    for (int at = 0; at < run->length && ok; at = boundaries[at].next)
        ok = cut_symbol(run, boundaries, at, boundaries[at].next);
    return ok;
}

/* Most words lose none of the merges that made their pieces, one for each character that begins no piece. This tells
 * so without looking anything up. If it is true it has used those merges' draws, and otherwise none. */
static bool keeps_all_merges(const SubwordSampling *sampling, Span pieces)
{
    int merges = 0;
    for (size_t i = 1; i < pieces.size; i++)
        merges += pieces.data[i] != ' ' && pieces.data[i - 1] != ' ' && !text_is_continuation(pieces.data[i]);
    Random random = *sampling->random;
    for (; merges > 0; merges--)
        if (random_unit(&random) < sampling->alpha)
            return false;
    *sampling->random = random;
    return true;
}

/* `text` is what the pieces spell. */
static void resample_run(const SubwordSampling *sampling, Span pieces, Span text, Buffer *result)
{
    const bool is_bpe = sampling->pieces->is_bpe;
    if (!text.size || text.size > (is_bpe ? MAX_BPE_BYTES : MAX_UNIGRAM_BYTES) ||
        (is_bpe && keeps_all_merges(sampling, pieces))) {
        buffer_append(result, pieces);
        return;
    }
    AUTO_FREE int *offsets = mem_alloc(text.size + 1, sizeof *offsets);
    AUTO_FREE bool *cuts = mem_alloc(text.size + 1, sizeof *cuts);
    Run run = {sampling, text, 0, offsets, cuts};
    for (size_t i = 1; i <= text.size; i++)
        if (i == text.size || !text_is_continuation(text.data[i]))
            offsets[++run.length] = (int)i;
    if (!(is_bpe ? sample_merges(&run) : sampling->nbest < 0 ? sample_all_paths(&run) : sample_best_paths(&run))) {
        buffer_append(result, pieces);
        return;
    }
    for (int start = 0, end = 1; end <= run.length; end++) {
        if (cuts[end]) {
            buffer_append(result, text_between(&run, start, end));
            buffer_append_byte(result, ' ');
            start = end;
        }
    }
}

/* The n best ways are those of a whole sentence, so a unigram model takes as many words together as it can. */
void pieces_resample(const SubwordSampling *sampling, Span pieces, Buffer *result)
{
    AUTO(buffer_free) Buffer text = {0};
    const char *start = pieces.data;
    while (pieces.size) {
        const Span piece = span_cut(&pieces, " ");
        const bool usable = usable_piece(sampling, piece) != NULL;
        if (!usable || (sampling->pieces->is_bpe && span_starts_with(piece, WORD_MARK))) {
            resample_run(sampling, (Span){start, piece.data - start}, buffer_span(&text), result);
            buffer_truncate(&text, 0);
            start = usable ? piece.data : pieces.data;
        }
        buffer_append(usable ? &text : result, piece);
        if (!usable)
            buffer_append_byte(result, ' ');
    }
    resample_run(sampling, (Span){start, pieces.data - start}, buffer_span(&text), result);
}
