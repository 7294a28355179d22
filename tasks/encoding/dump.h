// Encodings for people to read: a table of fields, and the fields in which two encodings differ.
#pragma once

#include "tasks/encoding/layout.h"

namespace hcclsim::encoding {

using Layouts = std::span<const Layout* const>;

// A table for each of the entries in `bytes`. Faulty entries are shown too, with the faults marked.
std::string Dump(Layouts layouts, ByteSpan bytes);

// One line for each differing field, such as "length is 8, expected 4"; none if the bytes are
// equal.
std::vector<std::string> DifferingFields(Layouts layouts, ByteSpan actual, ByteSpan expected);

// Every layout as a Markdown table.
std::string ReferenceTables();

}  // namespace hcclsim::encoding
