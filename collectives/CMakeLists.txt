# As one unit, so that a small call's many short functions can be inlined.
file(GLOB calls CONFIGURE_DEPENDS actor/*.cpp algorithms/*.cpp group/*.cpp shm/*.cpp)
file(GLOB others CONFIGURE_DEPENDS *.cpp agreement/*.cpp elastic/*.cpp p2p/*.cpp)
list(APPEND others kernels/definition.cpp kernels/integer_average.cpp)

rondo_room(collectives kernels/kernels.cpp)
rondo_units(rondo_collectives calls others)
target_link_libraries(rondo_collectives PUBLIC rondo::topology PRIVATE fmt::fmt hwy::hwy)
# Guards against speculation make every indirect jump slow, and a small call has a dozen switches.
target_compile_options(rondo_collectives PRIVATE -fno-jump-tables)
