library_dependencies += dependency('libdeflate', static: true)

page_files = files(
  'page/flamegraph.html',
  'page/flamegraph.css',
  'page/profile.js',
  'page/graph.js',
  'page/table.js',
  'page/app.js',
)
library_sources += custom_target(
  'flame_page_parts',
  input: page_files,
  output: 'flame_page_parts.c',
  command: [find_program('python3'), files('page/embed.py'), '@INPUT0@', '@OUTPUT@'],
)
