// Answers a ConversionReview. It holds one object at a time as a tree, since a review may carry a
// whole list. Pure.
#pragma once

#include <string_view>

#include "rootward/admission/conversion.hpp"

namespace rootward::admission::detail {

struct ConversionAnswer {
  std::string body{};
  std::string failure{};  // the message in it, if it is a failure
};

// Fails the review if the answer would be over `most_bytes`. Throws Error (BadInput) if `review` is
// not one that can be answered at all.
ConversionAnswer answer_conversion(std::string_view review,
                                   const std::vector<Conversion>& conversions,
                                   std::size_t most_bytes);

}  // namespace rootward::admission::detail
