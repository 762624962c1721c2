foreach name : ['bytes', 'error', 'escape', 'random', 'threads']
  test('base_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'base', kwargs: test_options)
endforeach
