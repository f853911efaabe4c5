# Linked statically: as shared libraries they would add to the start of every command.
library_dependencies += [
  dependency('libdw', static: true),
  dependency('libelf', static: true),
  dependency('liblzma', static: true),
  dependency('libdeflate', static: true),
  cc.find_library('iberty', static: true),
  dependency('dl'),
]
