library_sources += files(
  'character_model.c',
  'classifier.c',
  'cleaner.c',
  'features.c',
  'lexicon.c',
  'noise.c',
  'rules.c',
  'sentence.c',
)
