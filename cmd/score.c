/* ferry score: BLEU and chrF, as sacreBLEU computes them. */
#include "cmd/command.h"
#include "cmd/options/groups/reading.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "data/score/scorer.h"
#include "data/text/parallel.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Settings {
    const char *predictions;
    StringList references;
    int tokenizer; /* a ScoreTokenizer */
    bool lowercase;
    ReadOptions reading;
} Settings;

static const Option score_options[] = {
    {"pred", FIELD(Settings, predictions), NULL, "translations, one a line; - for standard input", .required = true,
     .path = READS},
    {"ref", FIELD(Settings, references), NULL, "reference translations, a file for each translator", .required = true,
     .path = READS},
    {"tokenize", FIELD(Settings, tokenizer), "auto",
     "how BLEU finds words; auto is 13a, or zh or char for a script without spaces; none is for tokenised text",
     .choices = "13a zh char intl none auto"},
    {"lowercase", FIELD(Settings, lowercase), NULL, "ignore case"},
    {0},
};

/* Read line for line: the predictions, then each reference. */
typedef struct Inputs {
    int count;
    LineReader **readers;
    Span *lines;
} Inputs;

static bool open_inputs(Inputs *inputs, const Settings *settings, Error *err)
{
    inputs->count = 1 + settings->references.count;
    inputs->readers = mem_alloc(inputs->count, sizeof *inputs->readers);
    inputs->lines = mem_alloc(inputs->count, sizeof *inputs->lines);
    /* sacreBLEU does not normalise. */
    const ReadOptions reading = {settings->reading.encoding, .raw = true};
    int from_stdin = 0;
    for (int i = 0; i < inputs->count; i++) {
        const char *path = i == 0 ? settings->predictions : settings->references.items[i - 1];
        from_stdin += strcmp(path, "-") == 0;
        if (from_stdin > 1)
            return fail_usage(err, "only one of -pred and -ref can be standard input");
        inputs->readers[i] = lines_open_as(path, &reading, err);
        if (!inputs->readers[i])
            return false;
    }
    return true;
}

static void close_inputs(Inputs *inputs)
{
    for (int i = 0; i < inputs->count; i++)
        lines_close(inputs->readers[i]);
    free(inputs->readers);
    free(inputs->lines);
}

static bool count_all(Scorer *scorer, Inputs *inputs, Error *err)
{
    LineReader *predictions = inputs->readers[0];
    Progress progress = progress_start("Scoring", 0, (double)lines_size(predictions));
    LineStatus status;
    while ((status = lines_next_together(inputs->readers, inputs->count, inputs->lines, err)) == LINE_READ) {
        scorer_add(scorer, inputs->lines[0], inputs->lines + 1, inputs->count - 1);
        progress_update(&progress, (double)lines_offset(predictions));
    }
    progress_finish(&progress);
    return status == LINE_END &&
           (lines_number(predictions) > 0 || fail(err, "%s: there is no line to score", lines_name(predictions)));
}

/* In sacreBLEU's format. */
static void print_scores(const Scorer *scorer)
{
    const BleuCounts *counts = scorer_bleu_counts(scorer);
    Bleu bleu = bleu_score(counts);
    int64_t length = counts->predicted[0], reference_length = counts->reference_length;
    printf("BLEU = %.2f %.1f/%.1f/%.1f/%.1f (BP = %.3f ratio = %.3f hyp_len = %" PRId64 " ref_len = %" PRId64 ")\n",
           bleu.score, bleu.precisions[0], bleu.precisions[1], bleu.precisions[2], bleu.precisions[3],
           bleu.brevity_penalty, reference_length ? (double)length / (double)reference_length : 0, length,
           reference_length);
    printf("chrF2 = %.2f\n", chrf_score(scorer_chrf_counts(scorer)));
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    AUTO_PTR(scorer_free) Scorer *scorer = scorer_create(settings->tokenizer, settings->lowercase);
    AUTO(close_inputs) Inputs inputs = {0};
    if (!open_inputs(&inputs, settings, err) || !count_all(scorer, &inputs, err))
        return false;
    print_scores(scorer);
    if (settings->tokenizer == SCORE_AUTO && scorer_tokenizer(scorer) != SCORE_13A)
        printf("tokenize = %s\n", scorer_tokenizer_name(scorer));
    return true;
}

const Command score_command = {
    .name = "score",
    .summary = "give the BLEU and chrF of translations",
    .groups = (const OptionGroup[]){{"Scoring", score_options, 0},
                                    {"Reading", encoding_options, offsetof(Settings, reading)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
