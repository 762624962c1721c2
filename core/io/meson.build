library_sources += files(
  'file.c',
  'journal.c',
  'mount.c',
  'path.c',
  'path_lock.c',
  'resumable_file.c',
  'sections.c',
  'stream.c',
  'zip_reader.c',
  'zip_writer.c',
)
library_dependencies += [dependency('libzstd'), dependency('zlib'), cc.find_library('deflate', has_headers: 'libdeflate.h')]
