#include "tests/models/search/rig.h"

#include "tokenizers/text.h"

Rig rig_default(void)
{
    return (Rig){
        .script = {.seed = 1, .vocab_size = 12},
        .config = {.search = {.beam_size = 4, .n_best = 1, .min_length = 1, .temperature = 1},
                   .batch_size = 8,
                   .split = SPLIT_NEVER,
                   .keep_loops = true},
    };
}

void rig_open(Rig *rig)
{
    Error err;
    expect_ok(search_config_check(&rig->config.search, &err), &err);
    if (!rig->codec)
        rig->codec = scripted_codec(rig->script.vocab_size);
    scripted_predictor(&rig->script);
    rig->model = (LoadedModel){.codec = rig->codec, .lock = PTHREAD_MUTEX_INITIALIZER};
    rig->translator = translator_create(&rig->config, &rig->model);
}

void rig_close(Rig *rig)
{
    translator_free(rig->translator);
    codec_free(rig->codec);
    rig->codec = NULL;
    assert_int_equal(rig->script.live_histories, 0);
}

PendingSegment *rig_submit(Rig *rig, const Segment *segment)
{
    Error err;
    PendingSegment *pending = translator_submit(rig->translator, segment, &err);
    expect_ok(pending, &err);
    return pending;
}

void rig_step(Rig *rig)
{
    Error err;
    expect_ok(translator_step(rig->translator, &err), &err);
}

const Translation *rig_wait(Rig *rig, PendingSegment *pending)
{
    for (int steps = 0; steps < 100000; steps++) {
        const Translation *translation = translator_collect(rig->translator, pending);
        if (translation)
            return translation;
        rig_step(rig);
    }
    test_failed(__FILE__, __LINE__, "the segment never finishes");
}

const Translation *rig_translate(Rig *rig, const char *source)
{
    return rig_wait(rig, rig_submit(rig, &(Segment){.text = span_of(source)}));
}

Sequence random_sequence(Random *random, int length, int vocab_size)
{
    Sequence sequence = {.length = length};
    for (int i = 0; i < length; i++)
        sequence.ids[i] = FIRST_LETTER + (int32_t)random_below(random, vocab_size - FIRST_LETTER);
    return sequence;
}

Span sequence_text(const Rig *rig, const Sequence *sequence)
{
    static Buffer texts[4];
    static unsigned next;
    Buffer *text = &texts[next++ % 4];
    buffer_truncate(text, 0);
    codec_decode(rig->codec, sequence->ids, sequence->length, text);
    return buffer_span(text);
}

Sequence sequence_of(const Rig *rig, Span text)
{
    Sequence sequence = {0};
    for (Span word; text_next_word(&text, &word);) {
        expect(sequence.length < MAX_SCRIPT_TOKENS, "too many words");
        sequence.ids[sequence.length++] = vocab_find(codec_vocab(rig->codec, TARGET), word);
    }
    return sequence;
}
