library_sources += files(
  'dictionary_apply.c',
  'rare_words.c',
  'sense_choice.c',
  'term_constraints.c',
  'terms.c',
)
