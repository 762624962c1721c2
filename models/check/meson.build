library_sources += files(
  'check.c',
  'kernel_cases.c',
  'step_cases.c',
  'trial.c',
)
