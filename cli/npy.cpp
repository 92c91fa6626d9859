#include "npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>

namespace einloom::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::size_t kMaxHeaderBytes = std::size_t{1} << 20;

struct TypeCode {
  DataType type;
  std::string_view code;
};

constexpr std::array<TypeCode, 5> kTypeCodes = {{{DataType::F16, "f2"},
                                                 {DataType::F32, "f4"},
                                                 {DataType::F64, "f8"},
                                                 {DataType::C64, "c8"},
                                                 {DataType::C128, "c16"}}};

struct Header {
  std::string descr;
  bool fortran_order;
  std::vector<std::int64_t> shape;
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
    take("L");  // Python 2's long integers
    return extent;
  }

  std::string_view rest_;
};

std::string read_up_to(std::istream& file, std::size_t count) {
  std::string bytes(count, '\0');
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(file.gcount());
  return bytes;
}

Header read_header(std::istream& file) {
  const std::string magic = read_up_to(file, kMagic.size());
  if (magic.starts_with("PK")) {
    reject("it is a zip archive, such as .npz; save each array with numpy.save");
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
  return HeaderParser(read(length)).parse();
}

DataType parse_type(const std::string& descr) {
  const std::string code = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  for (const TypeCode& known : kTypeCodes) {
    if (known.code == code) {
      return known.type;
    }
  }
  if (code.starts_with('O')) {
    reject("it holds pickled Python objects, which einloom never loads");
  }
  reject("its dtype is '" + descr +
         "'; einloom reads float16, float32, float64, complex64 and complex128, so convert it, "
         "as with array.astype('float64')");
}

TensorDescriptor describe(const Header& header) {
  const DataType type = parse_type(header.descr);
  if (!header.fortran_order) {
    return {type, header.shape};
  }
  const TensorDescriptor reversed(type, {header.shape.rbegin(), header.shape.rend()});
  return {type, header.shape, {reversed.strides().rbegin(), reversed.strides().rend()}};
}

HostArray read_array(const std::filesystem::path& path) {
  std::error_code error;
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path, error)) {
    throw Error(Status::IoError, std::generic_category().message(file ? EISDIR : errno));
  }
  const Header header = read_header(file);
  const TensorDescriptor tensor = describe(header);
  const std::size_t bytes = packed_bytes(tensor);
  const auto check_length = [&](std::size_t available) {
    if (available < bytes) {
      reject("it is truncated: shape " + shape_text(tensor) + " needs " + std::to_string(bytes) +
             " bytes of data, but it has " + std::to_string(available));
    }
  };
  // A pipe has no size, and is checked only after reading.
  if (const std::size_t size = std::filesystem::file_size(path, error); !error) {
    check_length(size - static_cast<std::size_t>(file.tellg()));
  }
  HostArray array(tensor);
  auto* data = static_cast<char*>(array.memory.data());
  file.read(data, static_cast<std::streamsize>(bytes));
  check_length(file.gcount());
  if (header.descr[0] == (kNativeOrder == '<' ? '>' : '<')) {
    const std::size_t real_bytes = size_of(tensor.type()) / (is_complex(tensor.type()) ? 2 : 1);
    for (char* real = data; real != data + bytes; real += real_bytes) {
      std::reverse(real, real + real_bytes);
    }
  }
  return array;
}

}  // namespace

HostArray read_npy(const std::filesystem::path& path) {
  try {
    return read_array(path);
  } catch (const Error& error) {
    throw Error(error.status(), "cannot read " + path.string() + ": " + error.what());
  }
}

void write_npy(const OutputFile& file, const HostArray& array) {
  const auto* known =
      std::find_if(kTypeCodes.begin(), kTypeCodes.end(),
                   [&](const TypeCode& entry) { return entry.type == array.tensor.type(); });
  if (known == kTypeCodes.end()) {
    reject(".npy files have no type " + to_string(array.tensor.type()));
  }
  std::string header = std::string("{'descr': '") + kNativeOrder + std::string(known->code) +
                       "', 'fortran_order': False, 'shape': " + shape_text(array.tensor) + ", }";
  // NumPy aligns the data to 64 bytes, after 10 bytes of prefix and a closing newline.
  header.append(63 - (10 + header.size()) % 64, ' ');
  header += '\n';
  const std::string prefix = std::string(kMagic) + '\x01' + '\0' +
                             static_cast<char>(header.size() % 256) +
                             static_cast<char>(header.size() / 256);
  file.replace_with(
      {prefix, header, {static_cast<const char*>(array.memory.data()), array.memory.size()}});
}

}  // namespace einloom::cli
