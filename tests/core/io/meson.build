foreach name : ['file', 'journal']
  test('io_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'io', kwargs: test_options)
endforeach
