library_sources += files(
  'case.c',
  'check.c',
  'kernel_cases.c',
  'step_cases.c',
)
