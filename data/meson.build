library_sources += files(
  'codec.c',
  'file.c',
  'lines.c',
  'sections.c',
  'stream.c',
  'subwords.c',
  'vocab.c',
)
library_dependencies += [dependency('libzstd'), dependency('zlib')]
