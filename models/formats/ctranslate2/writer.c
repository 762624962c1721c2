#include "models/formats/ctranslate2/ctranslate2.h"

#include "core/base/memory.h"
#include "models/formats/ctranslate2/text_rules.h"
#include "models/formats/ctranslate2/weights.h"
#include "models/formats/file_kind.h"

#include <unistd.h>

/* In the order in which they are committed. The first three kinds have a file for each side. */
enum { SENTENCEPIECE, BPE = SIDE_COUNT, VOCAB = 2 * SIDE_COUNT, RULES = 3 * SIDE_COUNT, CHECKPOINT, FILE_COUNT };
static const char *const names[FILE_COUNT] = {"source.spm",   "target.spm",   "source.bpe", "target.bpe",
                                              "source.vocab", "target.vocab", "text.json",  "model.pt"};

typedef struct OutputFolder {
    char *paths[FILE_COUNT];
    OutputFile *files[FILE_COUNT]; /* NULL for one that this model lacks */
} OutputFolder;

static void output_folder_free(OutputFolder *output)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        output_abandon(output->files[i]);
        free(output->paths[i]);
    }
}

bool path_is_ctranslate2_export(const char *folder)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder, names[RULES]);
    return path_is_file(path);
}

static bool check_replaceable(const char *path, const ModelFile *source, bool overwrite, Error *err)
{
    if (!path_exists(path))
        return true;
    if (path_same_file(path, source->path))
        return fail(err, "%s: is the model to export; give another -output", path);
    if (!path_is_file(path) || file_kind(path) == FILE_CHECKPOINT)
        return fail(err, "%s: is %s, which export does not replace; give another -output", path,
                    path_is_file(path) ? file_kind_name(FILE_CHECKPOINT) : "not a file");
    return overwrite ? path_check_not_read_only(path, err)
                     : fail(err, "%s: already exists; give another -output, or -overwrite", path);
}

static bool write_file(OutputFolder *output, int index, Span bytes, Error *err)
{
    OutputFile *file = output->files[index] = output_open(output->paths[index], err);
    return file && output_write(file, bytes, err) && output_seal(file, err);
}

static bool write_tokenizer(OutputFolder *output, const Codec *codec, Side side, Error *err)
{
    const SubwordModel model = tokenizer_subword_model(codec_tokenizer(codec, side));
    return model.kind == TOKENIZER_WORDS ||
           write_file(output, (model.kind == TOKENIZER_BPE ? BPE : SENTENCEPIECE) + (int)side, model.bytes, err);
}

static bool write_vocab(OutputFolder *output, const ModelFile *source, Side side, Error *err)
{
    const Vocab *vocab = codec_vocab(source->header.codec, side);
    AUTO(buffer_free) Buffer lines = {0};
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        const Span token = vocab_token(vocab, id);
        if (memchr(token.data, '\n', token.size))
            return fail(err, "%s: token %d of its %s vocabulary has a line break, so it cannot be listed", source->path,
                        id, side_name(side));
        buffer_append(&lines, token);
        buffer_append_byte(&lines, '\n');
    }
    return write_file(output, VOCAB + (int)side, buffer_span(&lines), err);
}

static bool write_files(OutputFolder *output, ModelFile *source, const Span prefixes[SIDE_COUNT], Error *err)
{
    const Codec *codec = source->header.codec;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!write_tokenizer(output, codec, side, err) || !write_vocab(output, source, side, err))
            return false;
    AUTO(buffer_free) Buffer rules = {0};
    if (!text_rules_to_json(codec, prefixes, &rules, err) || !write_file(output, RULES, buffer_span(&rules), err))
        return false;
    OutputFile *file = output->files[CHECKPOINT] = output_open(output->paths[CHECKPOINT], err);
    return file && ctranslate2_write_weights(source, file, err) && output_seal(file, err);
}

static bool remove_old(const char *path, Error *err)
{
    return !path_exists(path) || unlink(path) == 0 || fail_errno(err, "%s: cannot remove", path);
}

/* The old checkpoint goes first and the new one comes last, so that none ever lies beside another model's files. */
static bool commit(OutputFolder *output, Error *err)
{
    bool ok = remove_old(output->paths[CHECKPOINT], err);
    for (int i = 0; ok && i < FILE_COUNT; i++) {
        ok = output->files[i] ? output_commit(output->files[i], err) : remove_old(output->paths[i], err);
        output->files[i] = NULL;
    }
    return ok;
}

bool ctranslate2_export(ModelFile *source, const Span prefixes[SIDE_COUNT], const char *folder, bool overwrite,
                        Error *err)
{
    AUTO(output_folder_free) OutputFolder output = {0};
    /* Backwards, so that a refusal names the checkpoint if it can. */
    for (int i = FILE_COUNT - 1; i >= 0; i--) {
        output.paths[i] = mem_format("%s/%s", folder, names[i]);
        if (!check_replaceable(output.paths[i], source, overwrite, err))
            return false;
    }
    return path_make_folders(output.paths[CHECKPOINT], err) && write_files(&output, source, prefixes, err) &&
           commit(&output, err);
}
