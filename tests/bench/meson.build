executable('bench-stages', 'stages.cpp', dependencies: core)
