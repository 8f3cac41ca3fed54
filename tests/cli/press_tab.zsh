# Usage: zsh -f press_tab.zsh bash|zsh LINE
# Types LINE and Tab into that shell on a terminal, and prints the line as it then is.
zmodload zsh/zpty
if [[ $1 == bash ]]; then
  zpty shell bash --norc --noprofile -i
else
  zpty shell zsh -f -i
  zpty -w shell 'bindkey -e; autoload -U compinit; compinit -u -D'
fi
zpty -w shell "source <(rootward completion $1); echo LOAD''ED"
zpty -r shell output '*LOADED*'
zpty -w shell "$2"$'\t$\001echo RES""ULT '
zpty -r shell output '*RESULT*$*'$'\n'
zpty -d shell
print -r -- "${${output##*RESULT }%%\$*}"
