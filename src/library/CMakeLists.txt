file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(leafd_shared SHARED ${sources})
add_library(leafd::leafd ALIAS leafd_shared)
set_target_properties(leafd_shared PROPERTIES
  OUTPUT_NAME leafd EXPORT_NAME leafd VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_libraries(leafd_shared PRIVATE leafd_node)
target_link_options(leafd_shared PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(leafd_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

install(TARGETS leafd_shared EXPORT leafd
  LIBRARY COMPONENT libleafd0 NAMELINK_COMPONENT libleafd-dev
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libleafd-dev)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/leafd TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leafd)
write_basic_package_version_file(leafd-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT leafd NAMESPACE leafd:: FILE leafd-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/leafd-config-version.cmake DESTINATION ${package_dir})

# The file finds the others from its own place, so that any prefix can be chosen when installing.
file(RELATIVE_PATH include_dir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(leafd.pc.in leafd.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/leafd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
