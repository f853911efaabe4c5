project(
  'perfmill',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_ndebug=false'],
)

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPERFMILL_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wvla',
  language: 'c',
)

library_sources = files(run_command('find', 'src', '-name', '*.c', check: true).stdout().split())
library_dependencies = [dependency('threads'), dependency('libzstd')]
includes = include_directories('src', 'include')

# These add generated sources, or libraries that they alone need.
subdir('src/symbols')
subdir('src/itrace')
subdir('src/sinks/profile')
subdir('src/sinks/archive')

libperfmill = static_library(
  'perfmill',
  library_sources,
  gnu_symbol_visibility: 'hidden',
  include_directories: includes,
  dependencies: library_dependencies,
)
perfmill_internals = declare_dependency(
  link_with: libperfmill,
  include_directories: includes,
  dependencies: library_dependencies,
)

cli_sources = files(run_command('find', 'cli', '-name', '*.c', check: true).stdout().split())
perfmill = executable('perfmill', cli_sources, dependencies: perfmill_internals, install: true)

subdir('packaging')
subdir('tests')
