# These share the folder build-aarch64, which `./run test --long` sets up, and so run one at a time.
under_qemu = test_options + {'suite': 'long', 'depends': ferry, 'is_parallel': false, 'timeout': 3600}

if host_machine.cpu_family() != 'aarch64'
  test('aarch64_package', files('test_package.sh'), kwargs: under_qemu)
  # NEON alone, with the dot product, and with i8mm too.
  foreach cpu : ['cortex-a72', 'neoverse-n1', 'max']
    test('aarch64_kernels_' + cpu, files('test_kernels.sh'), args: [cpu, int8_test], kwargs: under_qemu)
    test('aarch64_fixtures_' + cpu, files('test_fixtures.sh'), args: cpu, kwargs: under_qemu)
    test('aarch64_demo_' + cpu, files('test_demo.sh'), args: cpu, kwargs: under_qemu)
  endforeach
endif
