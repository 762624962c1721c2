library_sources += files(
  'bpe.c',
  'capitals.c',
  'codec.c',
  'codec_edit.c',
  'encode.c',
  'fallback.c',
  'nfc.c',
  'onmt/join.c',
  'onmt/options.c',
  'onmt/split.c',
  'piece_list.c',
  'piece_sampling.c',
  'plain.c',
  'prompts.c',
  'sentencepiece.cc',
  'split/characters.c',
  'split/clauses.c',
  'split/paragraph.c',
  'split/sentences.c',
  'split/word_lists.c',
  'split/words.c',
  'subword_sampler.c',
  'text.c',
  'token_ranges.c',
  'tokenizer.c',
  'vocab.c',
  'word_cache.c',
)

# SentencePiece 0.2.0's .pc file requires protobuf-lite, whose own .pc file Debian's package does not bring.
sentencepiece = dependency('sentencepiece', method: 'pkg-config', required: false)
if not sentencepiece.found()
  cpp = meson.get_compiler('cpp')
  sentencepiece = [cpp.find_library('sentencepiece'), cpp.find_library('sentencepiece_train')]
endif
library_dependencies += [dependency('libutf8proc'), sentencepiece]
