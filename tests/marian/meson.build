logits = executable('logits', 'logits.c', dependencies: libferry_dependency)
hub_mock = executable('hub_mock', 'hub_mock.c')
