// The crew of the CPU, which is one thread. ../sweep.h says what a crew is.
#pragma once

#include "common/portable.h"

// This tells the compiler that the turns of the following loop do not depend on each other.
#ifdef __clang__
#define PTWT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
// The actions join conditions with & and | on purpose, so that they take no branch.
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#else
#define PTWT_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ptwt::actions {

template <class Real>
struct ThreadCrew {
  using Sum = double;

  template <int kWeight = 1, class Load, class Use>
  static void for_each(int count, Load load, Use use) {
    for (int i = 0; i < count; ++i) use(i, load(i));
  }

  template <class Visit>
  static void for_each(int count, Visit visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }

  // The tests of a block are vectorised, and most blocks need nothing else.
  template <class Load, class Test, class Use>
  static void for_each_if(int count, Load load, Test test, Use use) {
    constexpr int kBlock = 32;
    int first = 0;
    for (; first + kBlock <= count; first += kBlock) {
      int passes[kBlock], found = 0;
      for (int i = 0; i < kBlock; ++i) found += passes[i] = test(load(first + i));
      for (int i = 0; found > 0; ++i) {
        if (passes[i]) use(first + i, load(first + i)), --found;
      }
    }
    for (int i = first; i < count; ++i) {
      if (test(load(i))) use(i, load(i));
    }
  }

  template <class Load, class Use>
  static void map(int count, Load load, Use use) {
    PTWT_INDEPENDENT
    for (int i = 0; i < count; ++i) use(i, load(i));
  }

  // A compiler may not reorder a sum. So we keep a block of terms, and add them up in columns.
  template <class Load, class Use>
  static Sum sum(int count, Load load, Use use) {
    constexpr int kBlock = 512, kColumns = 16;
    Sum sum = 0;
    for (int first = 0; first < count; first += kBlock) {
      Real terms[kBlock], columns[kColumns] = {};
      const int size = lesser(kBlock, count - first), whole = size / kColumns * kColumns;
      PTWT_INDEPENDENT
      for (int i = 0; i < size; ++i) terms[i] = use(first + i, load(first + i));
      for (int i = 0; i < whole; i += kColumns) {
        for (int j = 0; j < kColumns; ++j) columns[j] += terms[i + j];
      }
      for (int i = whole; i < size; ++i) sum += terms[i];
      for (int j = 0; whole > 0 && j < kColumns; ++j) sum += columns[j];
    }
    return sum;
  }

  static Sum total(Sum own) { return own; }
  static bool is_leader() { return true; }
};

}  // namespace ptwt::actions
