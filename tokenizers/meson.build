library_sources += files(
  'bpe.c',
  'nfc.c',
  'sentencepiece.cc',
  'split/characters.c',
  'split/clauses.c',
  'split/paragraph.c',
  'split/sentences.c',
  'split/word_lists.c',
  'text.c',
  'tokenizer.c',
)
library_dependencies += [dependency('libutf8proc'), dependency('sentencepiece')]
