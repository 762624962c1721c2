library_sources += files(
  'census.c',
  'database.c',
  'dictd.c',
  'dictionary.c',
  'gloss.c',
  'import.c',
  'index.c',
  'languages.c',
  'learn.c',
  'senses.c',
  'sheet.c',
  'spelling.c',
  'stemmer.c',
  'table.c',
  'translit.c',
)
library_dependencies += [dependency('sqlite3'), cc.find_library('stemmer', has_headers: 'libstemmer.h')]
