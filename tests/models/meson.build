model_rig = static_library('model_rig', 'gradient_check.c', 'meter.c', 'variants.c', dependencies: test_support)

foreach name : ['lanes', 'memory', 'ops', 'predictor', 'gradients', 'training_rules']
  test('models_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: model_rig, dependencies: test_support),
    suite: 'models', kwargs: test_options)
endforeach

foreach name : ['best', 'continued_fixtures', 'defaults', 'learning', 'resume', 'saved_files', 'stopping']
  test('train_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'models', kwargs: test_options)
endforeach
