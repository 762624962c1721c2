command_dependencies = [
  dependency('yaml-0.1'),
  declare_dependency(compile_args: '-DFERRY_VERSION="@0@"'.format(meson.project_version())),
]

option_sources = files(
  'device_options.c',
  'options/arguments.c',
  'options/command_line.c',
  'options/completion.c',
  'options/config_file.c',
  'options/help.c',
  'options/man_page.c',
  'options/names.c',
  'options/onmt_names.c',
  'options/save_config.c',
  'options/value.c',
  'options/words.c',
)

command_sources = option_sources + files(
  'average.c',
  'build_vocab.c',
  'checkpoints.c',
  'command.c',
  'corpora.c',
  'corpora_block.c',
  'dict.c',
  'corpus_options.c',
  'dictionary_options.c',
  'distribution.c',
  'doctor.c',
  'export.c',
  'import.c',
  'metrics.c',
  'metrics_options.c',
  'outputs.c',
  'plot.c',
  'preprocess.c',
  'read_options.c',
  'release.c',
  'replace_unk.c',
  'sagemaker/channels.c',
  'sagemaker/container.c',
  'sagemaker/hyperparameters.c',
  'sagemaker/sagemaker.c',
  'score.c',
  'signals.c',
  'stop_options.c',
  'store_options.c',
  'train.c',
  'train_options.c',
  'train_preset.c',
  'train_recipe.c',
  'train_resume.c',
  'train_settings.c',
  'train_team.c',
  'train_unsupported.c',
  'transforms.c',
  'translate/feed.c',
  'translate/flow.c',
  'translate/passages.c',
  'translate/report.c',
  'translate/resume.c',
  'translate/translate.c',
  'translate_options.c',
)

subdir('serve')

# OpenNMT-py's program names are links to ferry, which goes by the name that it was called with.
onmt_names = ['onmt_preprocess', 'onmt_build_vocab', 'onmt_train', 'onmt_translate', 'onmt_server',
  'onmt_average_models', 'onmt_release_model']
run_command('mkdir', '-p', meson.project_build_root() / 'onmt', check: true)
foreach name : onmt_names
  run_command('ln', '-sf', '../ferry', meson.project_build_root() / 'onmt' / name, check: true)
endforeach
