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
# libdeflate is for its CRC-32. With zlib's, a 100 MB release takes 58 ms instead of 41 to translate its first line.
library_dependencies += [dependency('libzstd'), dependency('zlib'), cc.find_library('deflate', has_headers: 'libdeflate.h')]
