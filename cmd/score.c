/* ferry score: BLEU and chrF, as sacreBLEU computes them, and whether systems differ in them. */
#include "cmd/command.h"
#include "cmd/options/groups/reading.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "data/score/bootstrap.h"
#include "data/score/scorer.h"
#include "data/text/parallel.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Settings {
    StringList predictions, references;
    int tokenizer; /* a ScoreTokenizer */
    bool lowercase;
    ReadOptions reading;
} Settings;

static const Option score_options[] = {
    {"pred", FIELD(Settings, predictions), NULL,
     "translations, one a line; - for standard input; several files are compared with the first", .required = true,
     .adds_up = true, .path = READS},
    {"ref", FIELD(Settings, references), NULL, "reference translations, a file for each translator", .required = true,
     .adds_up = true, .path = READS},
    {"tokenize", FIELD(Settings, tokenizer), "auto",
     "how BLEU finds words; auto is 13a, or zh or char for a script without spaces; none is for tokenised text",
     .choices = "13a zh char intl none auto"},
    {"lowercase", FIELD(Settings, lowercase), NULL, "ignore case"},
    {0},
};

/* Read line for line: each system's predictions, then each reference. */
typedef struct Inputs {
    int systems, count;
    LineReader **readers;
    Span *lines;
    Scorer **scorers; /* of each system */
} Inputs;

static bool open_inputs(Inputs *inputs, const Settings *settings, Error *err)
{
    const int systems = inputs->systems = settings->predictions.count;
    inputs->scorers = mem_alloc(systems, sizeof *inputs->scorers);
    for (int i = 0; i < systems; i++) {
        inputs->scorers[i] = scorer_create(settings->tokenizer, settings->lowercase);
        if (systems > 1)
            scorer_keep_sentences(inputs->scorers[i]);
    }
    inputs->count = systems + settings->references.count;
    inputs->readers = mem_alloc(inputs->count, sizeof *inputs->readers);
    inputs->lines = mem_alloc(inputs->count, sizeof *inputs->lines);
    /* sacreBLEU does not normalise. */
    const ReadOptions reading = {settings->reading.encoding, .raw = true};
    int from_stdin = 0;
    for (int i = 0; i < inputs->count; i++) {
        const char *path = i < systems ? settings->predictions.items[i] : settings->references.items[i - systems];
        from_stdin += strcmp(path, "-") == 0;
        if (from_stdin > 1)
            return fail_usage(err, "only one file of -pred and -ref can be standard input");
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
    for (int i = 0; i < inputs->systems; i++)
        scorer_free(inputs->scorers[i]);
    free(inputs->scorers);
    free(inputs->readers);
    free(inputs->lines);
}

static bool count_all(Inputs *inputs, Error *err)
{
    LineReader *predictions = inputs->readers[0];
    Progress progress = progress_start("Scoring", 0, (double)lines_size(predictions));
    LineStatus status;
    while ((status = lines_next_together(inputs->readers, inputs->count, inputs->lines, err)) == LINE_READ) {
        for (int i = 0; i < inputs->systems; i++)
            scorer_add(inputs->scorers[i], inputs->lines[i], inputs->lines + inputs->systems,
                       inputs->count - inputs->systems);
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

static void print_estimate(Estimate estimate, bool is_baseline)
{
    printf("%6.2f +- %5.2f  ", estimate.score, estimate.margin);
    if (is_baseline)
        printf("    -  ");
    else
        printf("%.3f  ", estimate.p);
}

static void print_comparison(const Inputs *inputs)
{
    AUTO_FREE const ScoreCounts **counts = mem_alloc(inputs->systems, sizeof *counts);
    for (int i = 0; i < inputs->systems; i++)
        counts[i] = scorer_sentence_counts(inputs->scorers[i]);
    AUTO_FREE Comparison *results = bootstrap_compare(counts, inputs->systems, lines_number(inputs->readers[0]));
    printf("  BLEU      95%%      p   chrF2      95%%      p  system\n");
    for (int i = 0; i < inputs->systems; i++) {
        print_estimate(results[i].bleu, i == 0);
        print_estimate(results[i].chrf, i == 0);
        printf("%s\n", lines_name(inputs->readers[i]));
    }
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    AUTO(close_inputs) Inputs inputs = {0};
    if (!open_inputs(&inputs, settings, err) || !count_all(&inputs, err))
        return false;
    const Scorer *scorer = inputs.scorers[0];
    if (inputs.systems > 1)
        print_comparison(&inputs);
    else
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
