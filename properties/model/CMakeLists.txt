target_link_libraries(opconform_properties PRIVATE $<BUILD_INTERFACE:onnx>)
