#include "models/train/validate.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "data/score/scorer.h"
#include "models/translate/translator.h"

#include <stdlib.h>

/* Every rank has counted all the tokens, but has the totals of its own batches only. */
static bool sum_totals(ProcessGroup *world, Statistics *statistics, Error *err)
{
    Totals *all = distributed_gather(world, &statistics->totals, sizeof(Totals), err);
    if (!all)
        return false;
    statistics->totals = (Totals){0};
    for (int rank = 0; rank < distributed_rank(world).ranks; rank++)
        statistics_add(statistics, &(Statistics){all[rank]});
    free(all);
    return true;
}

static bool measure_loss(Worker *worker, const TrainConfig *config, const TrainContext *context, Validation *validation,
                         Error *err)
{
    Batcher *batches = batcher_open_validation(context->dataset, context->codec, &config->valid_batches, err);
    if (!batches)
        return false;
    Statistics statistics = {0};
    const BatchStatus status = worker_deal(worker, batches, ALL_BATCHES, &(Task){0}, &statistics, err);
    batcher_close(batches);
    const bool ok = status != BATCH_FAILED && worker_collect(worker, &statistics.totals, err);
    if (!distributed_agree(context->world, ok, err) || !sum_totals(context->world, &statistics, err))
        return false;
    validation->perplexity = statistics_perplexity(&statistics);
    validation->accuracy = statistics_accuracy(&statistics);
    return true;
}

static Span take_line(Span *text)
{
    Span line = {text->data, text->size ? strnlen(text->data, text->size) : 0};
    size_t taken = MIN(line.size + 1, text->size);
    if (taken)
        *text = (Span){text->data + taken, text->size - taken};
    return line;
}

/* A line that the translator refuses, for its length, counts as an empty translation. */
static bool score_frame(Translator *translator, Scorer *scorer, FrameParts parts, uint32_t pairs, Error *err)
{
    PendingSegment **pendings = mem_alloc(pairs, sizeof(PendingSegment *));
    bool ok = true;
    for (uint32_t submitted = 0, scored = 0; scored < pairs && ok;) {
        Error refusal;
        for (; submitted < pairs && (submitted == scored || translator_has_room(translator)); submitted++)
            pendings[submitted] = translator_submit(translator, &(Segment){take_line(&parts.text[SOURCE])}, &refusal);
        const Translation *done = pendings[scored] ? translator_collect(translator, pendings[scored]) : NULL;
        if (done || !pendings[scored]) {
            Span reference = take_line(&parts.text[TARGET]);
            scorer_add(scorer, done ? done->hypotheses[0].text : span_of(""), &reference, 1);
            scored++;
        } else {
            ok = stop_cause() ? fail(err, "interrupted") : translator_step(translator, err);
        }
    }
    free(pendings);
    return ok;
}

/* Greedy search, and sacreBLEU's defaults: what OpenNMT-py 3.5 does. */
static bool measure_bleu(Model *model, const TrainContext *context, Validation *validation, Error *err)
{
    const TranslatorConfig config = {{.beam_size = 1, .n_best = 1, .min_length = 1, .temperature = 1},
                                     .batch_size = 96,
                                     .batch_unit = UNIT_SENTENCES};
    Predictor *predictor = predictor_create(&model, 1, false);
    Translator *translator = translator_create(&config, predictor, context->codec);
    Scorer *scorer = scorer_create(SCORE_AUTO, codec_rules(context->codec, TARGET).fold_case);
    Buffer storage = {0};
    bool ok = true;
    int count;
    const Corpus *corpora = dataset_corpora(context->dataset, &count);
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++) {
        for (size_t i = 0; corpus->validation && i < corpus->frame_count && ok; i++) {
            FrameParts parts;
            ok = frame_read(&corpus->frames[i], &storage, &parts, err) &&
                 score_frame(translator, scorer, parts, corpus->frames[i].pairs, err);
        }
    }
    if (ok && scorer_tokenizer(scorer) != SCORE_13A)
        log_info("The target is written without spaces, so BLEU uses -tokenize %s.", scorer_tokenizer_name(scorer));
    validation->has_bleu = true;
    validation->bleu = bleu_score(scorer_bleu_counts(scorer)).score;
    buffer_free(&storage);
    scorer_free(scorer);
    translator_free(translator);
    predictor_free(predictor);
    return ok;
}

bool validate(Worker *worker, Model *model, const TrainConfig *config, const TrainContext *context,
              Validation *validation, Error *err)
{
    ProcessGroup *world = context->world;
    if (!measure_loss(worker, config, context, validation, err))
        return false;
    return !config->valid_bleu ||
           (distributed_agree(world, !distributed_is_root(world) || measure_bleu(model, context, validation, err),
                              err) &&
            distributed_broadcast(world, validation, sizeof *validation, err));
}
