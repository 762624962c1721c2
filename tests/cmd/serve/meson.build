test('serve_gauge', executable('test_gauge', 'test_gauge.c', gauge_sources, dependencies: test_support),
  suite: 'serve', kwargs: test_options)
test('serve_batching', executable('test_batching', 'test_batching.c', batching_sources, rig,
    dependencies: [test_support, command_dependencies]),
  suite: 'serve', kwargs: test_options)
foreach name : ['replies', 'limits', 'stalled', 'guard', 'models', 'metrics', 'hosting', 'languages', 'libre']
  test('serve_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'serve', kwargs: slow_test_options)
endforeach
test('serve_gpu', files('test_gpu.sh'), depends: [fake_machine, emulated_module], suite: 'serve', kwargs: slow_test_options)
test('serve_old_driver', files('test_old_driver.sh'),
  depends: [fake_machine, shared_module('old_driver', 'old_driver.c', include_directories: root)],
  suite: 'serve', kwargs: test_options)
test('serve_threads', files('test_threads.sh'), suite: 'long', kwargs: slow_test_options + {'timeout': 1200})
