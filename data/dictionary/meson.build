library_sources += files(
  'csv_import.c',
  'dictd.c',
  'dictionary.c',
  'foreign.c',
  'hash_map.c',
  'import.c',
  'learn.c',
  'post_editor.c',
  'senses.c',
  'spelling.c',
  'table.c',
  'translit.c',
  'verbatim.c',
  'word_counts.c',
  'words.c',
)
library_dependencies += [dependency('sqlite3'), cc.find_library('stemmer', has_headers: 'libstemmer.h')]
