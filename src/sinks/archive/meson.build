# Only its header: the library is loaded on demand, since it would add to every command's start.
library_dependencies += [
  dependency('libarchive').partial_dependency(compile_args: true, includes: true),
  dependency('dl'),
]
