// What the extension needs of a compiler and its library. check_compiler.cmake tries to build this.
#include <bit>
#include <numbers>
#include <span>

typedef float Vector __attribute__((vector_size(16)));

int main(int count, char** arguments) {
  const Vector vector = Vector{} + std::numbers::pi_v<float>;
  const __int128 wide = std::bit_cast<unsigned>(vector[0]);
  return static_cast<int>(wide / std::span(arguments, count).size());
}
