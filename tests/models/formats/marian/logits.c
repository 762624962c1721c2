/* logits MODEL SOURCE TARGET [SRC_LANG TGT_LANG]: for each pair of lines, writes three arrays, each after its length as
 * an int32: the ids that the encoder reads, the ids that the decoder should write, and the float32 logits of all those
 * steps. */
#include "models/formats/open.h"
#include "models/translate/languages.h"

#include <stdio.h>
#include <stdlib.h>

static void check(bool ok, const Error *err)
{
    if (!ok) {
        fprintf(stderr, "%s\n", err->message);
        exit(1);
    }
}

static void write_words(const void *words, int count)
{
    check(fwrite(words, sizeof(int32_t), count, stdout) == (size_t)count, &(Error){.message = "cannot write"});
}

static void write_ids(const int32_t *ids, int32_t count)
{
    write_words(&count, 1);
    write_words(ids, count);
}

/* The device is the CPU, so its memory can be read once the pass has finished. */
static void write_pair(Pass *p, const Model *model, const EncodedLine *lines)
{
    const int32_t offsets[SIDE_COUNT][2] = {{0, lines[SOURCE].count}, {0, lines[TARGET].count}};
    const Batch pair = {{{1, lines[SOURCE].ids, offsets[SOURCE]}, {1, lines[TARGET].ids, offsets[TARGET]}}};
    pass_begin(p, false, 0);
    const Sentences source = apply_template(p, model->templates[SOURCE], &pair.side[SOURCE]);
    const Forced forced = model_force(p, model, &pair, 0, (Matrix){0});
    const Matrix logits = op_linear(p, &model->output, forced.hidden, (Epilogue){0})->value;
    Error err;
    check(pass_finish(p, &err), &err);
    write_ids(source.ids, sentences_tokens(&source));
    write_ids(forced.next_ids, logits.rows);
    write_words(&(int32_t){logits.rows * logits.columns}, 1);
    for (int row = 0; row < logits.rows; row++)
        write_words(matrix_at(logits, row, 0), logits.columns);
}

static bool read_line(FILE *file, const Languages *languages, PromptPair prompts, Side side, EncodedLine *encoded)
{
    char line[1 << 14];
    Error err;
    if (!fgets(line, sizeof line, file))
        return false;
    check(codec_encode(languages->codec, side, (Span){line, strcspn(line, "\n")}, encoded, &err), &err);
    AUTO(buffer_free) Buffer tokens = {0};
    if (prompts.side[side])
        languages_cut_prompt(languages, prompts.side[side], &tokens);
    encoded_line_add_prompt(encoded, languages->codec, buffer_span(&tokens));
    return true;
}

int main(int argc, char **argv)
{
    Error err = {.message = "usage: logits MODEL SOURCE TARGET [SRC_LANG TGT_LANG]"};
    check(argc == 4 || argc == 6, &err);
    FILE *source = fopen(argv[2], "r"), *target = fopen(argv[3], "r");
    ModelFile *checkpoint = source && target ? model_file_open(argv[1], &err) : NULL;
    Device *device = checkpoint ? device_open_cpu(1, &err) : NULL;
    Model *model = device ? model_file_load(checkpoint, device, TYPE_F32, &err) : NULL;
    check(model != NULL, &err);
    AUTO(languages_free) Languages languages = languages_of(checkpoint->header.codec);
    PromptPair prompts = {0};
    if (argc == 6)
        check(languages_choose(&languages, (LanguagePair){{span_of(argv[4]), span_of(argv[5])}}, &prompts, &err), &err);
    Pass pass = pass_create(device, TYPE_F32);
    EncodedLine lines[SIDE_COUNT] = {0};
    while (read_line(source, &languages, prompts, SOURCE, &lines[SOURCE]) &&
           read_line(target, &languages, prompts, TARGET, &lines[TARGET]))
        write_pair(&pass, model, lines);
    encoded_line_free(&lines[SOURCE]);
    encoded_line_free(&lines[TARGET]);
    pass_free(&pass);
    model_free(model);
    device_close(device);
    model_file_close(checkpoint);
    return fclose(source) | fclose(target) | fflush(stdout);
}
