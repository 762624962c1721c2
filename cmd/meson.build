command_dependencies = [
  dependency('yaml-0.1'),
  declare_dependency(compile_args: version_define),
]

option_sources = files(
  'options/arguments.c',
  'options/command_line.c',
  'options/completion.c',
  'options/config_file.c',
  'options/groups/device.c',
  'options/help.c',
  'options/man_page.c',
  'options/names.c',
  'options/parser.c',
  'options/save_config.c',
  'options/value.c',
)

command_sources = option_sources + files(
  'average.c',
  'build_vocab.c',
  'checkpoints.c',
  'clean.c',
  'command.c',
  'dict.c',
  'doctor.c',
  'export.c',
  'import.c',
  'logging.c',
  'metrics.c',
  'options/groups/corpora.c',
  'options/groups/corpus.c',
  'options/groups/data_block.c',
  'options/groups/dictionary.c',
  'options/groups/onmt_tokenize.c',
  'options/groups/reading.c',
  'options/groups/stop.c',
  'options/groups/transforms.c',
  'options/groups/translator.c',
  'outputs.c',
  'plot.c',
  'preprocess.c',
  'release.c',
  'replace_unk.c',
  'sagemaker/channels.c',
  'sagemaker/container.c',
  'sagemaker/hyperparameters.c',
  'sagemaker/sagemaker.c',
  'score.c',
  'signals.c',
  'train/augmentation.c',
  'train/checkpoint_options.c',
  'train/checkpoint_overrides.c',
  'train/data_source.c',
  'train/metrics_options.c',
  'train/options.c',
  'train/ranks.c',
  'train/run_recipe.c',
  'train/settings.c',
  'train/train.c',
  'train/unsupported.c',
  'translate/document.c',
  'translate/input.c',
  'translate/loop.c',
  'translate/report.c',
  'translate/resume.c',
  'translate/review_list.c',
  'translate/translate.c',
)

subdir('serve')

# OpenNMT-py's program names are links to ferry, which goes by the name that it was called with.
onmt_names = ['onmt_preprocess', 'onmt_build_vocab', 'onmt_train', 'onmt_translate', 'onmt_server',
  'onmt_average_models', 'onmt_release_model']
run_command('mkdir', '-p', meson.project_build_root() / 'onmt', check: true)
foreach name : onmt_names
  run_command('ln', '-sf', '../ferry', meson.project_build_root() / 'onmt' / name, check: true)
endforeach
