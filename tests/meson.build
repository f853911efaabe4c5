# C tests are found by name: unit/test_*.c use cmocka, and fuzz/fuzz_*.c are libFuzzer targets.
cmocka = dependency('cmocka', required: false, disabler: true)

foreach path : sources['tests']
  source = path.split('tests/')[1]
  name = fs.stem(source)
  if source.startswith('unit/test_')
    unit = executable(name, source, dependencies: [perfmill_internals, cmocka], build_by_default: false)
    test(name, unit, timeout: 300)
  elif source.startswith('fuzz/fuzz_') and get_option('fuzz')
    executable(name, source, dependencies: perfmill_internals, link_args: '-fsanitize=fuzzer')
  endif
endforeach
