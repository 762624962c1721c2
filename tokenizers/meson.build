library_sources += files(
  'bpe.c',
  'nfc.c',
  'sentencepiece.cc',
  'text.c',
  'tokenizer.c',
)
library_dependencies += [dependency('libutf8proc'), dependency('sentencepiece')]
