# What `make install` and `make deb` deliver. Both libraries are made of the command's own objects.
version_script = meson.current_source_dir() / 'libperfmill.map'
public_includes = include_directories('../include')

# The command links some libraries statically, to start sooner. Their archives are not position-
# independent, and a program that links them too must not get two copies.
shared_dependencies = []
# Flags, not Requires.private, with which pkg-config would demand every library's headers.
static_link_needs = []
loaded_on_demand = ['libarchive']
pkg_config = find_program('pkg-config', 'pkgconf')
foreach library : library_dependencies
  if library.type_name() != 'pkgconfig'
    shared_dependencies += library
    # For the one archive, Meson would write a path with the version of this machine's compiler.
    static_link_needs += library.type_name() == 'library' ? '-liberty' : library
  elif library.name() not in loaded_on_demand
    shared_dependencies += dependency(library.name(), static: false)
    static_link_needs += run_command(pkg_config, '--static', '--libs', library.name(), check: true).stdout().split()
  endif
endforeach

libperfmill_shared = shared_library(
  'perfmill',
  objects: libperfmill.extract_all_objects(recursive: true),
  dependencies: shared_dependencies,
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,--gc-sections'],
  link_depends: [version_script, sources_are_current],
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

# The internal archive is a thin one, which only points at the objects.
static_library('perfmill', objects: libperfmill.extract_all_objects(recursive: true), install: true)

install_subdir('../include/perfmill', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  libperfmill_shared,
  libraries_private: static_link_needs,
  description: 'Reads, writes and converts Linux perf.data recordings',
)

documents = get_option('datadir') / 'doc/perfmill'
configure_file(
  input: ['../LICENSE', 'copyright'],
  output: 'copyright',
  command: ['cat', '@INPUT@'],
  capture: true,
  install_dir: documents,
)
install_subdir('../docs', install_dir: documents)
install_subdir('../examples', install_dir: documents)
install_data('../README.md', '../CHANGELOG.md', install_dir: documents)

# Off the default PATH, so that installing never changes what `perf` means.
foreach alias : ['perf', 'perf_to_profile']
  install_symlink(
    alias,
    install_dir: get_option('libexecdir') / 'perfmill',
    pointing_to: '../..' / get_option('bindir') / 'perfmill',
  )
endforeach

meson.add_install_script(
  find_program('python3'),
  '-B',
  files('write_manuals.py'),
  get_option('bindir'),
  get_option('datadir'),
)

# Programs that know only the public API. The tests and the benchmark run them.
foreach source : [
  '../examples/count_samples.c',
  '../examples/print_stacks.c',
  '../examples/convert_to_ctf.c',
  '../tests/api/drive_api.c',
]
  executable(
    fs.stem(source),
    source,
    include_directories: public_includes,
    link_with: libperfmill_shared,
  )
endforeach
