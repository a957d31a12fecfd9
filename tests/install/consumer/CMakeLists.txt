# A project of its own, built against an installed TaskForge.
cmake_minimum_required(VERSION 3.24)
project(Consumer LANGUAGES C CXX)
find_package(TaskForge REQUIRED)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(from-cxx hello.cc)
target_link_libraries(from-cxx PRIVATE TaskForge::taskforge)

add_executable(from-archive hello.c)
target_link_libraries(from-archive PRIVATE TaskForge::taskforge_static)
