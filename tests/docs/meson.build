test('docs_links', files('test_links.sh'), suite: 'docs', kwargs: slow_test_options)
test('docs_commands', files('test_commands.sh'), depends: ferry, suite: 'docs', kwargs: slow_test_options)
