// Questions about all elements of a container. std::ranges has them too, but not in the libc++ that
// comes with clang 14 and 15.
#pragma once

#include <algorithm>
#include <iterator>

namespace ptwt {

template <class Container, class Test>
bool all_of(const Container& elements, Test test) {
  return std::all_of(std::begin(elements), std::end(elements), test);
}

template <class Container, class Test>
bool any_of(const Container& elements, Test test) {
  return std::any_of(std::begin(elements), std::end(elements), test);
}

}  // namespace ptwt
