foreach name : ['arena', 'bytes', 'error', 'escape', 'file', 'random', 'threads']
  test('core_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'core', kwargs: test_options)
endforeach
