library_sources += files(
  'dictionary.c',
  'table.c',
)
library_dependencies += dependency('sqlite3')
