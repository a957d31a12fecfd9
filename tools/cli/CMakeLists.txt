# Everything but main() is one library, so that tests can link its pure parts. A folder with a
# CMakeLists.txt of its own adds what it needs to that target.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(tf_cli STATIC ${sources})
target_include_directories(tf_cli PUBLIC . ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(tf_cli PUBLIC PkgConfig::JANSSON Threads::Threads)

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
    cmake_path(GET part PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()

if(TARGET taskforge_static)
    target_link_libraries(tf_cli PUBLIC taskforge_static)
    add_executable(tf-cli main.c)
    target_link_libraries(tf-cli PRIVATE tf_cli)
endif()
