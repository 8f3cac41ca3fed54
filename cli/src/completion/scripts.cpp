// `rootward completion SHELL`. Each script asks `rootward __complete`, and passes words both ways
// as data: none is evaluated.
#include <iostream>
#include <map>

#include "commands.hpp"
#include "rootward/base/bad_input.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kCompletionHelp =
    R"(Prints the script that completes rootward's commands, flags, kinds and names in a shell.

Usage: rootward completion bash|zsh|fish

Examples:
  source <(rootward completion bash)      in ~/.bashrc
  source <(rootward completion zsh)       in ~/.zshrc, after compinit
  rootward completion fish | source       in ~/.config/fish/config.fish

As a plugin, it is completed by kubectl's own script, through kubectl_complete-rootward on PATH.
)";

constexpr std::string_view kBashScript = R"sh(# bash completion for rootward
_rootward() {
  local typed=${COMP_LINE:0:COMP_POINT} words line word done_part=
  # COMP_WORDS is also split at = and :, so split the line again.
  IFS=$' \t\n' read -r -a words <<<"$typed"
  [[ $typed == *[[:space:]] ]] && words+=("")
  word=${words[${#words[@]} - 1]}
  [[ $word == -*=* ]] && word=${word#*=}
  [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && done_part=${word%:*}:
  COMPREPLY=()
  while IFS=$'\t' read -r line _; do
    case $line in
      :0) compopt -o default ;;
      :6) compopt -o nospace ;;
      :*) ;;
      *) COMPREPLY+=("${line#"$done_part"}") ;;
    esac
  done < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _rootward rootward
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef rootward
_rootward() {
  local line directive
  local -a offers options
  "${words[1]/#\~\//$HOME/}" __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null |
    while IFS= read -r line; do
      case $line in
        :*) directive=$line ;;
        *) line=${line//:/\\:} && offers+=("${line/$'\t'/:}") ;;
      esac
    done
  [[ $PREFIX == -*=* ]] && compset -P 1 '*='
  [[ $directive == :6 ]] && options=(-S '')
  if [[ $directive == :0 ]]; then
    _files
  else
    _describe rootward offers "${options[@]}"
  fi
}
# This file may be sourced, or be loaded from fpath as the function itself.
if [[ ${funcstack[1]} == _rootward ]]; then _rootward "$@"; else compdef _rootward rootward; fi
)sh";

constexpr std::string_view kFishScript = R"sh(# fish completion for rootward
function __rootward_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l flag (string match -r -- '^-[^=]*=' "$word")
    set -l program (string replace -r -- '^~/' "$HOME/" $words[1])
    set -e words[1]
    for line in ($program __complete $words "$word" 2>/dev/null)
        switch $line
            case :0
                for path in (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$word"))
                    printf '%s%s\n' "$flag" $path
                end
            case ':*'
            case '*'
                printf '%s%s\n' "$flag" $line
        end
    end
end
complete -c rootward -f -a '(__rootward_complete)'
)sh";

}  // namespace

int completion(const std::vector<std::string>& arguments) {
  const auto shells = Flags().parse(arguments);
  if (!shells) {
    std::cout << kCompletionHelp;
    return 0;
  }
  const std::map<std::string, std::string_view> scripts{
      {"bash", kBashScript}, {"zsh", kZshScript}, {"fish", kFishScript}};
  if (shells->size() != 1 || !scripts.contains(shells->front())) {
    throw bad_input("completion takes one shell: bash, zsh or fish");
  }
  std::cout << scripts.at(shells->front());
  return 0;
}

}  // namespace rootward::cli
