# The clang, MinGW headers and C++ library of the ziglang wheel, whose program ZIG names. Clang, because MinGW's
# GCC does not align the stack for AVX.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER "${ZIG}" cc -target x86_64-windows-gnu)
set(CMAKE_CXX_COMPILER "${ZIG}" c++ -target x86_64-windows-gnu)
set(CMAKE_RC_COMPILER "${ZIG}")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG)

# Zig compiles its runtime at the first link, once for each kind of program. So CMake must try no link of its own.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=all")
set(CMAKE_CXX_FLAGS_INIT "-g0 -fno-sanitize=all")
set(CMAKE_C_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_C_COMPILER_FORCED ON)
set(CMAKE_CXX_COMPILER_FORCED ON)
