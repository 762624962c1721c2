/* first_head MODEL SOURCES TARGETS prints a line for each pair: for each target token, the source token that the first
 * head of the last layer weighs most, which is what OpenNMT-py's -replace_unk copies. After a tab come the places of
 * the source's unknown tokens, and after another those of the target's. */
#include "core/io/file.h"
#include "models/translate/loader.h"
#include "tokenizers/encode.h"

#include <stdio.h>

static bool print_choices(Predictor *predictor, const EncodedLine lines[SIDE_COUNT], Error *err)
{
    const int keys = lines[SOURCE].count, length = lines[TARGET].count, heads = predictor_heads(predictor);
    const Batch pair = {{{1, lines[SOURCE].ids, (int32_t[]){0, keys}}, {1, lines[TARGET].ids, (int32_t[]){0, length}}}};
    Attended attended;
    if (!keys)
        return fail(err, "a source line is blank");
    if (!predictor_attend(predictor, &pair, &attended, err))
        return false;
    int head = 0;
    while (attended.depths[head] < 1)
        head++;
    for (int t = 0; t < length; t++) {
        const float *weights = attended.weights + ((size_t)t * heads + head) * keys;
        int best = 0;
        for (int k = 1; k < keys; k++)
            best = weights[k] > weights[best] ? k : best;
        printf("%d ", best);
    }
    return true;
}

static bool print_pair(Predictor *predictor, const Codec *codec, const EncodedLine lines[SIDE_COUNT], Error *err)
{
    if (!print_choices(predictor, lines, err))
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        putchar('\t');
        for (int i = 0; i < lines[side].count; i++)
            if (lines[side].ids[i] == codec_special_ids(codec, side).unknown)
                printf("%d ", i);
    }
    putchar('\n');
    return true;
}

static Span take_line(Cursor *text)
{
    const char *end = memchr(text->rest.data, '\n', text->rest.size);
    return cursor_take(text, end ? (size_t)(end - text->rest.data) + 1 : text->rest.size);
}

static bool print_all(Predictor *predictor, const Codec *codec, char *const paths[SIDE_COUNT], Error *err)
{
    Buffer texts[SIDE_COUNT] = {0};
    EncodedLine lines[SIDE_COUNT] = {0};
    bool ok = file_read_whole(paths[SOURCE], INT32_MAX, &texts[SOURCE], err) &&
              file_read_whole(paths[TARGET], INT32_MAX, &texts[TARGET], err);
    Cursor sources = {buffer_span(&texts[SOURCE])}, targets = {buffer_span(&texts[TARGET])};
    while (ok && sources.rest.size)
        ok = codec_encode(codec, SOURCE, take_line(&sources), &lines[SOURCE], err) &&
             codec_encode(codec, TARGET, take_line(&targets), &lines[TARGET], err) &&
             print_pair(predictor, codec, lines, err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_free(&texts[side]);
        encoded_line_free(&lines[side]);
    }
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: first_head MODEL SOURCES TARGETS\n", stderr);
        return 2;
    }
    Error err;
    Device *device = device_open_cpu(1, &err);
    const LoaderConfig config = {(const char *const *)argv + 1, 1, device, .has_precision = true, TYPE_F32};
    LoadedModel *model = device ? loader_open(&config, &err) : NULL;
    Predictor *predictor = model ? predictor_create(model->networks, 1, false) : NULL;
    const bool ok = predictor && print_all(predictor, model->codec, argv + 2, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    predictor_free(predictor);
    loader_close(model);
    return !ok;
}
