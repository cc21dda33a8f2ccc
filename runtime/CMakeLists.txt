set(tasks
  concurrency.cpp error.cpp future.cpp handle.cpp offload.cpp task.cpp
  detail/engine.cpp detail/log.cpp detail/loop.cpp detail/permits.cpp detail/scope.cpp
  detail/unobserved.cpp detail/wait_monitor.cpp
  actor/actors.cpp actor/calls.cpp actor/cell.cpp actor/courier.cpp actor/drain.cpp actor/parcel.cpp
  actor/remote.cpp actor/warden.cpp wire/schema.cpp wire/stream.cpp)
set(drivers
  background_rank.cpp polled_rank.cpp run.cpp
  detail/driver.cpp detail/executor.cpp detail/foreign_operation.cpp detail/hosted.cpp
  launch/affinity.cpp launch/coordinator.cpp transport/fork_lock.cpp transport/socket.cpp)
set(joining
  launch/detection.cpp launch/loss_note.cpp launch/node_lines.cpp launch/pmix.cpp
  launch/environment.cpp launch/machine.cpp launch/meeting.cpp launch/membership.cpp
  launch/local_secret.cpp launch/settings.cpp launch/store_keys.cpp
  transport/handshake.cpp transport/mesh.cpp)
set(links
  transport/farewell.cpp transport/frame_buffer.cpp transport/region.cpp transport/router.cpp
  transport/shm_link.cpp transport/tcp_link.cpp)
set(simulator sim/simulate.cpp sim/wires.cpp sim/world.cpp)

rondo_room(runtime detail/trace.cpp)
rondo_units(rondo_runtime tasks drivers joining links simulator)
target_include_directories(rondo_runtime SYSTEM PUBLIC "$<BUILD_INTERFACE:${ASIO_INCLUDE_DIR}>")
target_link_libraries(rondo_runtime
  PUBLIC Threads::Threads
  PRIVATE fmt::fmt PkgConfig::sodium "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
# Asio 1.22 picks its allocator by the order of includes, so two files can disagree on how to free.
target_compile_definitions(rondo_runtime PUBLIC ASIO_DISABLE_STD_ALIGNED_ALLOC)
# The libraries hold a copy of Asio under other names, which cannot be taken for a host's.
set(private_asio ASIO_NO_DEPRECATED asio=rondo_asio asio_signal_handler=rondo_asio_signal_handler
  asio_detail_posix_thread_function=rondo_asio_thread_function)
target_compile_definitions(rondo_runtime PRIVATE ${private_asio})
add_subdirectory(launch)
include(transport/fabric/sources.cmake)
