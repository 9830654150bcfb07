cmake_minimum_required(VERSION 3.20)
project(lkcat_ros)

set(message_packages action_msgs geometry_msgs sensor_msgs std_msgs)
foreach(dependency ament_cmake ament_cmake_python rosidl_default_generators ${message_packages})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# rosidl exports NumPy's include folder, which CMake refuses when the environment lies in the checkout.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  get_target_property(includes ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py
    PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:$<$<BOOL:${includes}>:${includes}>>")
endif()

# rosidl makes the Python package lkcat_ros and its __init__.py; the node's modules are added to it.
ament_python_install_package(lkcat)
install(DIRECTORY lkcat_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/lkcat_ros PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/categorizer scripts/fetch scripts/lkcat scripts/play_bag scripts/prepare_robot
  DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES pyproject.toml DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
