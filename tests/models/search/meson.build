rig = files('reference.c', 'rig.c', 'scripted.c')

test('search', executable('test_search', 'test_search.c', rig, dependencies: test_support),
  suite: 'search', kwargs: test_options)
test('search_constraints', executable('test_constraints', 'test_constraints.c', rig, dependencies: test_support),
  suite: 'search', kwargs: test_options)
