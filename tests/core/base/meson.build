foreach name : ['bytes', 'error', 'escape', 'host', 'random', 'threads']
  test('base_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'base', kwargs: test_options)
endforeach

test('base_library_symbols', files('test_library_symbols.sh'), args: libferry, suite: 'base', kwargs: test_options)
