# The wrappers are in unsealed.c.
fuzz_targets = declare_dependency(
  link_whole: static_library('fuzz_targets', 'checkpoints.c', 'dictionaries.c', 'documents.c', 'fuzz.c', 'huggingface.c',
    'releases.c', 'shards.c',
    'text.c', 'tokenizers.c', 'unsealed.c', '../data/sample.c', dependencies: test_support),
  link_with: [checkpoint_samples, stand_ins],
  link_args: '-Wl,--wrap=libdeflate_crc32,--wrap=span_hash,--wrap=ZSTD_CCtx_setParameter,--wrap=ZSTD_compress',
  dependencies: test_support)

test('fuzz', executable('test_fuzz', 'test_fuzz.c', dependencies: fuzz_targets), suite: 'fuzz', kwargs: test_options)

# Any build compiles the entry points; that of `./run fuzz` links them.
entry_points = static_library('fuzzer', 'fuzzer.c', dependencies: test_support)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', link_whole: entry_points, dependencies: fuzz_targets, link_args: '-fsanitize=fuzzer')
endif
