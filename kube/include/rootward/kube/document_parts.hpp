// parse_documents for a text of any length: it holds about a block of it at a time. It also passes
// over the warnings that were saved along with kubectl's output.
#pragma once

#include <functional>

#include "rootward/kube/documents.hpp"
#include "rootward/kube/long_text.hpp"

namespace rootward {

// A whole document, or a long list with only some of its items.
struct DocumentPart {
  Json json;
  std::size_t document = 0;    // counted from 1
  std::size_t first_item = 0;  // how many of the list's items came in earlier parts
};

// An array, or a list as kubectl or an API server writes it. A custom kind's name may end in "List"
// too, but then it has a name of its own.
bool is_list(const Json& document);

// An Error from `visit` ends the visits, but is thrown only if the rest of the text is valid: what
// looks wrong with a document may be only that the text is broken further on.
void each_document_part(const LongText& bytes, RepeatedKeys repeated,
                        const std::function<void(DocumentPart&)>& visit);

}  // namespace rootward
