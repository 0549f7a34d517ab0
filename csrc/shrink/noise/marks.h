// *Marks* are a bit for each entry of a grid. They are made and eroded a word at a time, as
// ptwt_fast/_transforms/denoising/marks.py does with booleans.
#pragma once

#include "shrink/noise/arguments.h"

namespace ptwt::shrink {

// Bit i of word w of a line is the mark of its entry 32 w + i. The bits beyond a line's end are 0.
struct Marks {
  const Grid& grid;
  unsigned* words;

  // Calls visit(line, x, bit) for the entries of a word, where `bit` is the entry's mask.
  template <class Visit>
  PTWT_INLINE void for_each_entry(int word, Visit visit) const {
    const int line = word / grid.words_per_line(), first = word % grid.words_per_line() * 32;
    PTWT_UNROLL(4)
    for (int i = 0; i < 32; ++i) {
      // Each word begins at another bit, so that the threads of a warp read from different banks.
      const int bit = (i + word) % 32u;
      if (first + bit < grid.length[kX]) visit(line, first + bit, 1u << bit);
    }
  }

  // The mark of the entry with this index in the whole grid.
  PTWT_INLINE bool operator[](int index) const {
    const int x = grid.width.pop(index);
    return words[index * grid.words_per_line() + x / 32] >> x % 32 & 1;
  }

  // Returns those marks of a word that lie in the middle of a box full of marks. The box wraps
  // around the ends. Along an even width, it reaches one entry further up than down.
  PTWT_INLINE unsigned eroded(int word, const Box& box) const {
    unsigned kept = words[word];
    int z = word / grid.words_per_line();
    const int y = grid.height.pop(z), x = word % grid.words_per_line() * 32;
    const auto wrapped = [&](int axis, int middle, int step) {
      const int index = (middle - (box.width[axis] - 1) / 2 + step) % grid.length[axis];
      return index < 0 ? index + grid.length[axis] : index;
    };
    PTWT_UNROLL(1)
    for (int i = 0; kept && i < box.width[kZ] * box.width[kY]; ++i) {
      const int line =
          wrapped(kZ, z, i / box.width[kY]) * grid.length[kY] + wrapped(kY, y, i % box.width[kY]);
      // Along x, 64 marks serve for up to 32 of the box's width. Each turn doubles the width so
      // far.
      PTWT_UNROLL(1)
      for (int done = 0; kept && done < box.width[kX]; done += 32) {
        uint64 window = from(line, wrapped(kX, x, done));
        const int wanted = lesser(box.width[kX] - done, 32);
        for (int width = 1; width < wanted; width *= 2)
          window &= window >> lesser(width, wanted - width);
        kept &= static_cast<unsigned>(window);
      }
    }
    return kept;
  }

 private:
  // The 64 marks of a line from entry x on. The line's start follows its end.
  PTWT_INLINE uint64 from(int line, int x) const {
    const unsigned* own = words + line * grid.words_per_line();
    uint64 window = 0;
    PTWT_UNROLL(1)
    for (int filled = 0; filled < 64;) {
      window |= uint64{own[x / 32] >> x % 32} << filled;
      const int taken = lesser(32 - x % 32, grid.length[kX] - x);
      filled += taken;
      x = x + taken < grid.length[kX] ? x + taken : 0;
    }
    return window;
  }
};

}  // namespace ptwt::shrink
