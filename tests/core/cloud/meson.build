foreach name : ['libcurl', 'remote']
  test('cloud_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'cloud', kwargs: test_options)
endforeach
