library_sources += files(
  'batch_split.c',
  'initialize.c',
  'layers.c',
  'lstm.c',
  'model.c',
  'parameters.c',
  'predictor.c',
  'row_tree.c',
  'spec.c',
  'time_major.c',
  'transformer.c',
)
