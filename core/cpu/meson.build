library_sources += files('cpu.c', 'isa.c', 'openblas.c', 'openblas_gemm.c')

kernel_sources = files(
  'attention.c',
  'attention_bf16.c',
  'cached_attention.c',
  'choose.c',
  'fill.c',
  'gemm.c',
  'gemm_int8.c',
  'linear.c',
  'loss.c',
  'lstm.c',
  'muon.c',
  'norm.c',
  'rows.c',
  'sparse.c',
  'update.c',
  'weight_grad.c',
)

instruction_sets = {'generic': ['-DVECTOR_BITS=128']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-DVECTOR_BITS=256', '-mfma', '-mavx2']
  avx512 = ['-DVECTOR_BITS=512', '-mfma', '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  vnni = avx512 + ['-DHAVE_VNNI=1', '-mavx512vnni']
  instruction_sets += {
    'avx2': avx2,
    'avx2_vnni': avx2 + ['-DHAVE_VNNI=1'],
    'avx512': avx512,
    'avx512_vnni': vnni,
    'avx512_bf16': vnni + ['-DHAVE_BF16=1', '-mavx512bf16'],
  }
elif host_machine.cpu_family() == 'aarch64'
  # Scheduling before register allocation, which GCC does for Arm, hoists so many loads that a tile's sums are spilled.
  neon = ['-DVECTOR_BITS=128', '-DHAVE_NEON=1'] + cc.get_supported_arguments('-fno-schedule-insns')
  dotprod = neon + ['-DHAVE_DOTPROD=1']
  instruction_sets += {
    'neon': neon,
    'neon_dotprod': dotprod + ['-march=armv8.2-a+dotprod'],
    'neon_i8mm': dotprod + ['-DHAVE_I8MM=1', '-march=armv8.2-a+dotprod+i8mm'],
  }
endif

# Kernels test a row's type and its epilogue inside their loops, for the compiler to hoist.
kernel_flags = cc.get_supported_arguments('-fno-math-errno', '-funswitch-loops')
if get_option('b_sanitize') != 'none'
  # Marking where a local's scope ends would keep every vector out of the registers.
  kernel_flags += ['-DSANITIZED', '-fno-sanitize-address-use-after-scope']
endif

foreach name, flags : instruction_sets
  library_parts += static_library('kernels_' + name, kernel_sources, name == 'neon_i8mm' ? files('gemm_i8mm.c') : [],
    include_directories: root, c_args: flags + ['-DISA_SUFFIX=' + name] + kernel_flags)
endforeach
