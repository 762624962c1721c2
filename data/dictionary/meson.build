library_sources += files(
  'dictd.c',
  'dictionary.c',
  'languages.c',
  'senses.c',
  'sheet.c',
  'spelling.c',
  'table.c',
)
library_dependencies += dependency('sqlite3')
