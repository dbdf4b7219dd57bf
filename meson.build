project('exportserde', 'cpp', version: '1.0.0', license: 'MIT', meson_version: '>=0.61')

# The library alone; CMake builds the command-line program and the tests. Consumers choose cpp_std=c++20 or later.
exportserde_dep = declare_dependency(
  include_directories: include_directories('include'),
  dependencies: dependency('boost', version: '>=1.81'),
)
meson.override_dependency('exportserde', exportserde_dep)

if not meson.is_subproject()
  install_subdir('include', install_dir: get_option('includedir'), strip_directory: true)
  import('pkgconfig').generate(
    name: 'exportserde',
    description: 'Reads, writes, verifies and converts PyTorch exported programs',
    install_dir: get_option('datadir') / 'pkgconfig',
  )
endif
