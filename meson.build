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

# C files are found by name. A build fails if that list has changed, since it would be stale.
list_sources = find_program('scripts/list-sources')
source_list = configure_file(output: 'sources', command: list_sources, capture: true)
sources_are_current = custom_target(
  output: 'sources-are-current',
  command: [list_sources, source_list],
  capture: true,
  build_always_stale: true,
)
sources = {'src': [], 'cli': [], 'tests': []}
foreach path : run_command(list_sources, check: true).stdout().split()
  folder = path.split('/')[0]
  sources += {folder: sources[folder] + [path]}
endforeach

library_sources = files(sources['src'])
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

perfmill = executable(
  'perfmill',
  sources['cli'],
  dependencies: perfmill_internals,
  link_depends: sources_are_current,
  install: true,
)

subdir('packaging')
subdir('tests')
