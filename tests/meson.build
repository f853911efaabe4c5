# C tests are found by name: unit/test_*.c use cmocka, and fuzz/fuzz_*.c are libFuzzer targets.
test_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n', check: true).stdout().split()
cmocka = dependency('cmocka', required: false, disabler: true)

foreach source : test_sources
  name = fs.stem(source)
  if source.startswith('unit/test_')
    unit = executable(name, source, dependencies: [perfmill_internals, cmocka], build_by_default: false)
    test(name, unit, timeout: 300)
  elif source.startswith('fuzz/fuzz_') and get_option('fuzz')
    executable(name, source, dependencies: perfmill_internals, link_args: '-fsanitize=fuzzer')
  endif
endforeach
