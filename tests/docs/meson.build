test('docs_links', files('test_links.sh'), suite: 'docs', kwargs: slow_test_options)
# Under the sanitizers this is the slowest test by far, and each of its commands has tests of its own.
test('docs_commands', files('test_commands.sh'), depends: ferry,
  suite: get_option('b_sanitize') == 'none' ? 'docs' : 'long', kwargs: slow_test_options)
