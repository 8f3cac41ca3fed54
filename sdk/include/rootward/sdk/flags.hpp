// Command-line flags, spelled as kubectl takes them: --name VALUE, --name=VALUE, -n VALUE, -nVALUE,
// -n=VALUE, --flag, --flag=false, -Aw, and "--" to end them. One thread at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/kube/time.hpp"

namespace rootward {

struct FlagOptions {
  char letter = 0;             // the short form
  std::string value_name{};    // in the help, such as "FILE"
  std::string default_text{};  // in the help; else the variable's value when the flag was added
};

struct FlagDescription {
  std::string name;
  std::string help;
  FlagOptions options;
  bool takes_value;
};

class Flags {
 public:
  // Each sets a variable, which must outlive parse(). A vector's flag may be repeated; its
  // values replace those that it had.
  void add(std::string_view name, bool& value, std::string_view help, FlagOptions options = {});
  void add(std::string_view name, int& value, std::string_view help, FlagOptions options = {});
  void add(std::string_view name, std::string& value, std::string_view help,
           FlagOptions options = {});
  void add(std::string_view name, Duration& value, std::string_view help, FlagOptions options = {});
  void add(std::string_view name, std::vector<std::string>& values, std::string_view help,
           FlagOptions options = {});
  // Calls `read` with each value. The Error that it throws is prefixed with the flag's name.
  void add_reader(std::string_view name, std::function<void(const std::string&)> read,
                  std::string_view help, FlagOptions options = {});
  // The same for a flag that needs no value.
  void add_switch(std::string_view name, std::function<void(bool)> read, std::string_view help,
                  FlagOptions options = {});

  // Returns the arguments that are not flags, or nothing if -h or --help was given.
  // Throws Error (BadInput) naming the flag, the cause and any close spelling.
  std::optional<std::vector<std::string>> parse(const std::vector<std::string>& arguments) const;

  std::string help() const;                       // a table of the flags, in the order added
  std::vector<FlagDescription> describe() const;  // the same, for a program

 private:
  friend class Operator;
  struct Flag {
    std::string name;
    std::string help;
    FlagOptions options;
    bool takes_value;
    std::function<void(const std::string&)> read;
    bool replaceable = false;  // a later flag may take its name or letter
  };

  // The same as parse(), and tells `seen` of each flag, with its value.
  std::optional<std::vector<std::string>> read_all(
      const std::vector<std::string>& arguments,
      const std::function<void(const Flag&, const std::string&)>& seen) const;
  void insert(Flag flag);
  const Flag& named(std::string_view name) const;
  const Flag& with_letter(char letter) const;

  std::vector<Flag> flags_;
};

// Adds --kubeconfig, --context and --request-timeout.
void add_connection_flags(Flags& flags, ConnectOptions& options);

}  // namespace rootward
