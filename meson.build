project(
  'perfmill',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_ndebug=false'],
)

cc = meson.get_compiler('c')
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

# Each folder of src/ adds its sources and the libraries that it alone needs.
library_sources = []
library_dependencies = [dependency('threads'), dependency('libzstd')]
includes = include_directories('src', 'include')

fs = import('fs')
foreach folder : ['src/symbols', 'src/itrace', 'src/sinks/profile', 'src/sinks/script', 'src/sinks/archive']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
library_sources += files(run_command('find', 'src', '-name', '*.c', check: true).stdout().split())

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
if fs.exists('cli/main.c')
  perfmill = executable('perfmill', cli_sources, dependencies: perfmill_internals, install: true)
endif

foreach folder : ['packaging', 'tests']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
