library_sources += files(
  'config.c',
  'layers.c',
  'load.c',
  'lstm.c',
  'model.c',
  'parameters.c',
  'predictor.c',
  'row_tree.c',
  'timeline.c',
  'train/briefing.c',
  'train/budget.c',
  'train/initialize.c',
  'train/optimizer.c',
  'train/report.c',
  'train/scaling.c',
  'train/state.c',
  'train/stopping.c',
  'train/trainer.c',
  'train/validate.c',
  'train/worker.c',
  'validation.c',
  'transformer.c',
)

subdir('metrics')
subdir('store')
subdir('check')
