rig = files('reference.c', 'rig.c', 'scripted.c')

test('search', executable('test_search', 'test_search.c', rig, dependencies: test_support),
  suite: 'search', kwargs: test_options)
test('translator', executable('test_translator', 'test_translator.c', rig, dependencies: test_support,
    link_args: '-Wl,--wrap=calloc,--wrap=realloc,--wrap=codec_decode'),
  suite: 'search', kwargs: test_options)
