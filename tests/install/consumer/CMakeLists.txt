cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(gpuprof 1.1 REQUIRED)
message(STATUS "Found gpuprof ${gpuprof_VERSION}")
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE gpuprof::gpuprof)
