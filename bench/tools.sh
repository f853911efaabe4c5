#!/bin/sh
# Everyday programs side by side, over the Python library's first FILES sources: `tools.sh FILES`.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
library=$(dirname "$(/usr/bin/python3 -c 'import os; print(os.__file__)')")
mkdir tree
find "$library" -name '*.py' -type f | sort | head -n "$1" | xargs cp -f --backup=numbered -t tree

PYTHONPYCACHEPREFIX=cache /usr/bin/python3 -m compileall -q tree/*.py &
tar -c tree | xz -2 >tree.tar.xz &
git init -q . && git add tree/*.py && git grep -ciE '\b(def|class) +\w+' >/dev/null &
for file in tree/*.py; do
	tr -cs '[:alnum:]' '\n' <"$file" | sort | uniq -c >/dev/null
done
wait
