#include "npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace einloom::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::size_t kLeastBytesToMap = std::size_t{1} << 24;
constexpr std::size_t kMaxHeaderBytes = std::size_t{1} << 20;

// As in "f8". BF16 has none.
std::string type_code(const DataTypeTraits& traits) {
  return traits.long_name[0] + std::to_string(traits.bytes);
}

struct Header {
  std::string descr;
  bool fortran_order;
  std::vector<std::int64_t> shape;
  std::size_t end = 0;  // in the file
};

// The header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::int64_t>> shape;
    parse_list("{", "}", [&] {
      const std::string key = parse_string();
      expect(":");
      if (key == "descr") {
        if (take("[")) {
          reject("it holds a structured array; save one numeric field of it");
        }
        descr = parse_string();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        if (!*fortran_order) {
          expect("False");
        }
      } else if (key == "shape") {
        shape.emplace();
        parse_list("(", ")", [&] { shape->push_back(parse_extent()); });
      } else {
        reject("its header is damaged: it has an unknown key");
      }
    });
    if (!descr || !fortran_order || !shape) {
      reject("its header is damaged: it needs descr, fortran_order and shape");
    }
    return {*descr, *fortran_order, *shape};
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) {
      reject("its header is damaged: expected " + std::string(token));
    }
  }

  template <class Function>
  void parse_list(std::string_view open, std::string_view close, Function parse_item) {
    expect(open);
    while (!take(close)) {
      parse_item();
      if (!take(",")) {
        return expect(close);
      }
    }
  }

  std::string parse_string() {
    const std::string_view quote = take("\"") ? "\"" : "'";
    if (quote == "'") {
      expect(quote);
    }
    std::string text(rest_.substr(0, rest_.find(quote)));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  std::int64_t parse_extent() {
    take("");
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc()) {
      reject(error == std::errc::result_out_of_range ? "size overflow: an extent exceeds 2^63"
                                                     : "its header is damaged: expected an extent");
    }
    rest_.remove_prefix(end - rest_.data());
    return extent;
  }

  std::string_view rest_;
};

std::string read_up_to(const ByteSource& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(bytes.data(), count));
  return bytes;
}

Header read_header(const ByteSource& file) {
  const std::string magic = read_up_to(file, kMagic.size());
  if (magic.starts_with("PK")) {
    reject("it is a zip archive, which is read only from a whole .npz file, and not from a pipe");
  }
  if (magic.starts_with('\x80')) {
    reject("it is a pickle, which einloom never loads; save the array with numpy.save");
  }
  if (!kMagic.starts_with(magic)) {
    reject("it is not a .npy file");
  }
  const auto read = [&](std::size_t count) {
    std::string bytes = read_up_to(file, count);
    if (bytes.size() < count) {
      reject(magic.empty() ? "it is empty" : "it is truncated within its header");
    }
    return bytes;
  };
  const int version = static_cast<unsigned char>(read(2)[0]);
  if (version < 1 || version > 3) {
    reject("it has .npy format version " + std::to_string(version) + "; versions 1 to 3 are read");
  }
  const std::string length_bytes = read(version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (auto byte = length_bytes.rbegin(); byte != length_bytes.rend(); ++byte) {
    length = length << 8 | static_cast<unsigned char>(*byte);
  }
  if (length > kMaxHeaderBytes) {
    reject("its header is damaged: it claims " + std::to_string(length) + " bytes");
  }
  Header header = HeaderParser(read(length)).parse();
  header.end = kMagic.size() + 2 + length_bytes.size() + length;
  return header;
}

std::string code_of(const std::string& descr) {
  return descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
}

DataType parse_type(const std::string& descr) {
  const std::string code = code_of(descr);
  if (const DataTypeTraits* known = find_data_type([&](const DataTypeTraits& traits) {
        return traits.type != DataType::BF16 && type_code(traits) == code;
      })) {
    return known->type;
  }
  if (code.starts_with('O')) {
    reject("it holds pickled Python objects, which einloom never loads");
  }
  reject("its dtype is '" + descr +
         "'; einloom reads bool, integers, float16, float32, float64, complex64 and complex128, so "
         "convert it, as with array.astype('float64')");
}

TensorDescriptor describe(const Header& header, DataType type) {
  if (!header.fortran_order) {
    return {type, header.shape};
  }
  const TensorDescriptor reversed(type, {header.shape.rbegin(), header.shape.rend()});
  return {type, header.shape, {reversed.strides().rbegin(), reversed.strides().rend()}};
}

}  // namespace

StoredArray read_npy(const std::string& name, const ByteSource& source) {
  const Header header = read_header(source);
  const TensorDescriptor tensor = describe(header, parse_type(header.descr));
  const std::size_t element_bytes = size_of(tensor.type());
  const std::size_t bytes = tensor.element_count() * element_bytes;
  const auto check_length = [&](std::size_t available) {
    if (available < bytes) {
      reject("it is truncated: shape " + shape_text(tensor) + " needs " + std::to_string(bytes) +
             " bytes of data, but it has " + std::to_string(available));
    }
  };
  if (source.size) {
    check_length(*source.size - header.end);
  }
  const bool is_swapped = header.descr[0] == (kNativeOrder == '<' ? '>' : '<');
  if (source.map && bytes >= kLeastBytesToMap && !is_swapped && header.end % element_bytes == 0) {
    if (const std::shared_ptr<char> file = source.map()) {
      return {name, {tensor, {file, file.get() + header.end}}};
    }
  }
  HostArray array(tensor);
  auto* data = static_cast<char*>(array.data());
  check_length(source.read(data, bytes));
  if (is_swapped) {
    const std::size_t real_bytes = element_bytes / (traits_of(tensor.type()).is_complex ? 2 : 1);
    for (char* real = data; real != data + bytes; real += real_bytes) {
      std::reverse(real, real + real_bytes);
    }
  }
  return {name, std::move(array)};
}

void write_npy(const OutputFile& file, const HostArray& array) {
  if (array.tensor.type() == DataType::BF16) {
    reject(".npy files have no type " + to_string(array.tensor.type()));
  }
  const std::string code = type_code(traits_of(array.tensor.type()));
  std::string header = std::string("{'descr': '") + kNativeOrder + code +
                       "', 'fortran_order': False, 'shape': " + shape_text(array.tensor) + ", }";
  // NumPy aligns the data to 64 bytes, after 10 bytes of prefix and a closing newline.
  header.append(63 - (10 + header.size()) % 64, ' ');
  header += '\n';
  const std::string prefix = std::string(kMagic) + '\x01' + '\0' +
                             static_cast<char>(header.size() % 256) +
                             static_cast<char>(header.size() / 256);
  replace_cleanly(file, {prefix, header, {static_cast<const char*>(array.data()), array.bytes()}});
}

}  // namespace einloom::cli
