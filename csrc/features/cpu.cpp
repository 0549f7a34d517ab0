// A thread takes whole rows. Each sum is a pass of its own over a row in the cache, and only the
// sums that the wanted statistics need are made. The vectors have 16 bytes, which every instruction
// set offers.
#include "features/cpu.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "common/algorithms.hpp"
#include "cpu/threads.hpp"
#include "features/columns.hpp"

namespace ptwt::cpu {
namespace {

// The statistics of one row of one band.
template <class Real>
class Row {
  using Word = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  using Vector [[gnu::vector_size(16)]] = Real;
  using Words [[gnu::vector_size(16)]] = Word;
  static constexpr int kLanes = 16 / sizeof(Real);
  // Blocks of this many values are summed in their own precision, and their sums in double.
  static constexpr int64 kBlock = 256;
  // A sum of squares below this counts as 0.
  static constexpr Real kLeastNormal = std::numeric_limits<Real>::min();
  // The value of a statistic that divides by a sum of squares that has overflowed.
  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

 public:
  // If the values need another unit, they are converted into `spare`.
  Row(const Real* values, int64 count, std::vector<Real>& spare)
      : values_(values), count_(count), energy_(energy()) {
    constexpr double kLargest = std::numeric_limits<Real>::max();
    const Real unit = unit_for(static_cast<Real>(lesser(energy_, kLargest)));
    if (unit == 1 || (energy_ == 0 && largest() == 0)) return;
    spare.resize(count);
    std::transform(values, values + count, spare.begin(), [=](Real x) { return x * (1 / unit); });
    values_ = spare.data();
    energy_ = energy();
    unit_ = unit;
  }

  double norm() const { return std::sqrt(energy_) * unit_; }

  double statistic(int which) {
    const auto count = static_cast<double>(count_);
    switch (which) {
      case kEnergy:
        return energy_ * unit_ * unit_;
      case kRelativeEnergy:
        return 0;  // compare_bands fills it in
      case kMean:
        return (moments().centre + static_cast<double>(moments().offset)) * unit_;
      case kMeanAbs:
        return sum([](Vector x) { return magnitude(x); }) / count * unit_;
      case kStd:
        return std::sqrt(moments().variance) * unit_;
      case kRms:
        return std::sqrt(energy_ / count) * unit_;
      case kSkew:
        return mean_of_scores([](Vector z) { return z * z * z; }, 0);
      case kKurtosis:
        return mean_of_scores([](Vector z) { return z * z * (z * z); }, 3);
      case kEntropy:
        return entropy();
      // Comparisons pass over a NaN, so the maximum and the crossings take it from the energy.
      case kMaxAbs:
        return std::isnan(energy_) ? energy_ : largest() * unit_;
      default:
        return std::isnan(energy_) ? energy_ : crossings();
    }
  }

 private:
  struct Moments {
    Real centre;  // the mean, rounded
    Real offset;  // the mean less the centre, which keeps what the rounding lost
    double variance;
  };

  static Vector load(const Real* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }

  // Loads a row that is shorter than a vector into the last lanes of one.
  Vector load_all() const {
    Vector vector = {};
    for (int64 i = 0; i < count_; ++i) vector[kLanes - count_ + i] = values_[i];
    return vector;
  }

  static Vector magnitude(Vector x) { return Vector(Words(x) & (~Word{0} >> 1)); }

  // The natural logarithm of positive normal numbers. It writes x as 2^e * m with m between
  // sqrt(1/2) and sqrt(2), and sums the series of ln m = 2 atanh((m - 1) / (m + 1)).
  static Vector logarithm(Vector x) {
    constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
    constexpr Word kOne = std::bit_cast<Word>(Real(1));
    constexpr Word kLeast = std::bit_cast<Word>(std::numbers::sqrt2_v<Real> / 2);
    constexpr Real kWhole = Word{1} << kFraction;  // its last bit is worth 1
    constexpr int kTerms = sizeof(Real) == 4 ? 5 : 10;

    // Split x into e and m. Putting the bits of e into the last places of kWhole converts them to a
    // floating-point number.
    const Words biased = (Words(x) + (kOne - kLeast)) >> kFraction;
    const Vector exponent =
        Vector(biased | std::bit_cast<Word>(kWhole)) - (kWhole + (kOne >> kFraction));
    const Vector mantissa = Vector(Words(x) - (biased << kFraction) + kOne);

    // Sum the series by Horner's rule.
    const Vector ratio = (mantissa - 1) / (mantissa + 1);
    const Vector square = ratio * ratio;
    Vector series = Vector{} + Real(2) / (2 * kTerms - 1);
#pragma GCC unroll 10
    for (int k = kTerms - 2; k >= 0; --k) series = series * square + Real(2) / Real(2 * k + 1);
    return exponent * std::numbers::ln2_v<Real> + ratio * series;
  }

  // Adds up term(x) over the row. `term` takes and returns a vector.
  template <class Term>
  double sum(Term term) const {
    double total = 0;
    // Two sums take turns, so that an addition need not wait for the one before it.
    const int64 whole = count_ - count_ % (2 * kLanes);
    for (int64 start = 0; start < whole; start += kBlock) {
      Vector even = {};
      Vector odd = {};
      for (int64 i = start; i < lesser(start + kBlock, whole); i += 2 * kLanes) {
        even += term(load(values_ + i));
        odd += term(load(values_ + i + kLanes));
      }
      even += odd;
      for (int lane = 0; lane < kLanes; ++lane) total += even[lane];
    }
    // The last vector ends with the row. Its lanes that were counted already are left out.
    for (int64 next = whole; next < count_; next += kLanes) {
      const int64 start = lesser(next, count_ - kLanes);
      const Vector terms = term(start < 0 ? load_all() : load(values_ + start));
      for (int lane = 0; lane < kLanes; ++lane) total += start + lane < next ? 0 : terms[lane];
    }
    return total;
  }

  double energy() const {
    return sum([](Vector x) { return x * x; });
  }

  // Works out the mean and the variance when they are first needed. The deviations of a constant
  // row from its rounded mean are small and equal, so its variance is exactly 0.
  const Moments& moments() {
    if (!std::exchange(has_moments_, true)) {
      const auto count = static_cast<double>(count_);
      const auto centre = static_cast<Real>(sum([](Vector x) { return x; }) / count);
      const double offset = sum([=](Vector x) { return x - centre; }) / count;
      const double squares = sum([=](Vector x) { return (x - centre) * (x - centre); }) / count;
      moments_ = {centre, static_cast<Real>(offset), greater(squares - offset * offset, 0.0)};
    }
    return moments_;
  }

  // Returns the mean of power(z) over the standard scores z, less `normal`, which is that mean for
  // a normal distribution. A constant row gives 0.
  template <class Power>
  double mean_of_scores(Power power, double normal) {
    const Moments own = moments();
    if (own.variance < kLeastNormal) return 0;
    if (std::isinf(own.variance)) return kUnknown;
    const auto scale = static_cast<Real>(1 / std::sqrt(own.variance));
    const double total =
        sum([=](Vector x) { return power((x - own.centre - own.offset) * scale); });
    return total / static_cast<double>(count_) - normal;
  }

  double entropy() {
    if (energy_ < kLeastNormal) return 0;
    if (energy_ > std::numeric_limits<Real>::max()) return kUnknown;
    const auto scale = static_cast<Real>(1 / energy_);
    const double total = sum([=](Vector x) {
      const Vector share = x * scale * x;
      return share * logarithm(share + kLeastNormal);
    });
    return greater(0 - total, 0.0);
  }

  double largest() const {
    Vector most = {};
    int64 i = 0;
    for (; i + kLanes <= count_; i += kLanes) {
      const Vector next = magnitude(load(values_ + i));
      most = next > most ? next : most;
    }
    Real result = 0;
    for (int lane = 0; lane < kLanes; ++lane) result = greater<Real>(result, most[lane]);
    for (; i < count_; ++i) result = greater(result, std::abs(values_[i]));
    return result;
  }

  double crossings() const {
    int64 count = 0;
    for (int64 i = 1; i < count_; ++i) count += (values_[i - 1] < 0) != (values_[i] < 0);
    return static_cast<double>(count);
  }

  const Real* values_;
  int64 count_;
  double energy_;
  double unit_ = 1;  // of the values: see unit_for
  bool has_moments_ = false;
  Moments moments_ = {};
};

// Fills the rows of the table from `begin` up to `end`.
template <class Real>
void tabulate_rows(int64 begin, int64 end, const Sizes& lengths, int64 stacked,
                   const std::vector<int>& statistics, float rounding,
                   const std::vector<std::uintptr_t>& addresses) {
  const Columns columns = columns_of(statistics, 0);
  const int band_stride = static_cast<int>(statistics.size());
  const int64 bands = std::ssize(lengths) * stacked;
  const bool compares = any_of(statistics, needs_all_bands);
  std::vector<Real> norms(bands);
  std::vector<Real> spare;
  for (int64 index = begin; index < end; ++index) {
    Real* const first = reinterpret_cast<Real*>(addresses.back()) + index * bands * band_stride;
    Real* cell = first;
    Real* norm = norms.data();
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      for (int64 band = index * stacked; band < (index + 1) * stacked; ++band) {
        const Real* values = reinterpret_cast<const Real*>(addresses[i]) + band * lengths[i];
        Row<Real> row(values, lengths[i], spare);
        for (const int each : statistics) *cell++ = static_cast<Real>(row.statistic(each));
        if (compares) *norm++ = static_cast<Real>(row.norm());
      }
    }
    if (compares) {
      compare_bands(first, bands, band_stride, columns, Real(rounding),
                    [&](int64 band) { return norms[band]; });
    }
  }
}

}  // namespace

void tabulate(ScalarType scalar, int64 rows, const Sizes& lengths, int64 stacked,
              const std::vector<int>& statistics, float rounding,
              const std::vector<std::uintptr_t>& addresses, int threads) {
  if (scalar_bytes(scalar) != real_bytes(scalar) || addresses.size() != lengths.size() + 1 ||
      any_of(lengths, [](int64 length) { return length < 1; }) || stacked < 1) {
    throw std::invalid_argument("the type or the bands cannot make a table");
  }
  const auto work = scalar == ScalarType::kDouble ? tabulate_rows<double> : tabulate_rows<float>;
  const int64 elements = rows * stacked * std::accumulate(lengths.begin(), lengths.end(), int64{0});
  share_out(rows, elements, threads, [&](int64 begin, int64 end) {
    work(begin, end, lengths, stacked, statistics, rounding, addresses);
  });
}

}  // namespace ptwt::cpu
