option_tests = declare_dependency(
  link_with: static_library('options', option_sources, dependencies: [libferry_dependency, command_dependencies]),
  dependencies: [test_support, command_dependencies])

foreach name : ['options', 'config_file']
  test('cmd_' + name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: option_tests),
    suite: 'cmd', kwargs: test_options)
endforeach

foreach name : ['main', 'documents', 'outputs', 'presets', 'train_input', 'onmt_preprocess', 'onmt_train', 'onmt_translate', 'onmt_configs', 'workflow']
  test('cmd_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'cmd', kwargs: slow_test_options)
endforeach
