# One target per folder. A folder includes only folders listed above it; .ci/check-layers reads
# the order from here.
add_subdirectory(base)
add_subdirectory(segment)
add_subdirectory(snowflake)
add_subdirectory(uuid)
add_subdirectory(serial)
add_subdirectory(lock)
add_subdirectory(store)
add_subdirectory(http)
add_subdirectory(api)
add_subdirectory(app)
add_subdirectory(load)

add_custom_target(programs DEPENDS leafd leaf-load)
