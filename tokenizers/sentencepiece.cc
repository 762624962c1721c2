#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#define _Noreturn [[noreturn]] // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): C's spelling
extern "C" {
#include "tokenizers/piece_list.h"
#include "tokenizers/sentencepiece.h"
}

struct SentencePiece {
    sentencepiece::SentencePieceProcessor processor;
};

namespace
{

class Lines : public sentencepiece::SentenceIterator
{
  public:
    Lines(const CountedWord *words, size_t count) : next(words), end(words + count)
    {
    }
    bool done() const override
    {
        return next == end;
    }
    void Next() override
    {
        next++;
    }
    const std::string &value() const override
    {
        return line.assign(next->text.data, next->text.size).append("\t").append(std::to_string(next->count));
    }
    sentencepiece::util::Status status() const override
    {
        return {};
    }

  private:
    const CountedWord *next, *end;
    mutable std::string line;
};

bool spans_words(const std::string &piece)
{
    size_t first_letter = piece.find_first_not_of(WORD_MARK), mark = piece.find(WORD_MARK, first_letter);
    return mark != std::string::npos && piece.find_first_not_of(WORD_MARK, mark) != std::string::npos;
}

bool works_word_by_word(const sentencepiece::SentencePieceProcessor &processor)
{
    for (int id = 0; id < processor.GetPieceSize(); id++)
        if (spans_words(processor.IdToPiece(id)))
            return false;
    return processor.EncodeAsPieces("a a").size() == 2 * processor.EncodeAsPieces("a").size() &&
           processor.EncodeAsPieces("a") != std::vector<std::string>{"a"};
}

sentencepiece::util::Status train(Lines lines, int size, const char *coverage, std::string *model)
{
    return sentencepiece::SentencePieceTrainer::Train(
        {
            {"model_type", "bpe"},
            {"input_format", "tsv"},
            {"vocab_size", std::to_string(size)},
            {"hard_vocab_limit", "false"},
            {"character_coverage", coverage},
            {"normalization_rule_name", "identity"},
            {"split_digits", "true"},
            {"bos_id", "-1"},
            {"eos_id", "-1"},
            {"num_threads", "2"}, // recorded in the model, which must not depend on the machine
            {"minloglevel", "2"},
        },
        &lines, model);
}

// Whether more than one token in a hundred is a piece that occurs once. That many pieces leave even the rarest words
// whole, and nothing teaches a model the smaller ones.
bool is_sparse(const std::map<std::string, int64_t> &uses)
{
    int64_t tokens = 0, single = 0;
    for (const auto &use : uses) {
        tokens += use.second;
        single += use.second == 1;
    }
    return 100 * single > tokens;
}

// Many merges are only steps towards longer pieces. No word of the text ends up with one, so no model learns it, and
// yet an unseen word may stop there. Marked as unused, such a piece is cut into its parts again.
sentencepiece::util::Status mark_unused_pieces(const CountedWord *words, size_t count, std::string *model)
{
    sentencepiece::SentencePieceProcessor processor;
    sentencepiece::util::Status status = processor.LoadFromSerializedProto(*model);
    if (!status.ok())
        return status;
    std::map<std::string, int64_t> uses;
    for (const CountedWord *word = words; word < words + count; word++)
        for (const std::string &piece : processor.EncodeAsPieces({word->text.data, word->text.size}))
            uses[piece] += word->count;
    const int64_t fewest_uses = is_sparse(uses) ? 2 : 1;
    std::vector<std::string> used;
    for (const auto &use : uses)
        if (use.second >= fewest_uses)
            used.push_back(use.first);
    status = processor.SetVocabulary({used.begin(), used.end()});
    *model = processor.serialized_model_proto();
    return status;
}

} // namespace

SentencePiece *sentencepiece_load(Span model, Error *err)
try {
    auto loaded = std::make_unique<SentencePiece>();
    if (!character_maps_are_in_bounds(model) ||
        !loaded->processor.LoadFromSerializedProto({model.data, model.size}).ok())
        error_set(err, ERROR_FAILED, "not a SentencePiece model, or a damaged one");
    else if (!works_word_by_word(loaded->processor))
        error_set(err, ERROR_FAILED,
                  "SentencePiece models trained without split_by_whitespace or add_dummy_prefix are not supported");
    else
        return loaded.release();
    return nullptr;
} catch (const std::bad_alloc &) {
    error_set(err, ERROR_FAILED, "out of memory for the SentencePiece model");
    return nullptr;
}

void sentencepiece_free(SentencePiece *model)
{
    delete model;
}

int sentencepiece_size(const SentencePiece *model)
{
    return model->processor.GetPieceSize();
}

Span sentencepiece_piece(const SentencePiece *model, int id)
{
    const std::string &piece = model->processor.IdToPiece(id);
    return {piece.data(), piece.size()};
}

void sentencepiece_split(const SentencePiece *model, Span word, Buffer *pieces)
try {
    for (const std::string &piece : model->processor.EncodeAsPieces({word.data, word.size})) {
        buffer_append(pieces, {piece.data(), piece.size()});
        buffer_append_byte(pieces, ' ');
    }
} catch (const std::bad_alloc &) {
    mem_fail();
}

bool sentencepiece_lacks(const SentencePiece *model, Span piece)
{
    return model->processor.IsUnknown(model->processor.PieceToId({piece.data, piece.size}));
}

void sentencepiece_join(const SentencePiece *model, const Span *pieces, int count, Buffer *text)
try {
    std::vector<std::string> copies;
    copies.reserve(count);
    for (int i = 0; i < count; i++)
        copies.emplace_back(pieces[i].data, pieces[i].size);
    std::string joined = model->processor.DecodePieces(copies);
    // A piece that the model lacks comes back as it is. A vocabulary shared with another model has those.
    for (size_t mark = 0; (mark = joined.find(WORD_MARK, mark)) != std::string::npos;)
        joined.replace(mark, strlen(WORD_MARK), " ");
    buffer_append(text, {joined.data(), joined.size()});
} catch (const std::bad_alloc &) {
    mem_fail();
}

bool sentencepiece_train(const CountedWord *words, size_t count, int size, Buffer *model, Error *err)
{
    std::string trained;
    // A script with thousands of characters may not fit whole, and then its rarest ones go.
    sentencepiece::util::Status status = train(Lines(words, count), size, "1.0", &trained);
    if (!status.ok())
        status = train(Lines(words, count), size, "0.9995", &trained);
    if (status.ok())
        status = mark_unused_pieces(words, count, &trained);
    if (status.ok()) {
        buffer_append(model, {trained.data(), trained.size()});
        return true;
    }
    if (std::strstr(status.error_message(), "required_chars"))
        return fail(err, "%d pieces are fewer than the text has characters; raise -subword_size", size);
    return fail(err, "SentencePiece cannot learn pieces from this text: %s", status.error_message());
}
