// One level down along two axes, with its butterfly and ending. arguments.h describes the kernel.
#pragma once

#include "dualtree/cuda/strip.cuh"

namespace ptwt::dualtree {

template <class Bank, int kRank, int kEndingNumber>
class PlanesDown {
  using Real = typename Bank::Real;
  using Place = Strip<Bank, kRank, true>;
  static constexpr Ending kEnding = static_cast<Ending>(kEndingNumber);
  static constexpr int kGroup = Bank::kGroup, kGroups = Place::kGroups, kCorners = 1 << kRank;

  static constexpr int kColumnWindow = kGroups * kGroup + 2 * Bank::kHalo;

 public:
  // A thread holds about so many values at once. Large cells and gradients count too.
  static constexpr int kValues =
      kColumnWindow + (kRank == 3 || kEnding == Ending::kMagnitudeGradient ? 24 : 0);

  PTWT_INLINE static void run(const PlaneArguments& arguments, const Bank& given) {
    const Place strip(arguments);
    const Bank bank = given.of_item(arguments.taps, strip.exists ? strip.item : 0);
    if (strip.exists) along_y(arguments, bank, strip);
    // Each thread goes on with the columns of its neighbours.
    block_barrier();
    if (strip.exists) along_x(arguments, bank, strip);
  }

 private:
  PTWT_INLINE static Real* shared_row(int slice, int group, int band, int half) {
    const int row = ((slice * kGroups + group) * 2 + band) * 2 + half;
    return reinterpret_cast<Real*>(shared_memory()) + row * kDownThreads;
  }

  PTWT_INLINE static void along_y(const PlaneArguments& arguments, const Bank& bank,
                                  const Place& strip) {
    const Line& x = arguments.x;
    const int sample = x.sample(x.wrap(strip.first_x * kGroup - Bank::kHalo + strip.column));
#pragma unroll
    for (int slice = 0; slice < Place::kSlices; ++slice) {
      Real window[kColumnWindow] = {};
      if (sample >= 0) {
        load_column(window, arguments.y, strip.first_y * kGroup - Bank::kHalo,
                    Strided(strip.signal + slice * strip.slice_stride + sample, x.length));
      }
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        Real pairs[2][2];
        bank.split(pairs, window + group * kGroup);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          shared_row(slice, group, i / 2, i % 2)[thread_index()] = pairs[i / 2][i % 2];
        }
      }
    }
  }

  PTWT_INLINE static void along_x(const PlaneArguments& arguments, const Bank& bank,
                                  const Place& strip) {
    // A strip has kGroup threads for each group of its tile, and they take its rows in turns.
    int first_row = strip.column;
    const int in_tile = arguments.tile_groups.pop(first_row), x = strip.first_x + in_tile;
    if (first_row >= kGroup || x >= strip.x_groups) return;
    const int start = thread_index() - strip.column + in_tile * kGroup;
    const int rows = lesser(kGroups, strip.y_groups - strip.first_y);
    const Channels channels(arguments, strip);

#pragma unroll 1
    for (int row = first_row; row < rows; row += kGroup) {
      const int y = strip.first_y + row;
      const Pooled pooled(channels, arguments, int64{y} * strip.x_groups + x);
#pragma unroll
      for (int y_band = 0; y_band < 2; ++y_band) {
        Real cells[2][kCorners];
#pragma unroll
        for (int pair = 0; pair < kCorners / 2; ++pair) {
          Real window[Bank::kWindow], pairs[2][2];
          read_aligned<kGroup>(window, shared_row(pair / 2, row, y_band, pair % 2) + start);
          bank.split(pairs, window);
#pragma unroll
          for (int i = 0; i < 4; ++i) cells[i / 2][2 * pair + i % 2] = pairs[i / 2][i % 2];
        }
#pragma unroll
        for (int x_band = 0; x_band < 2; ++x_band) {
          const int band = 2 * y_band + x_band;
          if (band == 0 && strip.z_band == 0) {
            store_low(arguments, strip, pooled, y, x, cells[x_band]);
          } else if (kEnding != Ending::kComplex || arguments.high) {
            store_high(arguments, strip, pooled, y, x, band, cells[x_band]);
          }
        }
      }
    }
  }

  // The item's means and magnitudes, or their gradients. Each has one element for a cell.
  struct Channels {
    Real* means;
    Real* magnitudes;
    int64 orientation_stride;

    PTWT_INLINE Channels(const PlaneArguments& arguments, const Place& strip) {
      int entry = strip.item;
      const int64 channel = arguments.channels.pop(entry) * strip.cells;
      const auto start = [&](const ChannelView& view) {
        return static_cast<Real*>(view.data) + entry * view.batch_stride + channel;
      };
      means = start(arguments.means);
      magnitudes = start(arguments.magnitudes);
      orientation_stride = arguments.channels.value * strip.cells;
    }
  };

  // One cell's elements of those. Gradients are all loaded at once, since no load could pass a
  // store.
  struct Pooled {
    Real* mean;
    Real* magnitudes[6];
    Real mean_gradient;
    Real gradients[6];

    PTWT_INLINE Pooled(const Channels& channels, const PlaneArguments& arguments, int64 cell) {
      constexpr bool kLoads = kEnding == Ending::kMagnitudeGradient;
      mean = channels.means + cell;
      mean_gradient = kLoads && arguments.means.data ? load(mean) : 0;
#pragma unroll
      for (int i = 0; i < 6; ++i) {
        magnitudes[i] = channels.magnitudes + cell + i * channels.orientation_stride;
        gradients[i] = kLoads ? load(magnitudes[i]) : 0;
      }
    }
  };

  PTWT_INLINE static void store_low(const PlaneArguments& arguments, const Place& strip,
                                    const Pooled& pooled, int y, int x, Real (&cell)[kCorners]) {
    if constexpr (kEnding == Ending::kMagnitude) {
      if (arguments.means.data)
        return store(pooled.mean, (cell[0] + cell[1] + cell[2] + cell[3]) / 4);
    } else if constexpr (kEnding == Ending::kMagnitudeGradient) {
      if (!arguments.means.data) return;
      cell[0] = cell[1] = cell[2] = cell[3] = pooled.mean_gradient / 4;
    }
#pragma unroll
    for (int pair = 0; pair < kCorners / 2; ++pair) {
      store_pair(strip.low_pair(y, x, pair), cell[2 * pair], cell[2 * pair + 1]);
    }
  }

  PTWT_INLINE static void store_high(const PlaneArguments& arguments, const Place& strip,
                                     const Pooled& pooled, int y, int x, int band,
                                     const Real (&cell)[kCorners]) {
    Real parts[kCorners];
    to_turns<kRank, Real>(parts, cell);
#pragma unroll
    for (int turn = 0; turn < kCorners / 2; ++turn) {
      const Real re = parts[2 * turn], im = parts[2 * turn + 1];
      if constexpr (kEnding == Ending::kComplex) {
        store_pair(strip.turn(y, x, band, turn), re, im);
      } else {
        const Real bias = static_cast<Real>(arguments.bias);
        const Real radius = square_root(re * re + im * im + bias * bias);
        const int orientation = orientation_of(kRank, band, turn);
        if constexpr (kEnding == Ending::kMagnitude) {
          *pooled.magnitudes[orientation] = radius - bias;
        } else {
          const Real factor = radius == 0 ? 0 : pooled.gradients[orientation] / radius;
          store_pair(strip.turn(y, x, band, turn), re * factor, im * factor);
        }
      }
    }
  }
};

template <class Bank, int kRank, int kEnding>
PTWT_KERNEL(kDownThreads,
            blocks_for<Bank>(kDownThreads, PlanesDown<Bank, kRank, kEnding>::kValues, 4))
planes_down(PTWT_PARAMETER(PlaneArguments) arguments, PTWT_PARAMETER(Bank) bank) {
  wait_for_earlier_kernels();
  PlanesDown<Bank, kRank, kEnding>::run(arguments, bank);
}

}  // namespace ptwt::dualtree
