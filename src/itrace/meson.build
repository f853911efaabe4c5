# Zydis is opened at run time, by the name of the release whose headers are compiled in. Debian has
# none for big-endian machines.
if cc.has_header('Zydis/Zydis.h', required: host_machine.endian() == 'little')
  zydis_version = cc.get_define('ZYDIS_VERSION', prefix: '#include <Zydis/Zydis.h>').split('0x')[1]
  add_project_arguments(
    '-DPM_ZYDIS_LIBRARY="libZydis.so.@0@.@1@"'.format(
      zydis_version.substring(0, 4).to_int(),
      zydis_version.substring(4, 8).to_int(),
    ),
    language: 'c',
  )
  library_dependencies += dependency('dl')
endif
