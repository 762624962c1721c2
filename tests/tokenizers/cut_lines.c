/* For ./run interop: cut_lines MODEL <TEXT. For each line, prints its source tokens, a tab, and the text they spell. */
#include "core/base/memory.h"
#include "models/formats/open.h"
#include "tokenizers/encode.h"

#include <stdio.h>

int main(int count, char **words)
{
    Error err = {.message = "usage: cut_lines MODEL <TEXT"};
    ModelFile *file = count == 2 ? model_file_open(words[1], &err) : NULL;
    AUTO(encoded_line_free) EncodedLine encoded = {0};
    AUTO(buffer_free) Buffer text = {0};
    AUTO_FREE char *line = NULL;
    bool ok = file != NULL;
    for (size_t capacity = 0; ok && getline(&line, &capacity, stdin) > 0;) {
        ok = codec_encode(file->header.codec, SOURCE, span_of(line), &encoded, &err);
        buffer_truncate(&text, 0);
        for (int i = 0; i < encoded.count; i++)
            tokenizer_split(NULL, encoded.tokens[i], &text);
        buffer_append_byte(&text, '\t');
        tokenizer_join(codec_tokenizer(file->header.codec, SOURCE), encoded.tokens, encoded.count, &text);
        puts(text.data);
    }
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    model_file_close(file);
    return !ok;
}
