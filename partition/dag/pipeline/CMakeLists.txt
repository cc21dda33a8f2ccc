set(running feeder.cpp pipeline.cpp stage.cpp)
set(preparing inputs.cpp report.cpp stored_plan.cpp wiring.cpp)

rondo_room(pipeline)
rondo_units(rondo_pipeline running preparing)
target_link_libraries(rondo_pipeline PUBLIC rondo::collectives rondo::dag
  PRIVATE fmt::fmt "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
# The time goes to ONNX Runtime.
target_compile_options(rondo_pipeline PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Checked>:-O0>)
