project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

library = get_option('separate') ? 'exportserde-compiled' : 'exportserde'
executable('consumer', 'consumer.cpp', dependencies: dependency(library, fallback: 'exportserde'))
