library_sources += files(
  'chart.c',
  'curves.c',
  'emf.c',
  'figures.c',
  'formats.c',
  'recorder.c',
  'scale.c',
  'tensorboard.c',
)
