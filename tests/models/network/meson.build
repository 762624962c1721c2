model_rig = static_library('model_rig', 'gradient_check.c', 'meter.c', 'variants.c', dependencies: test_support)

foreach name : ['batch_split', 'consistency', 'gradients', 'memory', 'ops', 'positions', 'predictor', 'storage']
  test('network_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: model_rig, dependencies: test_support,
      link_args: name == 'batch_split' ? '-Wl,--wrap=clock_gettime' : []),
    suite: 'network', kwargs: test_options)
endforeach
