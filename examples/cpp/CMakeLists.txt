# From the root of the checkout:
#   ./install --prefix ~/.local
#   cmake -S examples/cpp -B examples/cpp/build -DCMAKE_PREFIX_PATH=~/.local
#   cmake --build examples/cpp/build && examples/cpp/build/control
cmake_minimum_required(VERSION 3.20)
project(rtrv_example LANGUAGES CXX)

find_package(rtrv REQUIRED)
find_package(Threads REQUIRED)

add_executable(control main.cpp)
target_compile_features(control PRIVATE cxx_std_17)
target_compile_options(control PRIVATE -Wall -Wextra -pedantic)
target_link_libraries(control PRIVATE rtrv::rtrv Threads::Threads)
rtrv_add_spec(control control.rtrv)

enable_testing()
add_test(NAME catches_the_hang COMMAND control)
