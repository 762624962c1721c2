#include "models/train/validate.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "data/score/scorer.h"
#include "models/translate/scheduler.h"

/* Every rank has counted all the tokens, but has the totals of its own batches only. */
static bool sum_totals(ProcessGroup *world, Statistics *statistics, Error *err)
{
    AUTO_FREE Totals *all = distributed_gather(world, &statistics->totals, sizeof(Totals), err);
    if (!all)
        return false;
    statistics->totals = (Totals){0};
    for (int rank = 0; rank < distributed_rank(world).ranks; rank++)
        statistics_add(statistics, &(Statistics){all[rank]});
    return true;
}

static bool measure_loss(Worker *worker, const TrainConfig *config, const TrainContext *context, Validation *validation,
                         Error *err)
{
    Batcher *batches = batcher_open_validation(context->dataset, context->codec, &config->valid_batches, err);
    if (!batches)
        return false;
    Statistics statistics = {0};
    const BatchStatus status = worker_run_batches(worker, batches, ALL_BATCHES, &(PassOptions){0}, &statistics, err);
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

/* The lines of one frame of the validation set that are still to be read, and to be scored. */
typedef struct BleuFrame {
    FrameParts parts;
    Scorer *scorer;
    Span unscored_sources;
    Buffer *predictions; /* optional */
} BleuFrame;

static SourceStatus read_source(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)index, (void)err;
    segment->text = take_line(&((BleuFrame *)context)->parts.text[SOURCE]);
    return SOURCE_READY;
}

static bool score_translation(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)index, (void)err;
    BleuFrame *frame = context;
    const Span reference = take_line(&frame->parts.text[TARGET]);
    scorer_add(frame->scorer, translation->hypotheses[0].text, &reference, 1);
    const Span source = take_line(&frame->unscored_sources);
    if (frame->predictions)
        buffer_printf(frame->predictions, "SOURCE: %.*s\nREF: %.*s\nPRED: %.*s\n\n", SPAN_ARGS(source),
                      SPAN_ARGS(reference), SPAN_ARGS(translation->hypotheses[0].text));
    return true;
}

/* A line that the translator refuses counts as an empty translation. */
static bool replace_by_blank(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)context, (void)index, (void)err;
    segment->text = span_of("");
    return true;
}

static bool check_not_stopped(void *context, Error *err)
{
    (void)context;
    return !stop_cause() || fail(err, "interrupted");
}

static bool score_frame(Translator *translator, Scorer *scorer, const Frame *frame, Buffer *predictions, Error *err)
{
    static const SourceCallbacks callbacks = {read_source, score_translation, replace_by_blank, check_not_stopped};
    AUTO(buffer_free) Buffer storage = {0};
    BleuFrame lines = {.scorer = scorer, .predictions = predictions};
    SegmentSource source = {&callbacks, &lines, frame->pairs, .in_order = true};
    if (!frame_read(frame, &storage, &lines.parts, err))
        return false;
    lines.unscored_sources = lines.parts.text[SOURCE];
    return scheduler_run(&(Scheduler){translator}, &source, err);
}

/* The name and the layout are OpenNMT-py's. A failure is not worth ending the run for. */
static void write_predictions(const char *folder, int64_t step, Span predictions)
{
    AUTO_FREE char *path = mem_format("%s/preds.valid_step_%lld.txt", folder, (long long)step);
    Error err;
    OutputFile *file = path_make_folders(path, &err) ? output_open(path, &err) : NULL;
    if (!file || !output_end(file, output_write(file, predictions, &err), &err))
        log_warning("-dump_preds: %s", err.message);
}

/* Greedy search, and sacreBLEU's defaults: what OpenNMT-py 3.5 does. */
static bool measure_bleu(Model *model, const TrainContext *context, Validation *validation, Error *err)
{
    const TranslatorConfig config = {{.beam_size = 1, .n_best = 1, .min_length = 1, .temperature = 1},
                                     .batch_size = 96,
                                     .batch_unit = UNIT_SENTENCES};
    LoadedModel trained = {.codec = context->codec, .networks = &model, .count = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    Translator *translator = translator_create(&config, &trained);
    Scorer *scorer = scorer_create(SCORE_AUTO, codec_rules(context->codec, TARGET).fold_case);
    AUTO(buffer_free) Buffer predictions = {0};
    const char *folder = context->predictions_folder;
    bool ok = true;
    int count;
    const Corpus *corpora = dataset_corpora(context->dataset, &count);
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        for (size_t i = 0; corpus->validation && i < corpus->frame_count && ok; i++)
            ok = score_frame(translator, scorer, &corpus->frames[i], folder ? &predictions : NULL, err);
    if (ok && folder)
        write_predictions(folder, validation->step, buffer_span(&predictions));
    if (ok && scorer_tokenizer(scorer) != SCORE_13A)
        log_info("The target is written without spaces, so BLEU uses -tokenize %s.", scorer_tokenizer_name(scorer));
    validation->has_bleu = true;
    validation->bleu = bleu_score(scorer_bleu_counts(scorer)).score;
    scorer_free(scorer);
    translator_free(translator);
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
