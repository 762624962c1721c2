foreach name : ['curves', 'formats']
  test('metrics_' + name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: test_support),
    suite: 'metrics', kwargs: test_options)
endforeach

foreach name : ['metrics', 'plot', 'sagemaker']
  test('metrics_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'metrics', kwargs: test_options)
endforeach
