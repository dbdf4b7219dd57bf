project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

executable('consumer', 'consumer.cpp', dependencies: dependency('exportserde'))
