// The second half of a slide of tiles_up.cuh: the lines are filtered along x, and stored.
// arguments.h describes the family, and up_tile.cuh the folds.
#pragma once

#include "cascade/cuda/tiles/up_tile.cuh"

namespace ptwt {

// One thread's sample along x, which it makes for every line of a slide. Its *window* is F/2
// coefficients of each band, and its parity selects the half of the taps that meet them.
template <class Shape, bool kFolds>
class LinesUp {
  using Signal = typename Shape::Signal;
  using Real = typename Shape::Real;
  using X = typename Shape::X;
  static constexpr int kEdge = X::kLength / 2;
  static constexpr int kLines = Shape::kPlanes * Shape::kRows;
  static constexpr int kNext = 2 * Shape::kLanes;  // from a coefficient to the next along a line
  static_assert(kLines <= 8);

  // The fold of one margin onto a sample, in 16 bits that are not all 0. A sample that lies in both
  // zones has two, in one word.
  struct Fold {
    static constexpr int kEntryBits = 6;
    static constexpr int kBias = 512;
    static_assert(2 * X::kLength <= 1 << kEntryBits && Shape::kColumns < kBias);

    unsigned bits;

    PTWT_INLINE static unsigned pack(int entry, int distance) {
      return (distance + kBias) << kEntryBits | entry;
    }
    // The sample's index in the zone, plus F if that is the right zone.
    PTWT_INLINE int entry() const { return bits % (1 << kEntryBits); }
    // How many coefficients after the start of the sample's window the edge begins.
    PTWT_INLINE int distance() const {
      return static_cast<int>(bits % 65536 >> kEntryBits) - kBias;
    }
  };

 public:
  // Fills the thread's entries of LineSeats, but for those of the folds.
  PTWT_INLINE explicit LinesUp(const TileUp<Shape>& tile) : tile_(tile) {
    const int thread = thread_index();
    seats_.column[thread] = tile.share.template origin<Signal>(
        tile.arguments.signal, seat_.item, seat_.lane, is_active_ ? sample_ : 0);
    seats_.place[thread] =
        is_active_ ? tile.place_of(seat_.item, seat_.index / 2, 0, seat_.lane) : 0;
    seats_.taps[thread] = seat_.index % 2;
    int planes = 0;
#pragma unroll
    for (int i = 0; i < Shape::kPlanes; ++i) {
      planes |= (is_active_ && tile.z.has(tile.z.first + i)) << i * Shape::kRows;
    }
    seats_.planes[thread] = planes;
  }

  // Prepares the folds onto the thread's sample. The tables have to be filled by now. In each slide
  // the block waits for the threads that fold. So the weights of all edge coefficients that lie
  // within the sample's window are added to a set of taps of its own, and then cost nothing.
  PTWT_INLINE void find_folds() const {
    const int thread = thread_index();
    const unsigned folds = is_active_ ? own_folds() : 0;
    seats_.folds[thread] = folds;
    seats_.far[thread] = 0;
    if (folds == 0) return;
    const int own = 2 + Fold{folds}.entry();
    seats_.taps[thread] = own;

    // Start from the plain taps. All items and lanes share the set, and one of their threads writes
    // it.
    auto& taps = tile_.tables.x_taps;
    const bool is_writer = seat_.item == 0 && seat_.lane == 0;
#pragma unroll
    for (int j = 0; j < kEdge; ++j) {
      if (is_writer) taps[own][j] = taps[seat_.index % 2][j];
    }

    // Add the weights that lie within the window, and note the others for filter().
    unsigned far = 0;
#pragma unroll 1
    for (int shift = 0; shift < 32 && folds >> shift; shift += 16) {
      const Fold fold{folds >> shift};
#pragma unroll
      for (int i = 0; i < kEdge; ++i) {
        const FoldWeight<Real> weight = tile_.x.row(2 * i)[fold.entry()];
        const int j = fold.distance() + i;
        if (!is_below(j, kEdge)) {
          far |= weight.is_present << (shift + i);
        } else if (is_writer) {
          taps[own][j].value[0] += weight.low;
          taps[own][j].value[1] += weight.high;
        }
      }
    }
    seats_.far[thread] = far;
  }

  // The entries of LineSeats that filter() needs first. The kernel reads them before the barrier,
  // so that they have arrived when the barrier opens.
  struct Start {
    unsigned planes;
    unsigned taps;
    unsigned place;
    unsigned far;
  };
  PTWT_INLINE Start start() const {
    const int thread = thread_index();
    return {seats_.planes[thread], seats_.taps[thread], seats_.place[thread],
            kFolds ? seats_.far[thread] : 0};
  }

  // Makes and stores the thread's sample in all lines of a slide.
  PTWT_INLINE void filter(int slide, Start start) const {
    if (start.planes == 0 || tile_.first_made(slide) + Shape::Y::kPairs <= 0) return;
    const int thread = thread_index();

    // Filter the window.
    const auto& taps = tile_.tables.x_taps[start.taps];
    const Real* window = Shape::line(slide, 0, 0) + start.place;
    Real sums[kLines] = {};
#pragma unroll
    for (int j = 0; j < kEdge; ++j) {
      const Vector<Real, 2> pair = taps[j];
      add(sums, window + j * kNext, pair.value[0], pair.value[1]);
    }

    // Add the edge coefficients that lie outside it.
#pragma unroll 1
    for (unsigned far = start.far; far; far &= far - 1) {
      const int bit = lowest_bit(far);
      const Fold fold{seats_.folds[thread] >> (bit & 16)};
      const FoldWeight<Real> weight = tile_.x.row(2 * (bit & 15))[fold.entry()];
      add(sums, window + (fold.distance() + (bit & 15)) * kNext, weight.low, weight.high);
    }
    store_lines(sums, opaque(seats_.column[thread]), tile_.first_row(slide), start.planes);
  }

 private:
  // The folds onto the thread's sample, or 0 if it lies in no zone.
  PTWT_INLINE unsigned own_folds() const {
    unsigned folds = 0;
#pragma unroll
    for (int side = kLeft; side <= kRight; ++side) {
      const int index = tile_.x.axis.zone_index(side, sample_);
      if (!tile_.x.folds(side) || index >= X::kLength) continue;
      folds = folds << 16 |
              Fold::pack(side * X::kLength + index, tile_.edge_index(side) - seat_.index / 2);
    }
    return folds;
  }

  // Adds one coefficient of both bands, times its taps, to the sum of each line.
  PTWT_INLINE static void add(Real (&sums)[kLines], const Real* coefficient, Real low, Real high) {
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      Real bands[2];
      read_window<Shape::kLanes>(bands, coefficient + i * Shape::kColumns);
      sums[i] += X::term(low, bands[0]);
      sums[i] += X::term(high, bands[1]);
    }
  }

  // Stores the sums of those lines that belong to the tile. The slide's rows begin at sample `y`.
  PTWT_INLINE void store_lines(const Real (&sums)[kLines], Signal* column, int y,
                               unsigned planes) const {
    const unsigned y_stride = tile_.arguments.signal.stride[kY];
    const unsigned z_stride = tile_.arguments.signal.stride[kZ];
    const unsigned corner = y * y_stride + tile_.z.first * z_stride;
    const auto rows_before = [&](int end) {
      return (1u << lesser(greater(end - y, 0), Shape::kRows)) - 1;
    };
    // The product repeats the mask of the tile's rows for each plane that is stored.
    const unsigned lines =
        planes * (rows_before(tile_.y.end) - rows_before(greater(tile_.y.first, 0)));
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      const unsigned offset = corner + i % Shape::kRows * y_stride + i / Shape::kRows * z_stride;
      store_if(lines >> i & 1, column, offset, sums[i]);
    }
  }

  const TileUp<Shape>& tile_;
  LineSeats<Signal, Shape::kColumns>& seats_ = tile_.tables.seats;
  const Seat<Shape::kLanes> seat_{tile_.share, tile_.arguments.results_per_item, 1};
  const int sample_ = tile_.x.first + seat_.index;
  const bool is_active_ = seat_.is_taken && tile_.x.has(sample_);
};

}  // namespace ptwt
