# libfabric is loaded when it is first used, so a build needs only its headers.
if(has_fabric)
  set(fabric domain.cpp endpoint.cpp fabric.cpp fabric_link.cpp inboxes.cpp library.cpp messages.cpp
    provider.cpp queue.cpp registration_cache.cpp rma_endpoint.cpp stream.cpp
    unmap_monitor.cpp wakeup.cpp)
  target_include_directories(rondo_runtime SYSTEM PRIVATE "${FABRIC_INCLUDE_DIR}")
else()
  set(fabric absent.cpp)
endif()
list(TRANSFORM fabric PREPEND net/fabric/)
rondo_units(rondo_runtime fabric)
