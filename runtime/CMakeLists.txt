rondo_room(runtime
  asio.cpp async_run.cpp background_rank.cpp concurrency.cpp error.cpp handle.cpp offload.cpp
  polled_rank.cpp run.cpp
  actor/actors.cpp actor/calls.cpp actor/cell.cpp actor/courier.cpp actor/parcel.cpp actor/remote.cpp
  detail/driver.cpp detail/engine.cpp detail/log.cpp detail/loop.cpp detail/permits.cpp
  detail/scope.cpp detail/trace.cpp
  launch/coordinator.cpp launch/environment.cpp launch/machine.cpp launch/meeting.cpp
  launch/membership.cpp launch/settings.cpp
  sim/simulate.cpp sim/wires.cpp sim/world.cpp
  transport/frame_buffer.cpp transport/handshake.cpp transport/mesh.cpp transport/router.cpp
  transport/shm_link.cpp transport/socket.cpp transport/tcp_link.cpp
  wire/stream.cpp)
target_include_directories(rondo_runtime SYSTEM PUBLIC "$<BUILD_INTERFACE:${ASIO_INCLUDE_DIR}>")
target_link_libraries(rondo_runtime
  PUBLIC Threads::Threads
  PRIVATE fmt::fmt PkgConfig::sodium "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
add_subdirectory(launch)
