test('train_training_rules', executable('test_training_rules', 'test_training_rules.c', link_with: model_rig, dependencies: test_support),
  suite: 'train', kwargs: test_options)

foreach name : ['adafactor', 'best', 'continued_fixtures', 'defaults', 'freezing', 'learning', 'new_vocab', 'resume', 'saved_files', 'stopping']
  test('train_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'train', kwargs: test_options)
endforeach
