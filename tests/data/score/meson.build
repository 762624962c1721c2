foreach name : ['comparison', 'score', 'score_multi30k']
  test('score_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'score', kwargs: test_options)
endforeach
