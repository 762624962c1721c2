test('release_files', executable('test_release_files', 'test_files.c', link_with: checkpoint_samples, dependencies: test_support),
  suite: 'release', kwargs: test_options)
foreach name : ['commands', 'int8', 'serving']
  test('release_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'release', kwargs: test_options)
endforeach
test('release_gpu', files('test_gpu.sh'), suite: 'release', kwargs: ferry_on_gpu)
