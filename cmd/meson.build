command_dependencies = [
  dependency('yaml-0.1'),
  declare_dependency(compile_args: '-DFERRY_VERSION="@0@"'.format(meson.project_version())),
]

option_sources = files(
  'options/arguments.c',
  'options/command_line.c',
  'options/config_file.c',
  'options/help.c',
  'options/names.c',
  'options/onmt_names.c',
  'options/save_config.c',
  'options/value.c',
  'options/words.c',
  'shared_options.c',
)

command_sources = option_sources + files('signals.c')

foreach name : run_command('ls', meson.current_source_dir(), check: true).stdout().split()
  if name.endswith('.c') and name not in ['main.c', 'signals.c', 'shared_options.c']
    command_sources += files(name)
  endif
endforeach

# OpenNMT-py's program names are links to ferry, which goes by the name that it was called with.
onmt_names = ['onmt_preprocess', 'onmt_build_vocab', 'onmt_train', 'onmt_translate', 'onmt_average_models', 'onmt_release_model']
run_command('mkdir', '-p', meson.project_build_root() / 'onmt', check: true)
foreach name : onmt_names
  run_command('ln', '-sf', '../ferry', meson.project_build_root() / 'onmt' / name, check: true)
endforeach
