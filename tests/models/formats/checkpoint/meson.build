checkpoint_samples = static_library('checkpoint_samples', 'sample.c', 'foreign.c', dependencies: test_support)

foreach name : ['containers', 'round_trip', 'foreign', 'damage', 'fixtures']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: checkpoint_samples, dependencies: test_support)
  test('checkpoint_' + name, program, suite: 'checkpoint', kwargs: test_options)
endforeach

test('checkpoint_commands', files('test_commands.sh'), depends: ferry, suite: 'checkpoint', kwargs: test_options)
